#include "static-analyzer/instrument/plugin/probed_copies.h"

#include <functional>

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/BranchProbability.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/SSAUpdater.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/instrument/plugin/runtime_interface.h"
#include "static-analyzer/instrument/plugin/zones.h"

namespace racehive::plugin {
namespace {

using llvm::BasicBlock;

bool CanBeCopied(const llvm::Instruction& instruction) {
  if (instruction.getType()->isTokenTy() || llvm::isa<llvm::CallBrInst>(instruction)) return false;
  // A lifetime marker must name its alloca, and not a phi of two.
  if (const auto* lifetime = llvm::dyn_cast<llvm::LifetimeIntrinsic>(&instruction)) {
    const auto* alloca = llvm::dyn_cast<llvm::AllocaInst>(lifetime->getArgOperand(0));
    return alloca == nullptr || alloca->isStaticAlloca();
  }
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call == nullptr ||
         !(call->cannotDuplicate() || call->hasFnAttr(llvm::Attribute::ReturnsTwice));
}

bool CanJumpToTwin(const llvm::Function& function) {
  return !function.isVarArg() && !function.hasOptNone() &&
         llvm::none_of(function.args(),
                       std::mem_fn(&llvm::Argument::hasPointeeInMemoryValueAttr)) &&
         llvm::none_of(function, std::mem_fn(&BasicBlock::hasAddressTaken));
}

enum class Level : uint8_t { kOuter, kInner };

// Moves sites from fast blocks to their probed copies, and makes regions of them.
class Probes {
 public:
  Probes(FunctionData& data, Level level) : data_(data), level_(level) {}

  // In a long loop, the outer level leaves the access markers to the inner one.
  void Move(BasicBlock& fast, BasicBlock& probed, bool in_long_loop) {
    const bool nested = in_long_loop && level_ == Level::kOuter;
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(fast)) {
      if (instruction.isAtomic()) AddTag(instruction, Tag::kFastCopy);
      if (IsAccessMarker(instruction)) instruction.eraseFromParent();
    }
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(probed)) {
      if (!IsAccessMarker(instruction)) continue;
      auto& access = llvm::cast<llvm::CallInst>(instruction);
      llvm::GlobalVariable* site = data_.SiteFor(access);
      sites_[&probed].emplace_back(site, nested);
      if (nested) continue;
      llvm::CallInst* probe = MarkProbe(access, site);
      if (in_long_loop) AddTag(*probe, Tag::kInLoop);
    }
  }

  // The region of the probed blocks that `start` leads to, among `within`.
  Region RegionFrom(BasicBlock* start, const llvm::SmallPtrSetImpl<BasicBlock*>& within) {
    llvm::SetVector<BasicBlock*> reached;
    llvm::SetVector<RegionSite> sites;
    reached.insert(start);
    for (size_t i = 0; i < reached.size(); ++i) {
      sites.insert_range(sites_[reached[i]]);
      for (BasicBlock* next : llvm::successors(reached[i])) {
        if (within.contains(next)) reached.insert(next);
      }
    }
    return data_.AddRegion(sites.getArrayRef());
  }

 private:
  FunctionData& data_;
  Level level_;
  llvm::DenseMap<BasicBlock*, llvm::SmallVector<RegionSite>> sites_;
};

// Replaces the jump that ends `block` by a test of the region's flag.
void BranchOnFlag(BasicBlock& block, const Region& region, BasicBlock* probed, BasicBlock* fast,
                  bool expect_set = false) {
  llvm::Instruction* jump = block.getTerminator();
  llvm::IRBuilder<> builder(jump);
  builder.CreateCondBr(EmitIsSet(builder, region.flag), probed, fast,
                       GuardWeights(block.getContext(), expect_set));
  jump->eraseFromParent();
}

// Leaves in `block` only what must come first, and returns the rest.
BasicBlock* SplitOffBody(BasicBlock& block) {
  return block.splitBasicBlock(block.getFirstNonPHIOrDbgOrAlloca());
}

void EnterAtTop(BasicBlock& block, const Region& region) {
  llvm::IRBuilder<> builder(&*block.getFirstNonPHIOrDbgOrAlloca());
  region.EmitEnter(builder);
}

