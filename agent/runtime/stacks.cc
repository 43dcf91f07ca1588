#include "agent/runtime/stacks.h"

#include <bit>
#include <iterator>

#include "agent/runtime/process.h"

namespace racehive::runtime {
namespace {

constexpr int kRuleBits = 26;

UnwindRule RuleAt(control::Frame frame, uintptr_t address) {
  UnwindCache& cache = TheLife().unwind_cache;
  Loose<uint64_t>& entry = cache.entries[frame % std::size(cache.entries)];
  const uint64_t packed = entry.get();
  if (packed >> kRuleBits == frame) return std::bit_cast<UnwindRule>(static_cast<uint32_t>(packed));
  const UnwindRule rule =
      FindUnwindRule(TheProcess().modules[control::ModuleOf(frame)].unwind_index, address);
  entry.set(frame << kRuleBits | rule.frame_words << 8 | rule.saved_words << 2 | rule.base);
  return rule;
}

}  // namespace

control::Frame FrameOf(uintptr_t address) {
  const Process& process = TheProcess();
  const uint32_t count = process.module_count.load(std::memory_order_acquire);
  for (uint32_t index = 0; index < count; ++index) {
    const LoadedModule& module = process.modules[index];
    const uintptr_t offset = address - module.base;
    if (offset < module.size.get()) return control::MakeFrame(index, offset);
  }
  return 0;
}

uint32_t SaveStack(Caller caller) {
  control::Stack stack;
  for (stack.depth = 0; stack.depth < control::kStackDepth;) {
    const control::Frame frame = FrameOf(caller.return_address);
    if (frame == 0) break;
    stack.frames[stack.depth++] = frame;
    if (!Unwind(RuleAt(frame, caller.return_address), caller)) break;
  }
  return TheLife().depot.Save(stack);
}

}  // namespace racehive::runtime
