#include "static-analyzer/instrument/plugin/prune_markers.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ValueTracking.h"
#include "static-analyzer/instrument/plugin/markers.h"

namespace racehive::plugin {
namespace {

bool CannotRace(const llvm::Value& object) {
  // Markers are uses too, so LLVM's default limit would give up early.
  constexpr unsigned kMostUses = 2000;
  if (const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(&object)) {
    return global->isConstant();
  }
  const auto* argument = llvm::dyn_cast<llvm::Argument>(&object);
  const bool fresh = llvm::isa<llvm::AllocaInst>(object) || llvm::isNoAliasCall(&object) ||
                     (argument != nullptr && argument->hasByValAttr());
  return fresh && !llvm::PointerMayBeCaptured(&object, /*ReturnCaptures=*/true, kMostUses);
}

}  // namespace

bool PruneMarkers(llvm::Function& function) {
  llvm::DenseMap<const llvm::Value*, bool> cannot_race;
  bool freed_local = false;
  for (llvm::CallInst* marker : FindMarkers(function, Marker::kAccess)) {
    if (abi::IsScattered(SiteOf(*marker).extent)) continue;
    llvm::SmallVector<const llvm::Value*, 4> objects;
    llvm::getUnderlyingObjects(AddressOf(*marker), objects);
    const bool needless = llvm::all_of(objects, [&](const llvm::Value* object) {
      const auto [entry, is_new] = cannot_race.try_emplace(object);
      if (is_new) entry->second = CannotRace(*object);
      return entry->second;
    });
    if (!needless) continue;
    freed_local |= llvm::any_of(objects, llvm::IsaPred<llvm::AllocaInst>);
    marker->eraseFromParent();
  }
  return freed_local;
}

}  // namespace racehive::plugin