llvm::Function& MakeTwin(llvm::Function& function, const Zones& zones, FunctionData& data) {
  llvm::ValueToValueMapTy copies;
  llvm::Function* twin = llvm::CloneFunction(&function, copies);
  twin->setName(function.getName() + kTwinSuffix);
  twin->setLinkage(llvm::GlobalValue::InternalLinkage);
  twin->setComdat(data.comdat());
  twin->setSectionPrefix("unlikely");
  twin->removeFnAttr(llvm::Attribute::AlwaysInline);
  twin->removeFnAttr(llvm::Attribute::Hot);
  twin->addFnAttr(llvm::Attribute::NoInline);
  if (zones.in_long_loops.empty()) twin->addFnAttr(llvm::Attribute::OptimizeForSize);
  Probes probes(data, Level::kOuter);
  llvm::SmallPtrSet<BasicBlock*, 16> blocks;
  for (const auto& [fast, probed] : llvm::zip(function, *twin)) {
    probes.Move(fast, probed, zones.in_long_loops.contains(&fast));
    blocks.insert(&probed);
  }
  const Region region = probes.RegionFrom(&twin->getEntryBlock(), blocks);
  EnterAtTop(twin->getEntryBlock(), region);

  llvm::LLVMContext& context = function.getContext();
  BasicBlock* jump = BasicBlock::Create(context, "probed", &function);
  llvm::IRBuilder<> builder(jump);
  if (llvm::DISubprogram* scope = function.getSubprogram()) {
    builder.SetCurrentDebugLocation(llvm::DILocation::get(context, 0, 0, scope));
  }
  llvm::CallInst* call = builder.CreateCall(
      twin, llvm::SmallVector<llvm::Value*>(llvm::make_pointer_range(function.args())));
  call->setCallingConv(twin->getCallingConv());
  call->setAttributes(twin->getAttributes().removeFnAttributes(context));
  call->setTailCallKind(llvm::CallInst::TCK_MustTail);
  AddTag(*call, Tag::kTwinCall);
  call->getType()->isVoidTy() ? builder.CreateRetVoid() : builder.CreateRet(call);
  BranchOnFlag(function.getEntryBlock(), region, jump, SplitOffBody(function.getEntryBlock()));
  return *twin;
}

// An address that came from either copy would need a register, and not just an offset in its load.
void ComputeFieldAddressesAtUses(BasicBlock& block) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::reverse(block))) {
    auto* field = llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction);
    if (field == nullptr || !field->hasAllConstantIndices()) continue;
    for (llvm::Use& use : llvm::make_early_inc_range(field->uses())) {
      auto* user = llvm::cast<llvm::Instruction>(use.getUser());
      if (user->getParent() == &block || llvm::isa<llvm::PHINode>(user)) continue;
      llvm::Instruction* copy = field->clone();
      copy->insertBefore(user->getIterator());
      copy->dropLocation();
      use.set(copy);
    }
  }
}

// Copies zones within their function. The top of each entry block, with its phis, stays shared.
class ZoneCopier {
 public:
  ZoneCopier(llvm::Function& function, FunctionData& data, Level level)
      : function_(function), probes_(data, level) {}

  void Copy(const Zones& zones) {
    llvm::DenseMap<BasicBlock*, BasicBlock*> bodies;
    for (const ZoneEntry& entry : zones.entries) bodies[entry.block] = SplitOffBody(*entry.block);
    for (BasicBlock* block : zones.blocks) originals_.push_back(bodies.lookup_or(block, block));
    for (BasicBlock* block : originals_) ComputeFieldAddressesAtUses(*block);
    CloneBlocks();
    for (const auto& [block, body] : llvm::zip(zones.blocks, originals_)) {
      probes_.Move(*body, *CopyOf(body), zones.in_long_loops.contains(block));
    }
    llvm::SmallVector<Region> regions;
    for (const ZoneEntry& entry : zones.entries) {
      regions.push_back(probes_.RegionFrom(CopyOf(bodies[entry.block]), probed_));
    }
    for (const auto& [entry, region] : llvm::zip(zones.entries, regions)) {
      BasicBlock* body = bodies[entry.block];
      BranchOnFlag(*entry.block, region, CopyOf(body), body);
      if (entry.long_loop != nullptr) {
        LetLoopCrossBack(*entry.block, *body, *entry.long_loop, region);
      } else {
        EnterAtTop(*CopyOf(body), region);
      }
    }
    MergeValues();
  }

 private:
  template <typename T>
  T* CopyOf(T* original) {
    llvm::Value* copy = copies_.lookup(original);
    return copy != nullptr ? llvm::cast<T>(copy) : original;
  }

  void CloneBlocks() {
    llvm::SmallVector<BasicBlock*> clones;
    for (BasicBlock* block : originals_) {
      clones.push_back(llvm::CloneBasicBlock(block, copies_, ".probed", &function_));
      copies_[block] = clones.back();
    }
    llvm::remapInstructionsInBlocks(clones, copies_);
    probed_.insert_range(clones);
    for (const auto& [block, clone] : llvm::zip(originals_, clones)) {
      for (BasicBlock* next : llvm::successors(clone)) {
        if (probed_.contains(next)) continue;
        for (llvm::PHINode& phi : next->phis()) {
          phi.addIncoming(CopyOf(phi.getIncomingValueForBlock(block)), clone);
        }
      }
    }
  }

