#include "static-analyzer/instrument/plugin/knowledge.h"

#include <string>
#include <utility>

#include "static-analyzer/operations.h"

namespace racehive::plugin {

llvm::Expected<Knowledge> Knowledge::Load(llvm::StringRef candidates, const llvm::Module& module) {
  Knowledge knowledge;
  knowledge.all_sites_ = candidates == "all";
  llvm::StringRef root;
  llvm::StringRef user_models;
  if (!knowledge.all_sites_ && !candidates.empty()) {
    auto file = llvm::MemoryBuffer::getFile(candidates, /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
    if (!file) return llvm::createStringError(candidates + ": " + file.getError().message());
    knowledge.file_ = std::move(*file);
    std::string error;
    knowledge.table_ = ProbeTable::Open(knowledge.file_->getBuffer(), error);
    if (!knowledge.table_) return llvm::createStringError(candidates + ": " + error);
    root = knowledge.table_->root();
    user_models = knowledge.table_->user_models();
  }
  auto model = LibraryModel::Create(user_models);
  if (!model) return model.takeError();
  knowledge.model_ = std::move(*model);
  knowledge.unit_ = UnitId(module, root);
  return knowledge;
}

uint64_t Knowledge::build_id() const {
  constexpr uint64_t kAllSitesBuild = 1;
  if (table_) return table_->build_id();
  return all_sites_ ? kAllSitesBuild : 0;
}

uint64_t Knowledge::DefiningUnit(const llvm::Function& function) const {
  return table_ && analysed() ? table_->DefiningUnit(FunctionId(function, unit_)) : 0;
}

}  // namespace racehive::plugin
