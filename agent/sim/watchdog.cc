#include "agent/sim/watchdog.h"

#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <iterator>

#include "agent/runtime/system.h"
#include "agent/sim/journal.h"
#include "agent/sim/outside.h"
#include "agent/sim/scheduler.h"
#include "base/fingerprint.h"

namespace racehive::sim {
namespace {

using runtime::SystemCall;

constexpr int64_t kQuietMicros = 3000;
constexpr int64_t kSampleMicros = 200;
constexpr int64_t kEagerSamples = 100;
// Then the thread is switched out wherever it is, in case it counts while it waits.
constexpr int64_t kLongestTurnMicros = 1'000'000;

// One turn of one thread.
struct Turn {
  const Thread* thread;
  uint64_t steps;
  bool operator==(const Turn&) const = default;
};

Turn TurnOf(const Thread& thread) { return {&thread, thread.steps.load()}; }

// The handler's.
Turn sampled_turn;
uint64_t states[32];
uint32_t state_count;

constinit std::atomic<uint64_t> overdue_steps = UINT64_MAX;

int64_t ProcessorMicros(const Thread& thread) {
  // The kernel's encoding of a thread's scheduler clock.
  return runtime::NowMicros(~thread.kernel_id.load() * 8 + 6);
}

uint64_t HashState(const mcontext_t& machine) {
  const auto hash = [](const void* bytes, size_t size) {
    return Fingerprint({static_cast<const char*>(bytes), size});
  };
  constexpr uintptr_t kRedZone = 128;
  char stack[512] = {};
  journal::CopySafely(stack, machine.gregs[REG_RSP] - kRedZone, sizeof(stack));
  return hash(machine.gregs, (REG_RIP + 1) * sizeof(greg_t)) ^ hash(stack, sizeof(stack)) ^
         hash(machine.fpregs->_xmm, sizeof(machine.fpregs->_xmm));
}

// A slow terminal or pipe will take our output in the end.
bool IsPrinting(const KernelWait& wait) {
  return (wait.number == SYS_write || wait.number == SYS_writev) &&
         (wait.first_argument == STDOUT_FILENO || wait.first_argument == STDERR_FILENO);
}

// Returns when the turn is over.
void Attend(Thread& thread) {
  const Turn turn = TurnOf(thread);
  const int64_t start = ProcessorMicros(thread);
  int64_t last_sample = start;
  for (int64_t looks = 0;; ++looks) {
    runtime::SleepMicros(looks < kEagerSamples ? kSampleMicros : kQuietMicros);
    KernelWait wait{};
    const bool asleep = IsAsleep(thread, wait);
    if (Running() != &thread || TurnOf(thread) != turn || thread.phase.load() != Phase::kRunning) {
      return;
    }
    if (asleep && !IsPrinting(wait))
      return TakeTurnFrom(thread, wait.number, wait.stack, wait.code);
    // Two samples are alike, too, if the thread has had no processor between them.
    const int64_t used = ProcessorMicros(thread);
    if (asleep || used - last_sample < kSampleMicros) continue;
    last_sample = used;
    overdue_steps.store(used - start > kLongestTurnMicros ? turn.steps : UINT64_MAX);
    SystemCall(SYS_tgkill, SystemCall(SYS_getpid), thread.kernel_id.load(), kSampleSignal);
  }
}

}  // namespace

void* Watch(void*) {
  Turn last{};
  while (Thread* thread = Running()) {
    if (TurnOf(*thread) == last && thread->phase.load() == Phase::kRunning) Attend(*thread);
    last = TurnOf(*thread);
    runtime::SleepMicros(kQuietMicros);
  }
  return nullptr;
}

// A thread whose whole state recurs is waiting. It does not matter in which round it is stopped, so
// the schedule still depends on the seed alone.
void HandleSample(int, siginfo_t*, void* context) {
  Thread* self = Self();
  if (self == nullptr || self->phase.load() != Phase::kRunning) return NoteStraySample();
  if (sampled_turn != TurnOf(*self)) {
    sampled_turn = TurnOf(*self);
    state_count = 0;
  }
  const mcontext_t& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
  const uint64_t state = HashState(machine);
  const uint64_t* end = states + std::min<size_t>(state_count, std::size(states));
  const bool spins = std::count<const uint64_t*>(states, end, state) >= 2;
  states[state_count++ % std::size(states)] = state;
  if (spins) {
    self->repetition.Spun(journal::summary().steps - 1);
  } else if (overdue_steps.load() == self->steps.load() && LiveThreads().size() > 1) {
    journal::summary().outside |= kLongComputation;
    self->repetition.Progress();
  } else {
    return;
  }
  Await(*self, {.kind = Kind::kSpin, .call = {.interrupted = &machine}});
}

}  // namespace racehive::sim
