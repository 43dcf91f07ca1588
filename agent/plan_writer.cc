#include "agent/plan_writer.h"

#include <algorithm>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/fingerprint.h"

namespace racehive {
namespace {

static_assert(static_cast<int>(control::Order::kPausedFirst) == ORDER_PAUSED_FIRST &&
              static_cast<int>(control::Order::kArriverFirst) == ORDER_ARRIVER_FIRST);

control::Pause Convert(const Pause& pause) {
  const bool at_access = pause.elsewhere_case() == Pause::ELSEWHERE_NOT_SET;
  return {.site = pause.site(),
          .partner = pause.partner(),
          .lock_module = pause.before_lock().module(),
          .lock_offset = pause.before_lock().offset(),
          .first_micros = pause.first_micros(),
          .max_micros = pause.max_micros(),
          .skip = pause.skip(),
          .order = static_cast<control::Order>(pause.order()),
          .point = pause.has_before_lock()  ? control::PausePoint::kLock
                   : pause.before_release() ? control::PausePoint::kNextRelease
                                            : control::PausePoint::kAccess,
          .only_unlocked = pause.only_unlocked(),
          .repeats =
              static_cast<uint8_t>(std::min<uint32_t>(pause.repeats(), at_access ? UINT8_MAX : 0))};
}

}  // namespace

void Restrict(Steering steering, bool budgeted, Assignment& assignment) {
  uint32_t longest = budgeted ? 200'000 : control::kLongestPauseMicros;
  if (steering != STEERING_FULL) longest = 20'000;
  for (Task& task : *assignment.mutable_tasks()) {
    if (steering == STEERING_OFF) task.clear_pauses();
    for (Pause& pause : *task.mutable_pauses()) {
      pause.set_max_micros(std::min(pause.max_micros(), longest));
      pause.set_first_micros(std::min(pause.first_micros(), pause.max_micros()));
      if (steering != STEERING_FULL) pause.set_order(ORDER_NATURAL);
    }
  }
  if (budgeted) {
    assignment.clear_unsampled();
    assignment.clear_every_site();
  }
}

PlanSize WritePlan(std::span<const Assignment> assignments, bool budgeted, uint64_t seed,
                   control::Plan& plan) {
  absl::flat_hash_set<uint64_t> sites;
  absl::btree_map<uint64_t, control::Pause> pauses;
  bool every_site = false;
  bool detect = false;
  bool at_hooks = false;
  uint32_t concurrent_pauses = 1;
  PlanSize planned;
  uint32_t limit = 0;
  for (const Assignment& assignment : assignments) {
    seed = Combine(seed, assignment.seed());
    every_site |= assignment.every_site();
    detect |= assignment.every_site();
    concurrent_pauses = std::max(concurrent_pauses, assignment.concurrent_pauses());
    for (const Task& task : assignment.tasks()) {
      detect |= task.detect();
      for (const uint64_t site : task.sites()) {
        if (sites.size() < control::kPlannedSites) sites.insert(site);
      }
      for (const Pause& pause : task.pauses()) {
        if (pauses.size() == control::kPlannedPauses) break;
        pauses.emplace(pause.site(), Convert(pause));
        at_hooks |= pause.elsewhere_case() != Pause::ELSEWHERE_NOT_SET || pause.only_unlocked();
        planned.longest_pause =
            std::max(planned.longest_pause, absl::Microseconds(pause.first_micros()));
        planned.all_pauses += absl::Microseconds(pause.first_micros());
        limit = std::max(limit, pause.max_micros());
      }
    }
  }
  plan.seed = seed;
  plan.every_site = every_site || (!budgeted && sites.size() == control::kPlannedSites);
  plan.detect = detect;
  plan.track_at_once = !budgeted || at_hooks;
  plan.concurrent_pauses = concurrent_pauses;
  plan.longest_micros = limit;
  std::vector<uint64_t> sorted(sites.begin(), sites.end());
  std::ranges::sort(sorted);
  std::ranges::copy(sorted, plan.sites);
  plan.site_count = planned.sites = sorted.size();
  std::ranges::transform(pauses, plan.pauses, [](const auto& entry) { return entry.second; });
  plan.pause_count = planned.pauses = pauses.size();
  return planned;
}

}  // namespace racehive
