// Markers stand for calls of the runtime while the optimiser works. They touch none of the
// program's memory and cost nothing to inline, so the code around them is optimised as usual. They
// do have a side effect, so they are never speculated, merged or moved across synchronisation.
#pragma once

#include <cstdint>
#include <optional>

#include "agent/runtime/abi.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Instructions.h"

namespace racehive::plugin {

enum class Marker : uint8_t {
  kAccess,  // (site id, site kind, address, size): an access that no region covers yet.
  kProbe,   // (site, address, size): an access in the probed copy of a region.
  kSync,    // (event, object, size).
};

// What an access marker says of its site.
struct SiteKey {
  uint64_t id = 0;
  abi::Mode mode = abi::Mode::kRead;
  abi::Extent extent = abi::Extent::kBytes;
  bool after_call = false;
};

std::optional<Marker> MarkerOf(const llvm::Instruction& instruction);
inline bool IsAccessMarker(const llvm::Instruction& instruction) {
  return MarkerOf(instruction) == Marker::kAccess;
}
llvm::SmallVector<llvm::CallInst*> FindMarkers(llvm::Function& function, Marker marker);

void MarkAccess(llvm::IRBuilderBase& builder, const SiteKey& site, llvm::Value* address,
                llvm::Value* size);
SiteKey SiteOf(const llvm::CallInst& access);
llvm::Value* AddressOf(const llvm::CallInst& access);

// An access marker as its probe is called. With constant offsets left to the site, the fast copy
// can still fold them into its loads and stores.
struct ProbeCall {
  abi::Site site;
  llvm::Value* base;
  llvm::Value* size;
};
ProbeCall ProbeCallOf(const llvm::CallInst& access);
// Replaces an access marker by a probe marker.
llvm::CallInst* MarkProbe(llvm::CallInst& access, llvm::Constant* site);

// `object` may be a pointer or an integer. Null arguments are passed as zero.
void MarkSync(llvm::IRBuilderBase& builder, abi::Sync event, llvm::Value* object = nullptr,
              llvm::Value* size = nullptr, bool is_private = false);

abi::Sync EventOf(const llvm::CallInst& hook);

// Removes the declarations, once every marker is lowered.
void EraseMarkerDeclarations(llvm::Module& module);

inline constexpr llvm::StringLiteral kTwinSuffix = ".racehive_twin";

// What the early passes tell the late ones about an instruction. The optimiser may lose a tag, so
// its absence is the safe reading.
enum class Tag : uint8_t {
  kPrivateSync,
  kKnownTargets,
  kHooked,    // The call has its hooks, or needs none.
  kInLoop,    // A probe that may run so often that it should test its site first.
  kTwinCall,  // The jump from a function to its probed twin.
  kFastCopy,  // An atomic operation that also has a probed copy, which is what `racehive sim` runs.
};
void AddTag(llvm::Instruction& instruction, Tag tag);
bool HasTag(const llvm::Instruction& instruction, Tag tag);

// Copies that the optimiser makes of the function, such as a coroutine's parts, do not inherit it.
void SetNoUnknownCaller(llvm::Function& function);
bool HasNoUnknownCaller(const llvm::Function& function);

// Points `builder` just after an instruction, with its debug location. After an invoke
// means on its normal edge.
void InsertAfter(llvm::IRBuilderBase& builder, llvm::Instruction& instruction);

// A pointer or an integer as a plain pointer. Null for null.
llvm::Value* AsPointer(llvm::IRBuilderBase& builder, llvm::Value* value);

}  // namespace racehive::plugin
