#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "llvm/IR/Module.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"
#include "static-analyzer/library_model.h"
#include "static-analyzer/probe_table.h"

namespace racehive::plugin {

// What is known of the program when one unit is compiled.
class Knowledge {
 public:
  // `candidates` is the path of a candidates file, `all`, or empty for hooks without probes.
  static llvm::Expected<Knowledge> Load(llvm::StringRef candidates, const llvm::Module& module);

  const LibraryModel& model() const { return *model_; }
  uint64_t unit() const { return unit_; }
  // Zero when there are no candidates.
  uint64_t build_id() const;
  // Whether the analysis saw this unit.
  bool analysed() const { return table_ && table_->HasUnit(unit_); }

  bool Holds(Fact fact, uint64_t id) const { return table_ && (table_->Facts(id) & fact) != 0; }
  bool Probes(uint64_t site) const { return all_sites_ || Holds(kProbe, site); }
  // The analysed unit that holds the only definition of an external function, or zero.
  uint64_t DefiningUnit(const llvm::Function& function) const;

 private:
  Knowledge() = default;

  std::unique_ptr<llvm::MemoryBuffer> file_;
  std::optional<ProbeTable> table_;
  std::unique_ptr<LibraryModel> model_;
  uint64_t unit_ = 0;
  bool all_sites_ = false;
};

}  // namespace racehive::plugin
