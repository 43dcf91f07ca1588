#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"

namespace racehive {

// Remembers answers from the database, failures included, for a short while. One caller loads an
// expired answer again, and the others use the old one meanwhile. Thread-safe.
template <typename Key, typename Value>
class ExpiringCache {
 public:
  using Answer = absl::StatusOr<std::shared_ptr<const Value>>;
  // `previous` may be null. No two loads of one entry overlap.
  using Loader = absl::FunctionRef<absl::StatusOr<Value>(const Value* previous)>;

  // Between these bounds, an answer lasts so long that loading takes a twentieth of the time.
  ExpiringCache(absl::Duration shortest, absl::Duration longest, size_t capacity)
      : shortest_(shortest), longest_(longest), capacity_(capacity) {}

  Answer Get(const Key& key, Loader load) {
    const std::shared_ptr<Entry> entry = Find(key);
    const absl::MutexLock lock(entry->mutex);
    const absl::Time start = absl::Now();
    const auto usable = [&] {
      entry->mutex.AssertReaderHeld();
      return !entry->loading || (entry->answer.ok() && start < entry->expires + longest_);
    };
    entry->mutex.Await(absl::Condition(&usable));
    const bool clock_went_back = start + longest_ + absl::Minutes(1) < entry->expires;
    if (entry->loading || (start < entry->expires && !clock_went_back)) return entry->answer;

    entry->loading = true;
    const std::shared_ptr<const Value> previous = entry->answer.value_or(nullptr);
    entry->mutex.unlock();
    absl::StatusOr<Value> value = load(previous.get());
    entry->mutex.lock();
    entry->loading = false;
    entry->answer =
        value.ok() ? Answer(std::make_shared<const Value>(*std::move(value))) : value.status();
    const absl::Time now = absl::Now();
    entry->expires = now + std::clamp(20 * (now - start), shortest_, longest_);
    return entry->answer;
  }

  void Clear() {
    const absl::MutexLock lock(mutex_);
    recent_.clear();
    older_.clear();
  }

 private:
  struct Entry {
    absl::Mutex mutex;
    Answer answer ABSL_GUARDED_BY(mutex);
    absl::Time expires ABSL_GUARDED_BY(mutex) = absl::InfinitePast();
    bool loading ABSL_GUARDED_BY(mutex) = false;
  };

  std::shared_ptr<Entry> Find(const Key& key) {
    const absl::MutexLock lock(mutex_);
    if (const auto found = recent_.find(key); found != recent_.end()) return found->second;
    auto kept = older_.extract(key);
    if (recent_.size() >= capacity_) older_ = std::exchange(recent_, {});
    return recent_[key] = kept ? std::move(kept.mapped()) : std::make_shared<Entry>();
  }

  const absl::Duration shortest_;
  const absl::Duration longest_;
  const size_t capacity_;
  absl::Mutex mutex_;
  absl::flat_hash_map<Key, std::shared_ptr<Entry>> recent_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<Key, std::shared_ptr<Entry>> older_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace racehive
