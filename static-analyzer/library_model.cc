#include "static-analyzer/library_model.h"

#include <functional>
#include <set>

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallString.h"
#include "static-analyzer/function_name.h"
#include "static-analyzer/model_parser.h"
#include "static-analyzer/models/builtin.h"

namespace racehive {
namespace {

// The positions of `this` and the references, which Clang marks as pointing to an object.
llvm::SmallVector<int, 4> ReferenceArguments(const llvm::Function& function) {
  llvm::SmallVector<int, 4> positions;
  for (const llvm::Argument& argument : function.args()) {
    if (argument.hasStructRetAttr()) continue;
    if (argument.hasAttribute(llvm::Attribute::NonNull) ||
        argument.hasAttribute(llvm::Attribute::Dereferenceable) ||
        argument.hasAttribute(llvm::Attribute::DereferenceableOrNull)) {
      positions.push_back(static_cast<int>(argument.getArgNo()));
    }
  }
  return positions;
}

MemoryEffect ContainerAccess(int argument, bool writes) {
  return {.mode = writes ? AccessMode::kWrite : AccessMode::kRead,
          .address = {.index = argument},
          .bytes = 1};
}

}  // namespace

llvm::Expected<std::unique_ptr<LibraryModel>> LibraryModel::Create(llvm::StringRef user_models) {
  auto model = std::make_unique<LibraryModel>();
  for (const std::string_view builtin : {models::kLibc, models::kCxx, models::kSync}) {
    if (llvm::Error error = ParseModels(builtin, false, model->entries_)) return error;
  }
  if (llvm::Error error = ParseModels(user_models, true, model->entries_)) return error;
  std::set<size_t, std::greater<>> lengths;
  const auto note_prefixes = [&](const auto& entries) {
    for (const llvm::StringRef name : entries.keys()) {
      if (name.ends_with("*")) lengths.insert(name.size() - 1);
    }
  };
  note_prefixes(model->entries_.functions);
  note_prefixes(model->entries_.types);
  model->prefix_lengths_.assign(lengths.begin(), lengths.end());
  return model;
}

template <typename Model>
const Model* LibraryModel::Lookup(const llvm::StringMap<Model>& entries,
                                  llvm::StringRef name) const {
  if (const auto exact = entries.find(name); exact != entries.end()) return &exact->second;
  for (const size_t length : prefix_lengths_) {
    if (length > name.size()) continue;
    const auto match = entries.find(llvm::SmallString<64>{name.take_front(length), "*"});
    if (match != entries.end()) return &match->second;
  }
  return nullptr;
}

const FunctionModel* LibraryModel::Find(const llvm::Function& function) const {
  llvm::StringRef symbol = function.getName();
  symbol.consume_front("\01");
  const FunctionModel* model = Lookup(entries_.functions, symbol);
  if (model == nullptr && symbol.starts_with("_Z")) {
    const FunctionName name = ParseFunctionName(symbol);
    model = Lookup(entries_.functions, name.Qualified());
    // A C++ function may share the name of one in libc.
    if (model != nullptr && !model->from_user && name.scope.empty()) model = nullptr;
  }
  if (function.isDeclarationForLinker()) {
    if (model != nullptr) return model;
    // A prebuilt string function that changes and returns no string allocates nothing.
    const ApiFunction api = FindApi(function);
    const bool only_reads = !api.memory.empty() && llvm::all_of(api.memory, [](const auto& effect) {
      return effect.mode == AccessMode::kRead;
    });
    return api.flat && only_reads && !function.hasStructRetAttr() ? &no_effects_ : nullptr;
  }
  // What the program defines speaks for itself, whatever its name.
  if (model == nullptr || model->from_user) return model;
  const auto is_entry = [](const SyncEffect& sync) { return sync.role == SyncRole::kThreadEntry; };
  return llvm::any_of(model->sync, is_entry) ? model : nullptr;
}

ApiFunction LibraryModel::FindApi(const llvm::Function& function) const {
  if (!function.getName().starts_with("_Z")) return {};
  const FunctionName name = ParseFunctionName(function.getName());
  const TypeModel* type = Lookup(entries_.types, name.scope);
  if (type == nullptr) type = Lookup(entries_.types, name.Qualified());
  if (type == nullptr) return {};
  const bool is_member = type->role == TypeRole::kContainer;
  ApiFunction api{.hides_body = type->role != TypeRole::kOperator,
                  .flat = type->flat,
                  .thread_safe = type->role == TypeRole::kThreadSafe};
  if (!is_member && type->role != TypeRole::kOperator) return api;

  const llvm::SmallVector<int, 4> arguments = ReferenceArguments(function);
  const size_t first_parameter = is_member ? 1 : 0;
  // A static member has no `this`.
  if (arguments.size() < first_parameter + name.references.size()) return api;
  if (is_member) {
    const bool reads = name.is_const || llvm::is_contained(type->readers, name.base);
    api.memory.push_back(ContainerAccess(arguments[0], !reads));
    // An element's destructor may first wait for the threads that use the container.
    api.memory.back().after_call = name.is_destructor && !type->flat;
  }
  for (const auto& [position, parameter] : llvm::enumerate(name.references)) {
    const TypeModel* passed = Lookup(entries_.types, parameter.type);
    if (passed == nullptr || passed->role != TypeRole::kContainer) continue;
    // Of a container's arguments, only those of its own kind are certainly looked at.
    if (is_member && passed != type) continue;
    const bool moves = parameter.is_rvalue && (name.is_constructor || name.base == "operator=");
    const bool changes = !parameter.is_rvalue && (!is_member || name.base == "swap");
    api.memory.push_back(ContainerAccess(arguments[first_parameter + position],
                                         !parameter.is_const && (moves || changes)));
    api.flat |= passed->flat && !is_member;
  }
  api.hides_body |= !api.memory.empty() && api.flat;
  return api;
}

}  // namespace racehive
