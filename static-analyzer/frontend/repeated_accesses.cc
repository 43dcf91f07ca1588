#include "static-analyzer/frontend/repeated_accesses.h"

#include <map>
#include <set>
#include <tuple>
#include <vector>

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

namespace racehive::frontend {
namespace {

// Follows a run of instructions that is entered only at its start.
class Run {
 public:
  // Whether the same bytes were read before on the same line.
  bool Repeats(const llvm::Instruction& instruction, const Access& access) {
    const llvm::DILocation* place = instruction.getDebugLoc();
    if (place == nullptr || place->getLine() == 0) return false;
    return !accesses_
                .emplace(Original(access.address), access.bytes, place->getFile(), place->getLine())
                .second;
  }

  void Step(const llvm::Instruction& instruction) {
    if (instruction.isAtomic() || instruction.isVolatile() ||
        llvm::isa<llvm::CallBase>(instruction)) {
      *this = {};
    } else if (instruction.mayWriteToMemory()) {
      loads_.clear();
    } else if (llvm::isa<llvm::LoadInst>(instruction)) {
      Number(instruction, loads_);
    } else if (llvm::isa<llvm::GetElementPtrInst, llvm::CastInst, llvm::BinaryOperator>(
                   instruction)) {
      Number(instruction, computations_);
    }
  }

 private:
  using Computation = std::tuple<unsigned, const llvm::Type*, std::vector<const llvm::Value*>>;
  using Known = std::map<Computation, const llvm::Value*>;

  const llvm::Value* Original(const llvm::Value* value) const {
    return originals_.lookup_or(value, value);
  }

  void Number(const llvm::Instruction& instruction, Known& known) {
    const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    Computation computation{instruction.getOpcode(),
                            element ? element->getSourceElementType() : instruction.getType(),
                            {}};
    for (const llvm::Value* operand : instruction.operand_values())
      std::get<2>(computation).push_back(Original(operand));
    const auto [first, is_new] = known.try_emplace(std::move(computation), &instruction);
    if (!is_new) originals_[&instruction] = first->second;
  }

  Known loads_;
  Known computations_;
  llvm::DenseMap<const llvm::Value*, const llvm::Value*> originals_;
  std::set<std::tuple<const llvm::Value*, uint64_t, const llvm::DIFile*, unsigned>> accesses_;
};

}  // namespace

llvm::DenseSet<uint64_t> FindRepeatedSites(const llvm::Function& function,
                                           const FunctionOperations& operations) {
  llvm::DenseSet<uint64_t> repeated;
  auto operation = operations.operations.begin();
  Run run;
  for (const llvm::BasicBlock& block : function) {
    if (block.getUniquePredecessor() != block.getPrevNode()) run = {};
    for (const llvm::Instruction& instruction : block) {
      run.Step(instruction);
      if (operation == operations.operations.end()) return repeated;
      if (operation->instruction != &instruction) continue;
      const bool is_plain = llvm::isa<llvm::LoadInst>(instruction) && !instruction.isAtomic() &&
                            !instruction.isVolatile();
      const auto& accesses = operation++->accesses;
      if (is_plain && run.Repeats(instruction, accesses.front()))
        repeated.insert(accesses.front().site);
    }
  }
  return repeated;
}

}  // namespace racehive::frontend
