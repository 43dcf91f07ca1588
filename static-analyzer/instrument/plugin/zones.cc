#include "static-analyzer/instrument/plugin/zones.h"

#include <algorithm>

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "static-analyzer/instrument/plugin/markers.h"

namespace racehive::plugin {
namespace {

using llvm::BasicBlock;
using BlockSet = llvm::SmallPtrSet<BasicBlock*, 16>;

// A loop this short counts as straight code: without its markers it may well be unrolled.
constexpr unsigned kShortLoopTrips = 32;
// A loop this short may as well finish in the probed copy.
constexpr unsigned kBoundedLoopTrips = 256;

bool HasSite(const BasicBlock* block) { return llvm::any_of(*block, IsAccessMarker); }

class Cuts {
 public:
  // Without `waiting`, these are the cuts of the inner level.
  Cuts(llvm::Function& function, llvm::FunctionAnalysisManager& analyses, const Waiting* waiting)
      : evolution_(analyses.getResult<llvm::ScalarEvolutionAnalysis>(function)), waiting_(waiting) {
    for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function)) AddLoop(*loop);
    llvm::SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
    llvm::FindFunctionBackedges(function, back_edges);
    for (const auto& [from, header] : back_edges) {
      if (whole_headers_.contains(header)) continue;
      cuts_.insert(header);
      has_cut_loops_ = true;
    }
    for (BasicBlock& block : function) {
      if (block.isEntryBlock() || IsEnteredIndirectly(&block)) cuts_.insert(&block);
    }
    for (const WholeLoop& loop : whole_loops_) {
      // Its header may be the exit of another loop.
      if (cuts_.erase(loop.header) || loop.crosses_back) CutInFront(loop);
    }
  }

  bool contains(const BasicBlock* block) const { return cuts_.contains(block); }
  bool has_cut_loops() const { return has_cut_loops_; }
  const BlockSet& in_long_loops() const { return in_long_loops_; }
  BasicBlock* LongLoopAfter(const BasicBlock* block) const { return long_loops_.lookup(block); }

 private:
  // A loop with no cut inside.
  struct WholeLoop {
    BasicBlock* header;
    llvm::SmallSetVector<BasicBlock*, 2> entered_from;
    bool crosses_back;
  };

  static bool IsEnteredIndirectly(const BasicBlock* block) {
    return block->isEHPad() || block->hasAddressTaken();
  }

  // Counts the trips of inner loops too.
  uint64_t MostTrips(const llvm::Loop& loop) {
    constexpr uint64_t kMany = UINT32_MAX;
    uint64_t inner_trips = 0;
    for (const llvm::Loop* inner : loop) inner_trips += MostTrips(*inner);
    const uint64_t trips = evolution_.getSmallConstantMaxTripCount(&loop);
    return trips == 0 ? kMany
                      : std::min(kMany, trips * std::clamp<uint64_t>(inner_trips, 1, kMany));
  }

  bool StaysWhole(const llvm::Loop& loop) {
    if (llvm::any_of(loop.blocks(), IsEnteredIndirectly)) return false;
    if (waiting_ == nullptr) {
      return llvm::all_of(
          loop, [&](const llvm::Loop* inner) { return MostTrips(*inner) <= kShortLoopTrips; });
    }
    return llvm::none_of(loop.blocks(), [&](const BasicBlock* block) {
      return llvm::any_of(*block,
                          [&](const llvm::Instruction& each) { return waiting_->MayWait(each); });
    });
  }

  void AddLoop(llvm::Loop& loop) {
    if (!StaysWhole(loop)) {
      CutExits(loop);
      for (llvm::Loop* inner : loop) AddLoop(*inner);
      return;
    }
    for (const llvm::Loop* each : loop.getLoopsInPreorder()) {
      whole_headers_.insert(each->getHeader());
    }
    const bool is_long =
        llvm::any_of(loop.blocks(), HasSite) && MostTrips(loop) > kBoundedLoopTrips;
    if (is_long) in_long_loops_.insert_range(loop.blocks());
    WholeLoop whole{.header = loop.getHeader(), .crosses_back = is_long && waiting_ == nullptr};
    for (BasicBlock* from : llvm::predecessors(whole.header)) {
      if (!loop.contains(from)) whole.entered_from.insert(from);
    }
    if (whole.crosses_back) CutExits(loop);
    whole_loops_.push_back(std::move(whole));
  }

  void CutExits(const llvm::Loop& loop) {
    llvm::SmallVector<BasicBlock*> exits;
    loop.getExitBlocks(exits);
    cuts_.insert_range(exits);
  }

  void CutInFront(const WholeLoop& loop) {
    BasicBlock* preheader =
        llvm::SplitBlockPredecessors(loop.header, loop.entered_from.getArrayRef(), ".guard");
    cuts_.insert(preheader);
    if (loop.crosses_back) long_loops_[preheader] = loop.header;
  }

  llvm::ScalarEvolution& evolution_;
  const Waiting* waiting_;
  llvm::SmallPtrSet<const BasicBlock*, 16> cuts_;
  llvm::SmallPtrSet<const BasicBlock*, 16> whole_headers_;
  llvm::SmallVector<WholeLoop> whole_loops_;
  BlockSet in_long_loops_;
  llvm::DenseMap<const BasicBlock*, BasicBlock*> long_loops_;
  bool has_cut_loops_ = false;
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

Zones FindZones(llvm::Function& function, const Cuts& cuts) {
  llvm::SmallVector<BasicBlock*> with_sites;
  for (BasicBlock& block : function) {
    if (HasSite(&block)) with_sites.push_back(&block);
  }
  BlockSet zone = BetweenSites(with_sites, cuts);
  CloseEntries(zone, cuts);

  Zones zones{.in_long_loops = cuts.in_long_loops(), .has_cut_loops = cuts.has_cut_loops()};
  for (BasicBlock& block : function) {
    if (!zone.contains(&block)) continue;
    zones.blocks.insert(&block);
    if (IsEntry(&block, zone, cuts)) zones.entries.push_back({&block, cuts.LongLoopAfter(&block)});
  }
  return zones;
}

}  // namespace

Zones FindOuterZones(llvm::Function& function, llvm::FunctionAnalysisManager& analyses,
                     const Waiting& waiting) {
  return FindZones(function, Cuts(function, analyses, &waiting));
}

Zones FindInnerZones(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  return FindZones(function, Cuts(function, analyses, nullptr));
}

}  // namespace racehive::plugin
