#include "agent/runtime/arming.h"

#include <algorithm>
#include <bit>
#include <span>

#include "agent/runtime/control_mapping.h"
#include "agent/runtime/steering.h"
#include "agent/runtime/visit.h"
#include "agent/runtime/window.h"

namespace racehive::runtime {
namespace {

// In `Region.entries`, with the trial: the region has no task in that trial.
constexpr uint32_t kIdle = 1U << 31;
constexpr uint32_t kReviewEvery = 1024;
// The call, and the slower copy of the code.
constexpr int64_t kEntryTicks = 30;
// The least that a window may spend before it is closed.
constexpr int64_t kLeanWindowTicks = 50'000;

void SetAllFlags() {
  Process& process = TheProcess();
  for (const LoadedModule& module : std::span(process.modules, process.module_count.load())) {
    if (module.size.get() != 0) __builtin_memset(module.flags, 1, module.flag_bytes);
  }
}

template <typename T>
T& At(abi::Region& region, int32_t offset) {
  return *reinterpret_cast<T*>(reinterpret_cast<char*>(&region) + offset);
}

std::span<const int32_t> SiteOffsets(const abi::Region& region) {
  return {reinterpret_cast<const int32_t*>(&region + 1), region.site_count};
}

abi::Site& SiteAt(abi::Region& region, int32_t offset) {
  return At<abi::Site>(region, offset & ~abi::kNestedSite);
}

void Drop(abi::Region& region) { At<volatile uint8_t>(region, region.flag) = 0; }

bool IsPlanned(const control::Plan& plan, uint64_t site) {
  const uint32_t count = std::min(plan.site_count, control::kPlannedSites);
  return plan.every_site != 0 || std::binary_search(plan.sites, plan.sites + count, site);
}

void Arm(abi::Region& region, uint32_t round) {
  const Process& process = TheProcess();
  const uint32_t idle = kIdle | process.life.trial.get();
  bool any = false;
  if (region.entries != idle) {
    for (const int32_t offset : SiteOffsets(region)) {
      auto& site = SiteAt(region, offset);
      const bool planned = IsPlanned(process.plan(), site.id);
      site.armed = !planned ? kDisarmed : NeedsEveryHit(site.id) ? kSteered : kArmed;
      site.spent = 0;
      any |= planned;
    }
  }
  region.entries = any ? 0 : idle;
  // Another thread that sees the round must find the sites armed.
  std::atomic_ref(region.round).store(round, std::memory_order_release);
  if (!any) Drop(region);
}

// A hot region goes back to its fast copy, even if that hides a site that has not been reached.
bool IsWorthProbing(abi::Region& region, uint32_t entries) {
  constexpr uint32_t kEntriesOnceHot = 4;
  constexpr uint32_t kEntriesWhenLean = 64;
  constexpr uint64_t kEntriesPerHit = 2 * uint64_t{kSampleEvery};
  const uint64_t quota = TheProcess().header().quota.load(std::memory_order_relaxed);
  bool armed = false;
  bool hot =
      entries > (TheProcess().lean() ? kEntriesWhenLean : kReviewEvery + quota * kEntriesPerHit);
  for (const int32_t offset : SiteOffsets(region)) {
    const auto& site = SiteAt(region, offset);
    if (site.armed == kSteered && NeedsEveryHit(site.id)) return true;
    armed |= site.armed != kDisarmed;
    hot |= site.spent != 0 && (offset & abi::kNestedSite) == 0 && entries >= kEntriesOnceHot;
  }
  return armed && !hot;
}

[[gnu::noinline, clang::preserve_most]] void Review(abi::Region* region) {
  Visit visit(Visit::kRare);
  if (!visit) {
    // With no slot, wait for the agent's next round. A signal handler just tries again.
    if (TheLife().slot.load() == nullptr) Drop(*region);
    return;
  }
  const Process& process = TheProcess();
  if (process.spent()) return Drop(*region);
  const uint32_t round = process.round();
  if (region->round != round) return Arm(*region, round);
  const uint32_t entries = region->entries;
  if ((entries & kIdle) != 0) return Drop(*region);
  visit.AddTicks(std::min(entries / 2, kReviewEvery) * kEntryTicks);
  if (!IsWorthProbing(*region, entries)) Drop(*region);
}

}  // namespace

bool CatchUp() {
  Process& process = TheProcess();
  Life& life = process.life;
  {
    const Locked locked(life.lock);
    if (IsUpToDate()) return true;
    const uint32_t round = process.header().round.load(std::memory_order_acquire);
    // An agent in another pid namespace takes a live process for gone, and frees its slot.
    const bool joining = life.slot.load() == nullptr || process.slot().owner.load() != life.pid;
    if (joining) {
      if (!ClaimSlot(process)) return false;
      // Regions that a forked child inherits have seen the parent's rounds.
      life.own_rounds.Add(static_cast<uint32_t>(Mix(life.pid)) | 1);
      SetAllFlags();
    }
    const uint32_t trial = process.header().trial.load(std::memory_order_acquire);
    if (joining || trial != life.trial.get()) {
      life.trial.set(trial);
      life.seed.set(process.plan().seed);
      TakePauses(process.plan());
    }
    life.tracking.spent_ticks.set(0);
    life.header_round.set(round);
  }
  const control::Plan& plan = process.plan();
  if (plan.detect == 0 || process.spent()) {
    CloseWindow();
  } else if (plan.track_at_once != 0 && !IsOpen(CurrentWindow())) {
    OpenWindow();
  }
  return true;
}

void BeginOwnRound() {
  Process& process = TheProcess();
  if (process.spent()) return;
  const Locked locked(process.life.lock);
  process.life.own_rounds.Add(1);
  SetAllFlags();
}

void Settle(Thread& thread) {
  Process& process = TheProcess();
  Tracking& tracking = process.life.tracking;
  control::Header& header = process.header();
  header.allowed_ticks.fetch_sub(thread.unpaid_ticks, std::memory_order_relaxed);
  const int64_t tracked = tracking.spent_ticks.Add(thread.unpaid_window_ticks);
  thread.unpaid_ticks = 0;
  thread.unpaid_window_ticks = 0;
  if (!IsOpen(CurrentWindow())) return;
  const int64_t share = process.lean() ? kLeanWindowTicks : header.window_ticks.load();
  if (process.spent() || tracked > std::max(share, kLeanWindowTicks)) {
    tracking.closed_round.set(process.life.header_round.get());
    tracking.spent_ticks.set(0);
    CloseWindow();
  }
}

}  // namespace racehive::runtime

void __racehive_enter(racehive::abi::Region* region) {
  namespace runtime = racehive::runtime;
  const runtime::Process& process = runtime::TheProcess();
  if (region->round == process.round() && (region->entries & runtime::kIdle) == 0) {
    const auto quota = process.header().quota.load(std::memory_order_relaxed);
    if (quota == racehive::control::kUnsampled && !process.spent()) return;
    const uint32_t entries = ++region->entries;
    if (!std::has_single_bit(entries) && entries % runtime::kReviewEvery != 0) return;
  }
  [[clang::musttail]] return runtime::Review(region);
}
