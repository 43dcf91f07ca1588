#include "cli/sim/guide.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "agent/sim/seed.h"
#include "base/fingerprint.h"

namespace racehive::sim {
namespace {

constexpr size_t kMostOrders = 1 << 14;
constexpr size_t kSitesPerObject = 16;

// One site's use of one object.
struct Use {
  uint32_t tag;
  Kind kind;
  // Zero if several threads made it.
  uint32_t thread;
};

struct Object {
  const Event* last = nullptr;
  std::vector<Use> uses;
};

}  // namespace

void Guide::Learn(std::span<const Event> events, uint64_t steps) {
  longest_ = std::max(longest_, steps);
  std::unordered_map<uint64_t, Object> objects;
  // What the first thread does before it starts another, or after it has joined all, has one order.
  int64_t others = steps > events.size() ? INT32_MAX : 0;
  for (const Event& event : events) {
    if (event.result >= Result::kBlocked) continue;
    others += event.kind == Kind::kSpawn ? 1 : event.kind == Kind::kJoin ? -1 : 0;
    if (others <= 0 || !Conflict(event.kind, Kind::kWrite)) continue;
    Object& object = objects[event.object];
    const uint32_t tag = Seed::Tag(event.site);
    if (const Event* last = std::exchange(object.last, &event);
        last != nullptr && last->thread != event.thread && Conflict(last->kind, event.kind) &&
        orders_.size() < kMostOrders) {
      orders_[{Seed::Tag(last->site), tag}].seen = true;
    }
    if (const auto use = std::ranges::find(object.uses, tag, &Use::tag); use != object.uses.end()) {
      if (use->thread != event.thread) use->thread = 0;
    } else if (object.uses.size() < kSitesPerObject) {
      object.uses.push_back({tag, event.kind, event.thread});
    }
    for (const Use& other : object.uses) {
      if (other.thread == event.thread || !Conflict(other.kind, event.kind)) continue;
      if (orders_.size() >= kMostOrders) break;
      orders_.try_emplace({other.tag, tag});
      orders_.try_emplace({tag, other.tag});
    }
  }
}

uint64_t Guide::SeedFor(uint32_t number) {
  Seed seed = {.number = number};
  if (number % 2 == 0 && !orders_.empty()) {
    auto& [tags, order] = *std::ranges::min_element(orders_, {}, [&](const auto& entry) {
      const auto& [sites, known] = entry;
      return std::tuple(2 * known.tries + (known.seen ? 1 : 0),
                        Combine(Combine(number, sites.first), sites.second));
    });
    ++order.tries;
    std::tie(seed.first, seed.second) = tags;
  } else if (seed.strategy() == Seed::Strategy::kPct) {
    seed.length_log = std::min<uint32_t>(std::bit_width(longest_ * 3 / 4), 31);
  }
  return seed.Pack();
}

}  // namespace racehive::sim
