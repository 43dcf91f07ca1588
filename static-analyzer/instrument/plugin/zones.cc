#include "static-analyzer/instrument/plugin/zones.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "static-analyzer/instrument/plugin/markers.h"

namespace racehive::plugin {
namespace {

using llvm::BasicBlock;
using BlockSet = llvm::SmallPtrSet<BasicBlock*, 16>;

// A loop this short counts as straight code: without its markers it may well be unrolled.
constexpr unsigned kShortLoopTrips = 32;
// A loop this short may as well finish in the probed copy. Its fast copy then keeps a known start.
constexpr unsigned kBoundedLoopTrips = 1024;

bool HasSite(const BasicBlock* block) { return llvm::any_of(*block, IsAccessMarker); }

// Whether the instruction could make its loop wait for another thread, or for the world.
bool MayWait(const llvm::Instruction& instruction) {
  if (instruction.isAtomic() || instruction.isVolatile()) return true;
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call != nullptr && !IsAccessMarker(*call) && !llvm::isa<llvm::IntrinsicInst>(call) &&
         !call->onlyReadsMemory();
}

class Cuts {
 public:
  Cuts(llvm::Function& function, llvm::FunctionAnalysisManager& analyses)
      : evolution_(analyses.getResult<llvm::ScalarEvolutionAnalysis>(function)) {
    for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function)) AddLoop(*loop);
    llvm::SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    llvm::FindFunctionBackedges(function, back_edges);
    has_loops_ = !back_edges.empty();
    for (const auto& [from, header] : back_edges) {
      if (!uncut_headers_.contains(header)) cuts_.insert(header);
    }
    for (BasicBlock& block : function) {
      if (block.isEntryBlock() || block.isEHPad() || block.hasAddressTaken()) cuts_.insert(&block);
    }
    for (const TightLoop& loop : tight_loops_) AddPreheader(loop);
  }

  bool has_loops() const { return has_loops_; }
  bool contains(const BasicBlock* block) const { return cuts_.contains(block); }
  BasicBlock* LongLoopAfter(const BasicBlock* block) const { return long_loops_.lookup(block); }

 private:
  struct TightLoop {
    BasicBlock* header;
    llvm::SmallSetVector<BasicBlock*, 2> entered_from;
    bool is_long;
  };

  bool RunsAtMost(const llvm::Loop& loop, unsigned trips) {
    const unsigned most = evolution_.getSmallConstantMaxTripCount(&loop);
    return most != 0 && most <= trips;
  }

  bool IsTight(const llvm::Loop& loop) {
    for (const BasicBlock* block : loop.blocks()) {
      if (block->hasAddressTaken() || block->isEHPad() || llvm::any_of(*block, MayWait)) {
        return false;
      }
    }
    return llvm::all_of(loop.getSubLoops(), [&](const llvm::Loop* inner) {
      return inner->isInnermost() && RunsAtMost(*inner, kShortLoopTrips);
    });
  }

  void AddLoop(llvm::Loop& loop) {
    const bool tight = llvm::any_of(loop.blocks(), HasSite) && IsTight(loop);
    if (tight) {
      for (const llvm::Loop* each : loop.getLoopsInPreorder()) {
        uncut_headers_.insert(each->getHeader());
      }
      if (loop.isInnermost() && RunsAtMost(loop, kShortLoopTrips)) return;
      TightLoop found{.header = loop.getHeader(), .is_long = !RunsAtMost(loop, kBoundedLoopTrips)};
      for (BasicBlock* from : llvm::predecessors(found.header)) {
        if (!loop.contains(from)) found.entered_from.insert(from);
      }
      tight_loops_.push_back(std::move(found));
    } else {
      for (llvm::Loop* inner : loop) AddLoop(*inner);
    }
    llvm::SmallVector<BasicBlock*> exits;
    loop.getExitBlocks(exits);
    cuts_.insert_range(exits);
  }

  void AddPreheader(const TightLoop& loop) {
    BasicBlock* preheader =
        llvm::SplitBlockPredecessors(loop.header, loop.entered_from.getArrayRef(), ".guard");
    cuts_.insert(preheader);
    cuts_.erase(loop.header);  // It may also be the exit of another loop.
    if (loop.is_long) long_loops_[preheader] = loop.header;
  }

  llvm::ScalarEvolution& evolution_;
  llvm::SmallPtrSet<const BasicBlock*, 16> cuts_;
  llvm::SmallPtrSet<const BasicBlock*, 16> uncut_headers_;
  llvm::SmallVector<TightLoop> tight_loops_;
  llvm::DenseMap<const BasicBlock*, BasicBlock*> long_loops_;
  bool has_loops_ = false;
};

// The blocks on a path from one site to another that passes no cut.
BlockSet BetweenSites(llvm::ArrayRef<BasicBlock*> with_sites, const Cuts& cuts) {
  BlockSet after_site(llvm::from_range, with_sites);
  for (llvm::SmallVector<BasicBlock*> work(with_sites); !work.empty();) {
    for (BasicBlock* next : llvm::successors(work.pop_back_val())) {
      if (!cuts.contains(next) && after_site.insert(next).second) work.push_back(next);
    }
  }
  BlockSet between(llvm::from_range, with_sites);
  for (llvm::SmallVector<BasicBlock*> work(with_sites); !work.empty();) {
    BasicBlock* block = work.pop_back_val();
    if (cuts.contains(block)) continue;
    for (BasicBlock* from : llvm::predecessors(block)) {
      if (after_site.contains(from) && between.insert(from).second) work.push_back(from);
    }
  }
  return between;
}

bool IsEntry(BasicBlock* block, const BlockSet& zone, const Cuts& cuts) {
  return cuts.contains(block) || llvm::none_of(llvm::predecessors(block), [&](BasicBlock* from) {
           return zone.contains(from);
         });
}

// Grows the zone upwards until no block is entered both from inside and from outside.
void CloseEntries(BlockSet& zone, const Cuts& cuts) {
  for (llvm::SmallVector<BasicBlock*> work(zone.begin(), zone.end()); !work.empty();) {
    BasicBlock* block = work.pop_back_val();
    if (!zone.contains(block) || IsEntry(block, zone, cuts)) continue;
    for (BasicBlock* from : llvm::predecessors(block)) {
      if (!zone.insert(from).second) continue;
      work.push_back(from);
      llvm::append_range(work, llvm::successors(from));
    }
  }
}

}  // namespace

Zones FindZones(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  const Cuts cuts(function, analyses);
  llvm::SmallVector<BasicBlock*> with_sites;
  for (BasicBlock& block : function) {
    if (HasSite(&block)) with_sites.push_back(&block);
  }
  BlockSet zone = BetweenSites(with_sites, cuts);
  CloseEntries(zone, cuts);

  Zones zones{.has_loops = cuts.has_loops()};
  for (BasicBlock& block : function) {
    if (!zone.contains(&block)) continue;
    zones.blocks.insert(&block);
    if (IsEntry(&block, zone, cuts)) zones.entries.push_back({&block, cuts.LongLoopAfter(&block)});
  }
  return zones;
}

}  // namespace racehive::plugin
