// Follows the agent's plan and budget: which sites are armed, and for how long.
#pragma once

#include <cstdint>

#include "agent/runtime/process.h"

// Nonzero until the process starts a thread. Older C libraries lack it.
extern "C" [[gnu::weak]] char __libc_single_threaded;

namespace racehive::runtime {

// The values of `abi::Site::armed`.
enum Arming : uint8_t {
  kDisarmed,
  kArmed,
  // Has used its quota, and now sees only a sample of the addresses.
  kSampling,
  // Steering needs it, so it has no quota.
  kSteered,
};

// One in this many addresses is in the sample.
inline constexpr uint32_t kSampleEvery = 32;

inline bool IsSingleThreaded() {
  return &__libc_single_threaded != nullptr && __libc_single_threaded != 0;
}

inline bool IsUpToDate() {
  const Process& process = TheProcess();
  return process.life.header_round.get() ==
             process.header().round.load(std::memory_order_acquire) &&
         process.life.slot.load(std::memory_order_acquire) != nullptr;
}

// Joins the agent if need be, and takes up its latest round and plan. False if it has no room.
bool CatchUp();

// Gives every site a new quota without waiting for the agent.
void BeginOwnRound();

// Takes what the thread has spent from the allowance, and stops tracking if that costs too much.
void Settle(Thread& thread);

}  // namespace racehive::runtime
