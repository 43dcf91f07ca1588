#include "static-analyzer/analysis/lockset.h"

#include "absl/algorithm/container.h"

namespace racehive::analysis {
namespace {

// Further locks are forgotten, and further releases put every lock in doubt.
constexpr size_t kMaxLocks = 10;
constexpr size_t kMaxReleases = 8;

// Two locks that cannot be told from others of their name still count as one for ranks.
bool Match(const HeldLock& a, const HeldLock& b) {
  return a.condition == b.condition && a.variable == b.variable && a.once == b.once &&
         (a.name.CertainlyIs(b.name) || a.name.label == b.name.label);
}

void Weaken(HeldLock& lock, const HeldLock& other) {
  if (lock.name.address != other.name.address) lock.name.address = {};
  if (lock.name.object != other.name.object || lock.name.offset != other.name.offset) {
    lock.name.object = kUnknownObject;
    lock.name.offset = 0;
  }
  lock.shared |= other.shared;
  lock.exposed |= other.exposed;
  lock.crossed_unknown_code |= other.crossed_unknown_code;
  lock.doubted |= other.doubted;
}

}  // namespace

void Lockset::Add(const HeldLock& lock) {
  // A finished initialisation is never given up, so once is enough.
  const auto is_finished = [](const HeldLock& held) { return held.once && held.shared; };
  if (is_finished(lock) && absl::c_any_of(locks_, [&](const HeldLock& held) {
        return is_finished(held) && Match(held, lock) && held.name.CertainlyIs(lock.name);
      })) {
    return;
  }
  if (locks_.size() == kMaxLocks) {
    const auto oldest = absl::c_find_if(locks_, is_finished);
    locks_.erase(oldest != locks_.end() ? oldest : locks_.begin());
  }
  locks_.push_back(lock);
}

bool Lockset::Intersect(const Lockset& other) {
  if (locks_.empty() || *this == other) return false;
  Locks unmatched = other.locks_;
  Locks kept;
  for (HeldLock lock : locks_) {
    auto match = absl::c_find_if(unmatched, [&](const HeldLock& candidate) {
      return Match(lock, candidate) && lock.name.CertainlyIs(candidate.name);
    });
    if (match == unmatched.end()) {
      match = absl::c_find_if(unmatched,
                              [&](const HeldLock& candidate) { return Match(lock, candidate); });
    }
    if (match == unmatched.end()) continue;
    Weaken(lock, *match);
    unmatched.erase(match);
    kept.push_back(lock);
  }
  return std::exchange(locks_, kept) != kept;
}

bool Lockset::HasSameLocks(const Lockset& other) const {
  return absl::c_equal(locks_, other.locks_, [](const HeldLock& a, const HeldLock& b) {
    return a.name == b.name && a.shared == b.shared && a.once == b.once;
  });
}

void LockEffect::AddRelease(const Release& release) {
  if (absl::c_linear_search(released, release)) return;
  if (released.size() < kMaxReleases) {
    released.push_back(release);
  } else {
    doubts_all = true;
  }
}

bool LockEffect::MergeReleases(const LockEffect& other) {
  const auto before = std::tuple(released.size(), ran_unknown_code, doubts_all);
  for (const Release& release : other.released) AddRelease(release);
  ran_unknown_code |= other.ran_unknown_code;
  doubts_all |= other.doubts_all;
  return before != std::tuple(released.size(), ran_unknown_code, doubts_all);
}

bool LockEffect::Merge(const LockEffect& other) {
  const bool lost_locks = acquired.Intersect(other.acquired);
  return MergeReleases(other) || lost_locks;
}

}  // namespace racehive::analysis
