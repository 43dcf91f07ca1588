#include "agent/runtime/evidence.h"

#include <algorithm>
#include <bit>
#include <iterator>

#include "base/fingerprint.h"

namespace racehive::runtime {
namespace {

using control::EventKind;

// A few occurrences give the agent a choice of gaps.
constexpr uint32_t kCountedPairs = 4;
constexpr uint32_t kRecordsPerPair = 12;
constexpr uint16_t kStacksForReport = 2048;

SiteState& StateOf(const Record& record) { return TheLife().sites.states[record.site]; }

Loose<uint32_t>& CountOf(uint64_t what) {
  Life& life = TheLife();
  const uint64_t hash = Mix(what + (uint64_t{life.trial.get()} << 40));
  const uint32_t key = hash >> 32 | 1;
  const uint32_t home = static_cast<uint32_t>(hash) % (std::size(life.counts) - 1);
  Count& first = life.counts[home];
  Count& second = life.counts[home + 1];
  Count& count = first.key.get() == key    ? first
                 : second.key.get() == key ? second
                 : first.key.get() == 0    ? first
                                           : second;
  if (count.key.get() != key) {
    count.key.set(key);
    count.value.set(0);
  }
  return count.value;
}

uint32_t GapBetween(const Record& first, const Record& second) {
  return std::max(static_cast<int32_t>(second.time - first.time), 0);
}

uint64_t PairKey(uint64_t kind, const Record& first, const Record& second) {
  return kind << 32 | uint64_t{first.site} << 16 | second.site;
}

// Numbers the locks of one race, so that their addresses stay in the process.
class LockNumbers {
 public:
  uint32_t Of(uint64_t address) {
    const uint64_t* found = std::find(addresses_, addresses_ + count_, address);
    if (found == addresses_ + count_) addresses_[count_++] = address;
    return found - addresses_ + 1;
  }

 private:
  uint64_t addresses_[2 * control::kHeldLocks] = {};
  uint32_t count_ = 0;
};

void Describe(const Record& record, uint64_t size, LockNumbers& numbers, control::Access& access) {
  Life& life = TheLife();
  access.site = StateOf(record).id.get();
  access.mode = record.mode;
  access.size = std::min<uint64_t>(size, UINT32_MAX);
  access.thread = record.thread;
  access.main_thread = record.thread == life.threads.main_number.get();

  // Read into private memory first, since the slot can change under us.
  Depot::List list;
  life.depot.Load(record.locks, list);
  const uint64_t locks = std::min<uint64_t>(list.depth / 2, control::kHeldLocks);
  access.lock_count = locks;
  for (uint64_t i = 0; i < locks; ++i) {
    const uint64_t word = list.frames[2 * i + 1];
    access.locks[i] = {list.frames[2 * i], numbers.Of(word / 2), static_cast<uint32_t>(word % 2)};
  }
  const auto copy = [&](control::Stack& to) {
    to.depth = list.depth;
    std::copy_n(list.frames, list.depth, to.frames);
  };
  const uint64_t origin =
      life.threads.origins[record.thread % std::size(life.threads.origins)].get();
  life.depot.Load(origin >> 32 == record.thread ? static_cast<uint32_t>(origin) : 0, list);
  copy(access.thread_origin);
  if (record.has_stack) {
    life.depot.Load(record.stack, list);
  } else {
    list.depth = 1;
    list.frames[0] = control::MakeFrame(StateOf(record).module.get(), record.stack);
  }
  copy(access.stack);
}

}  // namespace

void Report(const control::Event& event) {
  TheProcess().slot().events.Push([&](control::Event& entry) { entry = event; });
}

void ReportCollision(const Record& paused, uint64_t paused_size, const Record& arriver,
                     uint64_t arriver_size) {
  ReportPair(EventKind::kRaced, paused, arriver);
  ReportRace(control::Proof::kCollision, paused, paused_size, arriver, arriver_size);
  for (const Record* record : {&paused, &arriver}) {
    StateOf(*record).gap_penalty.set(2 * GapBetween(paused, arriver));
  }
}

uint32_t ReportPair(EventKind outcome, const Record& first, const Record& second) {
  Loose<uint32_t>& counted = CountOf(PairKey(static_cast<uint64_t>(outcome), first, second));
  const uint32_t most = outcome == EventKind::kGuarded ? 1 : kCountedPairs;
  if (outcome != EventKind::kRaced && counted.get() >= most) return most;
  const uint32_t count = counted.Add(1);
  if (!std::has_single_bit(count)) return count;
  Depot::List locks;
  TheLife().depot.Load(first.locks, locks);
  Report({.kind = outcome,
          .amount = count - count / 2,
          .site = StateOf(first).id.get(),
          .other = StateOf(second).id.get(),
          .gap = GapBetween(first, second) +
                 std::max(StateOf(first).gap_penalty.get(), StateOf(second).gap_penalty.get()),
          .earlier_arrivals = first.earlier_arrivals == UINT16_MAX ? 0U : first.earlier_arrivals,
          .first_lock = locks.depth == 0 ? 0 : locks.frames[0]});
  return count;
}

void ReportRace(control::Proof proof, const Record& first, uint64_t first_size,
                const Record& second, uint64_t second_size) {
  constexpr uint64_t kRecordsKind = 0x80;
  const uint64_t pair = PairKey(kRecordsKind + static_cast<uint64_t>(proof), first, second);
  Loose<uint32_t>& of_stacks = CountOf(Combine(pair, uint64_t{first.stack} << 32 | second.stack));
  Loose<uint32_t>& of_pair = CountOf(pair);
  const uint32_t most =
      proof == control::Proof::kConfinement ? control::kStacksPerViolation : kRecordsPerPair;
  if (of_stacks.get() != 0 || of_pair.get() >= most) return;
  if (!first.has_stack && of_pair.get() == 0) StateOf(first).wanted_stacks.set(kStacksForReport);
  const bool written = TheProcess().slot().races.Push([&](control::Race& race) {
    race.proof = proof;
    LockNumbers numbers;
    Describe(first, first_size, numbers, race.first);
    Describe(second, second_size, numbers, race.second);
  });
  if (!written) return;
  of_stacks.set(1);
  of_pair.Add(1);
}

}  // namespace racehive::runtime
