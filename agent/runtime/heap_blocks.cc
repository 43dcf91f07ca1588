#include "agent/runtime/heap_blocks.h"

#include <string.h>

#include "agent/runtime/loaded_objects.h"

// Weak, so that a static program with an allocator of its own does not get libc's as well.
extern "C" {
[[gnu::weak]] size_t UsableSize(const void*) asm("malloc_usable_size");
[[gnu::weak]] void Free(void*) asm("free");
[[gnu::weak]] void OperatorDelete(void*) asm("_ZdlPv");
[[gnu::weak]] void OperatorDeleteArray(void*) asm("_ZdaPv");
}

namespace racehive::runtime {
namespace {

template <typename Function>
LoadedObject HomeOf(Function* function) {
  return ObjectAt(reinterpret_cast<const void*>(function));
}

bool IsStandard(void (*function)(void*)) {
  const char* path = HomeOf(function).path;
  return path != nullptr &&
         (strstr(path, "/libstdc++.so") != nullptr || strstr(path, "/libc++") != nullptr);
}

}  // namespace

void LearnAllocator(Process& process) {
  process.sizes_malloc_blocks =
      UsableSize != nullptr && HomeOf(UsableSize).base == HomeOf(Free).base;
  process.sizes_new_blocks =
      process.sizes_malloc_blocks && IsStandard(OperatorDelete) && IsStandard(OperatorDeleteArray);
}

uint64_t BlockSize(const void* block, bool from_new) {
  const Process& process = TheProcess();
  const bool known = from_new ? process.sizes_new_blocks : process.sizes_malloc_blocks;
  return known ? UsableSize(block) : 1;
}

uint64_t RenewedSize(abi::Sync event, const void* block, uint64_t size) {
  using enum abi::Sync;
  if (event == kAllocatedString) return strlen(static_cast<const char*>(block)) + 1;
  return event >= kFreeMallocBlock ? BlockSize(block, event == kFreeNewBlock) : size;
}

}  // namespace racehive::runtime
