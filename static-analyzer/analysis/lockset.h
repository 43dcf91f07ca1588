#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "static-analyzer/analysis/memory.h"
#include "static-analyzer/analysis/names.h"
#include "static-analyzer/analysis/terms.h"

namespace racehive::analysis {

// Which lock is meant, as far as is certain. It may have an address, a place, both or neither.
struct LockName {
  // In terms of the current function.
  Address address;
  // Set if the lock lies at this offset of an object of which there is only one.
  ObjectId object = kUnknownObject;
  int32_t offset = 0;
  // What people call it.
  NameId label = 0;

  bool CertainlyIs(const LockName& other) const {
    return (address.term != 0 && address == other.address) ||
           (object != kUnknownObject && object == other.object && offset == other.offset);
  }
  bool operator==(const LockName&) const = default;
};

struct HeldLock {
  LockName name;
  bool shared = false;
  // It stands for once-initialisation.
  bool once = false;
  // Unknown code can reach it.
  bool exposed = false;
  // Unknown code has run since it was taken.
  bool crossed_unknown_code = false;
  // An unlock may have been meant for it. It protects nothing, and only lowers ranks.
  bool doubted = false;
  // It is held only if `variable` meets `condition`.
  summary::Condition condition = summary::ALWAYS;
  uint32_t variable = 0;

  bool operator==(const HeldLock&) const = default;
};

// An unlock that matches no lock of its own function.
struct Release {
  LockName name;
  // It unlocks what this node points to, plus `offset`.
  Node node = 0;
  int32_t offset = 0;

  bool operator==(const Release&) const = default;
};

// The locks that are held on every path. One that is taken twice is there twice.
class Lockset {
 public:
  using Locks = absl::InlinedVector<HeldLock, 2>;

  const Locks& locks() const { return locks_; }
  Locks& locks() { return locks_; }

  void Add(const HeldLock& lock);
  // Keeps what `other` has too. True if that changed anything.
  bool Intersect(const Lockset& other);
  // Whether `Intersect` would keep every lock of each, as it is named.
  bool HasSameLocks(const Lockset& other) const;

  bool operator==(const Lockset&) const = default;

 private:
  Locks locks_;
};

// What a function has done to locks since its entry.
struct LockEffect {
  Lockset acquired;
  absl::InlinedVector<Release, 1> released;
  // These bear on the locks that were held at entry.
  bool ran_unknown_code = false;
  bool doubts_all = false;

  void AddRelease(const Release& release);
  // Takes on all that `other` may have done to the locks held at entry.
  bool MergeReleases(const LockEffect& other);
  bool Merge(const LockEffect& other);
  bool operator==(const LockEffect&) const = default;
};

}  // namespace racehive::analysis
