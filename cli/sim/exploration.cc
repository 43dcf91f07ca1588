#include "cli/sim/exploration.h"

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "base/status_macros.h"
#include "cli/sim/guide.h"

namespace racehive::sim {
namespace {

// Runs that may wait, finished, for a slow one before them.
constexpr uint32_t kLead = 64;

// Run N is planned from runs 1 to N/2, so ever more can be under way without timing deciding what
// each one knows.
class Exploration {
 public:
  Exploration(const Conditions& conditions, const CandidateList& list, uint32_t seeds,
              const RunObserver& observe)
      : conditions_(conditions),
        list_(list),
        observe_(observe),
        last_(seeds),
        alone_(conditions.real_files) {
    planned_.push_back(guide_.SeedFor(1));
  }

  void Work() {
    std::unique_ptr<Runner> runner;
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return started_ >= last_ || MayStart(); });
      if (started_ >= last_) return;
      const uint32_t number = ++started_;
      const uint64_t seed = planned_.front();
      planned_.pop_front();
      lock.unlock();
      absl::StatusOr<Finished> finished = RunSeed(runner, number, seed);
      lock.lock();
      if (!finished.ok() || finished->run.failed()) last_ = std::min(last_.load(), number);
      finished_.emplace(number, std::move(finished));
      TakeFinished();
      changed_.notify_all();
    }
  }

  absl::StatusOr<std::optional<Run>> TakeResult() { return std::move(result_); }

 private:
  struct Finished {
    Run run;
    std::vector<Evidence> evidence;
    std::vector<SeenModule> modules;
  };

  bool MayStart() const { return !planned_.empty() && started_ < taken_ + (alone_ ? 1 : kLead); }

  absl::StatusOr<Finished> RunSeed(std::unique_ptr<Runner>& runner, uint32_t number,
                                   uint64_t seed) {
    if (runner == nullptr) {
      RH_ASSIGN_OR_RETURN(runner, Runner::Create(conditions_, list_));
    }
    RH_ASSIGN_OR_RETURN(Run run,
                        runner->Execute({.seed = seed, .abandon = [&] { return number > last_; }}));
    return Finished{std::move(run), runner->TakeEvidence(), runner->modules()};
  }

  // Returns whether to go on.
  absl::StatusOr<bool> Take(absl::StatusOr<Finished> finished) {
    RH_RETURN_IF_ERROR(finished.status());
    Run& run = finished->run;
    if (run.abandoned) return false;
    RH_RETURN_IF_ERROR(observe_(run, std::move(finished->evidence), finished->modules));
    if (run.failed()) {
      result_ = std::move(run);
      return false;
    }
    alone_ |= run.summary.fixed_address;
    if (2 * taken_ <= last_) {
      guide_.Learn(run.events, run.summary.steps);
      planned_.push_back(guide_.SeedFor(2 * taken_));
      planned_.push_back(guide_.SeedFor(2 * taken_ + 1));
    }
    return Interruption() == 0;
  }

  void TakeFinished() {
    while (taken_ < last_ && finished_.contains(taken_ + 1)) {
      const absl::StatusOr<bool> goes_on = Take(std::move(finished_.extract(++taken_).mapped()));
      if (!goes_on.ok()) result_ = goes_on.status();
      if (!goes_on.value_or(false)) last_ = taken_;
    }
  }

  const Conditions& conditions_;
  const CandidateList& list_;
  const RunObserver& observe_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // Later runs are of no use.
  std::atomic<uint32_t> last_;
  uint32_t started_ = 0;
  uint32_t taken_ = 0;
  // Runs side by side would disturb each other.
  bool alone_;
  Guide guide_;
  std::deque<uint64_t> planned_;
  std::map<uint32_t, absl::StatusOr<Finished>> finished_;
  absl::StatusOr<std::optional<Run>> result_ = std::nullopt;
};

}  // namespace

absl::StatusOr<std::optional<Run>> Explore(const Conditions& conditions, const CandidateList& list,
                                           uint32_t seeds, uint32_t jobs,
                                           const RunObserver& observe) {
  Exploration exploration(conditions, list, seeds, observe);
  std::vector<std::thread> workers;
  workers.reserve(std::min(jobs, seeds));
  for (uint32_t job = 0; job < std::min(jobs, seeds); ++job) {
    workers.emplace_back(&Exploration::Work, &exploration);
  }
  for (std::thread& worker : workers) worker.join();
  return exploration.TakeResult();
}

}  // namespace racehive::sim
