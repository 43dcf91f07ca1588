#include "cli/symbols/symbol_table.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/subprocess.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Prints the offset of a return address inside an inlined call.
constexpr char kProgram[] = R"(extern "C" int printf(const char*, ...);
  extern "C" char __ehdr_start;
  [[gnu::noinline]] void Print() { printf("%ld", (char*)__builtin_return_address(0) - &__ehdr_start); }
  [[gnu::always_inline]] inline void Inner() { Print(); asm(""); }
  struct Cache { [[gnu::noinline]] static void Outer(int) { Inner(); } };
  int main(int count, char**) { Cache::Outer(count); })";

std::vector<std::string> StackAt(const SymbolTable& table, uint32_t offset) {
  const auto range = std::ranges::upper_bound(table.offsets(), offset) - table.offsets().begin();
  std::vector<std::string> stack;
  for (uint32_t i = range > 0 ? table.frames(range - 1) : 0; i != 0; i = table.callers(i - 1)) {
    const std::filesystem::path file = table.strings(table.files(i - 1));
    stack.push_back(absl::StrCat(table.strings(table.functions(i - 1)), " ",
                                 file.filename().native(), ":", table.lines(i - 1)));
  }
  return stack;
}

class SymbolTableTest : public testing::Test {
 protected:
  void Build(const std::vector<std::string>& flags) {
    ASSERT_TRUE(WriteFile(folder_.path() / "a.cc", kProgram).ok());
    std::vector<std::string> command = {layout::Clang(), "-O2", "a.cc", "-Wl,--build-id"};
    command.insert(command.end(), flags.begin(), flags.end());
    ASSERT_EQ(RunProcess(command, {.folder = folder_.path()})->exit_status, 0);
  }

  std::vector<std::string> PrintedStack() const {
    const int offset = std::stoi(RunProcess({program_}, {.capture_output = true})->output);
    return StackAt(ReadSymbolTable(program_).value(), offset - 1);
  }

  const TemporaryFolder folder_ = TemporaryFolder::Create().value();
  const std::filesystem::path program_ = folder_.path() / "a.out";
};

TEST_F(SymbolTableTest, FindsInlinedFramesHoweverTheProgramWasBuilt) {
  for (const std::vector<std::string>& flags : std::vector<std::vector<std::string>>{
           {"-g"}, {"-gline-tables-only"}, {"-gdwarf-4", "-no-pie"}, {"-g", "-gz"}}) {
    Build(flags);
    EXPECT_THAT(PrintedStack(), ElementsAre("Inner a.cc:4", "Cache::Outer a.cc:5")) << flags.back();
  }
}

TEST_F(SymbolTableTest, NamesFunctionsWithoutDebugInformation) {
  Build({});
  EXPECT_THAT(PrintedStack(), ElementsAre("Cache::Outer :0"));
}

TEST_F(SymbolTableTest, HasNoFrameOutsideTheCode) {
  Build({"-g"});
  const SymbolTable table = ReadSymbolTable(program_).value();
  EXPECT_THAT(StackAt(table, 0), IsEmpty());
  EXPECT_THAT(StackAt(table, UINT32_MAX), IsEmpty());
}

TEST_F(SymbolTableTest, TakesTheModuleFromTheBuildId) {
  Build({"-Wl,--build-id=0x0102030405060708090a0b0c"});
  EXPECT_EQ(ReadSymbolTable(program_)->module(), 0x0807060504030201U);
  Build({"-Wl,--build-id=none"});
  EXPECT_THAT(ReadSymbolTable(program_).status().message(), HasSubstr("no build id"));
}

TEST_F(SymbolTableTest, RefusesOtherFiles) {
  ASSERT_TRUE(WriteFile(program_, "#!/bin/sh\n").ok());
  EXPECT_THAT(ReadSymbolTable(program_).status().message(), HasSubstr("a.out"));
}

}  // namespace
}  // namespace racehive
