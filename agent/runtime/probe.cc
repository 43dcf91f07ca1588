// What happens at an armed site: sampling, and then the three stages.
#include "agent/runtime/probe.h"

#include <algorithm>
#include <iterator>

#include "agent/runtime/arrival.h"
#include "agent/runtime/confinement.h"
#include "agent/runtime/detector.h"
#include "agent/runtime/evidence.h"
#include "agent/runtime/extents.h"
#include "agent/runtime/handover.h"
#include "agent/runtime/held_locks.h"
#include "agent/runtime/simulation.h"
#include "agent/runtime/steering.h"

namespace racehive::runtime {
namespace {

// Hits of a site whose records are kept in preference to others.
constexpr uint32_t kRareHits = 8;
// Hits outside the sample are counted by each thread, and settled in batches.
constexpr uint32_t kSkippedBatch = 8 * kSampleEvery;
constexpr int64_t kSkipTicks = 15;
constexpr uint64_t kLongestAccess = uint64_t{1} << 40;

[[gnu::tls_model("initial-exec")]] constinit thread_local uint32_t skipped_hits = 0;

// Threads agree on the sample, and it changes every few rounds.
bool IsSampled(const Life& life, const void* address) {
  const uint64_t salt = life.seed.get() + life.header_round.get() / 4;
  const uint64_t line = reinterpret_cast<uintptr_t>(address) / 64;
  return ((line ^ salt) * 0x9e3779b97f4a7c15 >> 40) % kSampleEvery == 0;
}

// Null if there is no room for another site.
SiteState* StateOf(abi::Site& site) {
  Sites& sites = TheLife().sites;
  if (sites.states[site.index].id.get() == site.id) return &sites.states[site.index];
  std::atomic<uint16_t>& known = sites.by_id[site.id % std::size(sites.by_id)];
  uint16_t index = known.load(std::memory_order_acquire);
  if (sites.states[index].id.get() != site.id) {
    if (sites.count.load() >= Sites::kMost - 1) return nullptr;
    index = std::min(sites.count.fetch_add(1) + 1, Sites::kMost);
    if (index == Sites::kMost) return nullptr;
    sites.states[index].id.set(site.id);
    sites.states[index].module.set(__racehive_module.index);
    known.store(index, std::memory_order_release);
  }
  site.index = index;
  return &sites.states[index];
}

void NoteReached(SiteState& state, const Thread& thread) {
  if (const uint32_t trial = TheLife().trial.get(); state.trial.get() != trial) {
    state.trial.set(trial);
    state.hits.set(0);
    state.gap_penalty.set(0);
    state.thread.set(thread.number);
    Report({.kind = control::EventKind::kReached, .site = state.id.get()});
  } else if (state.thread.get() != thread.number && state.thread.get() != SiteState::kManyThreads) {
    state.thread.set(SiteState::kManyThreads);
    Report({.kind = control::EventKind::kReachedByAnother, .site = state.id.get()});
  }
}

// In each round a site sees its quota of hits, then as many again from the sample, and then none.
void SpendQuota(abi::Site& site, SiteState& state, uint32_t hits) {
  const Process& process = TheProcess();
  const uint32_t quota = process.header().quota.load(std::memory_order_relaxed);
  if (quota == control::kUnsampled) return;
  if (site.armed == kSteered) {
    if (NeedsEveryHit(site.id)) return;
    site.armed = kArmed;
  }
  if (const uint32_t round = process.round(); state.round.get() != round) {
    state.round.set(round);
    state.round_hits.set(0);
  }
  const uint32_t spent = state.round_hits.Add(hits);
  if (spent / 2 >= quota || process.lean()) {
    site.armed = kDisarmed;
    site.spent = 1;
  } else if (spent >= quota && site.armed == kArmed) {
    site.armed = kSampling;
  }
}

// A site's first hits give a window a new share. Otherwise it has one for each round.
uint32_t WindowForAccess(bool rare) {
  Process& process = TheProcess();
  if (rare) process.life.tracking.spent_ticks.set(0);
  if (IsOpen(CurrentWindow()) || process.plan().detect == 0) return CurrentWindow();
  const bool has_share =
      process.life.tracking.closed_round.get() != process.life.header_round.get();
  if (rare || (has_share && !process.lean())) OpenWindow();
  return CurrentWindow();
}

// The access happens somewhere in the call, so perhaps before the call's own release.
void BeginCall(Visit& visit) {
  Thread& thread = visit.thread();
  thread.call_window = WindowForAccess(false);
  thread.call_epoch = thread.epoch;
  thread.call_ticks = visit.start_ticks();
  thread.accessed = true;
}

void Observe(Arrival& arrival, SiteState& state, uint32_t earlier_arrivals, bool cold) {
  Thread& thread = arrival.visit.thread();
  Record& record = arrival.access.record;
  const uintptr_t base = TheProcess().modules[__racehive_module.index].base;
  record.thread = thread.number;
  record.time = arrival.visit.start_ticks() >> control::kGapShift;
  record.stack = arrival.caller.return_address - base;
  record.site = &state - TheLife().sites.states;
  record.earlier_arrivals = std::min<uint32_t>(earlier_arrivals, UINT16_MAX);
  record.mode = arrival.site.mode;
  record.rare = cold && earlier_arrivals < kRareHits;
  record.window = WindowForAccess(record.rare);
  record.epoch = thread.epoch;
  thread.accessed = true;
  NoteLocks(thread, record);
  record.knows_locks = IsOpen(record.window) && thread.hook_window == record.window;
  if (record.knows_locks) {
    Loose<bool>& seen = thread.lock_count != 0 ? state.locked : state.unlocked;
    if (!seen.get()) seen.set(true);
  }
  if (cold || state.module.get() != __racehive_module.index) arrival.NeedStack();
  if (const uint16_t wanted = state.wanted_stacks.get(); wanted != 0) {
    state.wanted_stacks.set(wanted - 1);
    arrival.NeedStack();
  }

  if (TheLife().confinement.load(std::memory_order_relaxed) != nullptr) CheckOwner(arrival);
  if (arrival.site.after_call != 0) {
    // If the site was armed during the call, these are of an earlier call, and the record is late.
    record.late = thread.call_epoch != thread.epoch;
    if (thread.call_window == record.window) {
      record.epoch = thread.call_epoch;
    } else {
      record.window = 0;
    }
  } else if (!IsSingleThreaded()) {
    Steer(arrival, earlier_arrivals);
  }
  Detect(arrival);
}

[[gnu::always_inline]] inline void Arrive(Visit& visit, abi::Site& site, SiteState& state,
                                          const Caller& caller, const void* address,
                                          uint64_t size) {
  // Hits before the first thread starts cannot race, so they do not use up the cold ones.
  const bool counts = !IsSingleThreaded();
  const uint32_t earlier_arrivals = state.hits.get();
  const bool cold =
      counts && earlier_arrivals < TheProcess().header().cold_hits.load(std::memory_order_relaxed);
  // Threads would contend for the count of a hot site, which only steering needs.
  if (counts && (earlier_arrivals < UINT16_MAX || site.armed == kSteered)) state.hits.Add(1);
  if (!cold) SpendQuota(site, state, 1);

  // A null pointer, or a field of one, is no access.
  if (reinterpret_cast<uintptr_t>(address) < control::kPageSize) return;
  size = SizeOf(site.extent, address, size);
  if (size == 0 || size > kLongestAccess) return;
  Arrival arrival = {visit, site, caller, {reinterpret_cast<uintptr_t>(address), size, {}}};
  Observe(arrival, state, earlier_arrivals, cold);
}

[[gnu::noinline, clang::preserve_most]] void Hit(abi::Site* site, const void* address,
                                                 uint64_t size) {
  address = site->Address(address);
  size = site->Size(size);
  if (__racehive_sim_probe != nullptr) {
    __racehive_sim_probe(*site, address, size, __builtin_frame_address(0));
  }
  Visit visit(Visit::kProbe);
  const Process& process = TheProcess();
  SiteState* state = visit && !process.spent() ? StateOf(*site) : nullptr;
  if (state == nullptr) {
    site->armed = kDisarmed;
    return;
  }
  if (visit.thread().handover != nullptr) {
    MoveOn(visit.thread());
    visit.RestartClock();
  }
  if (site->after_call != 0 && size == abi::kCallBegins) return BeginCall(visit);
  if (skipped_hits >= kSkippedBatch) {
    skipped_hits = 0;
    visit.AddTicks(kSkippedBatch * kSkipTicks);
    SpendQuota(*site, *state, kSkippedBatch / kSampleEvery);
  }
  NoteReached(*state, visit.thread());

  const Caller caller = CallerOf(__builtin_frame_address(0));
  if (!abi::IsScattered(site->extent)) return Arrive(visit, *site, *state, caller, address, size);
  auto [buffers, bytes] = BuffersOf(site->extent, address, size);
  for (const iovec buffer : buffers) {
    if (bytes == 0 || site->armed == kDisarmed) break;
    const uint64_t touched = std::min<uint64_t>(buffer.iov_len, bytes);
    bytes -= touched;
    Arrive(visit, *site, *state, caller, buffer.iov_base, touched);
  }
}

}  // namespace

bool NoteSite(abi::Site& site, const Thread& thread) {
  SiteState* state = StateOf(site);
  if (state != nullptr) NoteReached(*state, thread);
  return state != nullptr;
}

}  // namespace racehive::runtime

void __racehive_probe(racehive::abi::Site* site, const void* address, uint64_t size) {
  namespace runtime = racehive::runtime;
  if (site->armed == runtime::kDisarmed) return;
  if (site->armed == runtime::kSampling && site->after_call == 0 &&
      !racehive::abi::IsScattered(site->extent) &&
      !runtime::IsSampled(runtime::TheLife(), site->Address(address)) &&
      ++runtime::skipped_hits < runtime::kSkippedBatch) {
    return;
  }
  // The arguments must be unchanged: their registers are restored before the jump.
  [[clang::musttail]] return runtime::Hit(site, address, size);
}