  // The probed loop hands its variables to the preheader of the fast one.
  void LetLoopCrossBack(BasicBlock& guard, BasicBlock& preheader, BasicBlock& header,
                        const Region& region) {
    BasicBlock& probed_header = *CopyOf(&header);
    BasicBlock* iteration = SplitOffBody(probed_header);
    BranchOnFlag(probed_header, region, iteration, &preheader, /*expect_set=*/true);
    EnterAtTop(*iteration, region);
    for (llvm::PHINode& phi : header.phis()) {
      llvm::PHINode* start = llvm::PHINode::Create(phi.getType(), 2, "", preheader.begin());
      start->addIncoming(phi.getIncomingValueForBlock(&preheader), &guard);
      start->addIncoming(CopyOf(&phi), &probed_header);
      phi.setIncomingValueForBlock(&preheader, start);
    }
  }

  // Where both copies of a value can reach a use, the use needs a phi of the two.
  void MergeValues() {
    llvm::SmallVector<std::pair<llvm::Instruction*, llvm::Instruction*>> pairs;
    for (BasicBlock* block : originals_) {
      for (llvm::Instruction& value : *block) {
        if (!value.getType()->isVoidTy() && CopyOf(&value) != &value) {
          pairs.emplace_back(&value, CopyOf(&value));
        }
      }
    }
    llvm::SSAUpdater updater;
    for (const auto& [fast, probed] : pairs) {
      llvm::SmallVector<llvm::Use*> uses;
      for (llvm::Instruction* value : {fast, probed}) {
        for (llvm::Use& use : value->uses()) {
          const auto* user = llvm::cast<llvm::Instruction>(use.getUser());
          if (user->getParent() != value->getParent() || llvm::isa<llvm::PHINode>(user)) {
            uses.push_back(&use);
          }
        }
      }
      if (uses.empty()) continue;
      updater.Initialize(fast->getType(), fast->getName());
      updater.AddAvailableValue(fast->getParent(), fast);
      updater.AddAvailableValue(probed->getParent(), probed);
      for (llvm::Use* use : uses) updater.RewriteUse(*use);
      if (fast->isUsedByMetadata()) updater.UpdateDebugValues(fast);
    }
  }

  llvm::Function& function_;
  Probes probes_;
  llvm::SmallVector<BasicBlock*> originals_;
  llvm::ValueToValueMapTy copies_;
  llvm::SmallPtrSet<BasicBlock*, 16> probed_;
};

// A twin costs each call one test, and leaves the rest of the function alone. Zones are better when
// few calls reach a site, and smaller when the sites are few.
bool PrefersTwin(llvm::Function& function, const Zones& zones,
                 llvm::FunctionAnalysisManager& analyses) {
  if (zones.has_cut_loops || !CanJumpToTwin(function)) return false;
  const auto& frequencies = analyses.getResult<llvm::BlockFrequencyAnalysis>(function);
  llvm::BlockFrequency tests;
  for (const ZoneEntry& entry : zones.entries) tests += frequencies.getBlockFreq(entry.block);
  size_t copied = 0;
  for (const BasicBlock* block : zones.blocks) copied += block->size();
  constexpr size_t kSmallFunction = 100;
  return tests >= frequencies.getEntryFreq() * llvm::BranchProbability(1, 4) &&
         function.getInstructionCount() <= kSmallFunction + 3 * copied;
}

}  // namespace

llvm::SmallVector<llvm::Function*, 2> MakeProbedCopies(llvm::Function& function,
                                                       llvm::FunctionAnalysisManager& analyses,
                                                       const Waiting& waiting,
                                                       bool link_time_optimised) {
  if (function.isDeclarationForLinker() ||
      llvm::none_of(llvm::instructions(function), IsAccessMarker) ||
      !llvm::all_of(llvm::instructions(function), CanBeCopied)) {
    return {};
  }
  const auto changed = [&](llvm::Function& each) {
    analyses.invalidate(each, llvm::PreservedAnalyses::none());
  };
  llvm::EliminateUnreachableBlocks(function);
  GatherAllocas(function);
  changed(function);
  const Zones outer = FindOuterZones(function, analyses, waiting);
  changed(function);

  FunctionData data(function, link_time_optimised);
  llvm::Function* probed = &function;
  if (PrefersTwin(function, outer, analyses)) {
    probed = &MakeTwin(function, outer, data);
  } else {
    ZoneCopier(function, data, Level::kOuter).Copy(outer);
  }
  changed(function);
  if (outer.in_long_loops.empty()) return {&function};

  ZoneCopier(*probed, data, Level::kInner).Copy(FindInnerZones(*probed, analyses));
  changed(*probed);
  if (probed == &function) return {&function};
  return {&function, probed};
}

}  // namespace racehive::plugin
