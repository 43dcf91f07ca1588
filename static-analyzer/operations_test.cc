#include "static-analyzer/operations.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"
#include "static-analyzer/function_name.h"

namespace racehive {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// The accesses of the module's last definition, each as "MODE ADDRESS".
std::vector<std::string> AccessesIn(llvm::StringRef ir, llvm::StringRef user_models = "") {
  constexpr const char* kModes[] = {"read", "write", "load", "use", "cas", "vtable", "free"};
  llvm::LLVMContext context;
  llvm::SMDiagnostic problem;
  const auto module = llvm::parseAssemblyString(ir, problem, context);
  if (module == nullptr) return {problem.getMessage().str()};
  auto model = LibraryModel::Create(user_models);
  if (!model) return {llvm::toString(model.takeError())};
  std::vector<std::string> found;
  for (llvm::Function& function : *module) {
    if (function.isDeclaration()) continue;
    found.clear();
    for (const Operation& operation : EnumerateOperations(function, 1, **model).operations) {
      for (const Access& access : operation.accesses) {
        found.push_back(kModes[static_cast<int>(access.mode)] +
                        (" " + access.address->getName().str()));
      }
    }
  }
  return found;
}

TEST(FunctionName, DropsWhatPeopleDoNotWrite) {
  const FunctionName size =
      ParseFunctionName("_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4sizeEv");
  EXPECT_EQ(size.Qualified(), "std::basic_string::size");
  EXPECT_TRUE(size.is_const);
  EXPECT_EQ(ParseFunctionName("_ZNSolsEi").Qualified(), "std::basic_ostream::operator<<");
  EXPECT_EQ(ParseFunctionName("_ZNSt6vectorIiSaIiEED2Ev").Qualified(), "std::vector::~vector");
  EXPECT_EQ(ParseFunctionName("_ZN12_GLOBAL__N_14Pool3runEv").Qualified(), "Pool::run");
  EXPECT_EQ(ParseFunctionName("_Zgarbage").Qualified(), "_Zgarbage");
}

TEST(Operations, SkipsConstantsAndPrivateLocals) {
  EXPECT_THAT(AccessesIn(R"(
    @shared = global ptr null
    @table = constant i32 1
    define void @f() {
      %own = alloca i32
      %given = alloca i32
      %v = load i32, ptr @table
      store i32 %v, ptr %own
      store i32 %v, ptr %given
      store ptr %given, ptr @shared
      ret void
    })"),
              ElementsAre("write given", "write shared"));
}

TEST(Operations, ModelsLibraryCalls) {
  EXPECT_THAT(AccessesIn(R"(
    @format = constant [13 x i8] c"%*d%%%.2s %s\00"
    declare i32 @pthread_mutex_lock(ptr)
    declare i32 @printf(ptr, ...)
    declare void @free(ptr)
    define void @f(ptr %mutex, ptr %cut, ptr %name) {
      call i32 @pthread_mutex_lock(ptr %mutex)
      call i32 (ptr, ...) @printf(ptr @format, i32 1, i32 2, ptr %cut, ptr %name)
      call void @free(ptr %name)
      ret void
    })"),
              ElementsAre("use mutex", "read name", "free name"));
}

TEST(Operations, IgnoresAModelThatDoesNotFitTheCall) {
  EXPECT_THAT(AccessesIn(R"(
    declare void @send(ptr, ptr)
    define void @f(ptr %queue) {
      call void @send(ptr %queue, ptr %queue)
      ret void
    })"),
              IsEmpty());
}

TEST(Operations, ModelsContainersAtTheirApi) {
  EXPECT_THAT(AccessesIn(R"(
    declare ptr @_ZNSt6vectorIiSaIiEEixEm(ptr nonnull, i64)
    declare ptr @_ZNSt6vectorIiSaIiEEaSERKS1_(ptr nonnull, ptr nonnull)
    declare ptr @_ZNSt6vectorIiSaIiEEaSEOS1_(ptr nonnull, ptr nonnull)
    define void @f(ptr %a, ptr %b) {
      call ptr @_ZNSt6vectorIiSaIiEEixEm(ptr %a, i64 0)
      call ptr @_ZNSt6vectorIiSaIiEEaSERKS1_(ptr %a, ptr %b)
      call ptr @_ZNSt6vectorIiSaIiEEaSEOS1_(ptr %a, ptr %b)
      ret void
    })"),
              ElementsAre("read a", "write a", "read b", "write a", "write b"));
  EXPECT_THAT(AccessesIn(R"(
    define void @_ZNSt6vectorIiSaIiEE5clearEv(ptr %this) {
      store ptr null, ptr %this
      ret void
    })"),
              IsEmpty());
}

TEST(Operations, ReadsAUsersModelsHoweverTheyAreSaved) {
  EXPECT_THAT(AccessesIn(R"(
    declare void @fill(ptr)
    define void @f(ptr %out) {
      call void @fill(ptr %out)
      ret void
    })",
                         "\xEF\xBB\xBF# Ours\r\n\r\n  other,\r\n fill :\twrite ( arg0 , 4 ) \r\n"),
              ElementsAre("write out"));
}

TEST(Operations, NamesTheLineOfABadModel) {
  EXPECT_THAT(AccessesIn("", "\ntake: lok(arg0)"), ElementsAre("line 2: 'lok' is not an effect"));
  EXPECT_THAT(AccessesIn("", "ns::take lock(arg0)"), ElementsAre("line 1: expected NAME: EFFECT"));
  EXPECT_THAT(AccessesIn("", "take: lock(0)"),
              ElementsAre("line 1: 'lock' needs an operand such as arg0, *arg0 or result"));
}

}  // namespace
}  // namespace racehive
