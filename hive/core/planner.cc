#include "hive/core/planner.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/fingerprint.h"
#include "hive/core/experiments.h"

namespace racehive {
namespace {

constexpr uint32_t kGentleMicros = 20'000;
constexpr uint32_t kFullMicros = 200'000;
// A gentle tester's pause that is longer loses worth in proportion.
constexpr float kCheapMicros = 5'000;
// Agents who ask at once share this many assignments' worth of the best experiments.
constexpr size_t kTurnsOfExperiments = 8;

// A busy machine stretches gaps. So forced orders share at least this much time, since a site that
// is reached once has no second try.
constexpr uint32_t kMicrosForForcing = 160'000;

constexpr uint32_t kMicrosForRepeats = 128'000;

// An experiment is a long shot beside one that is worth this many times more.
constexpr float kLongShot = 6;
// A gentle tester can afford few pauses, and they are taken in the order in which they come up.
constexpr float kGentleLongShot = 3;
constexpr size_t kLongShotPauses = 2;
// A burst of a gentle tester's budget pays for watching many candidates or for steering some, but
// not for both. While there is a reason to steer, only one plan in this many is a survey.
constexpr uint64_t kSurveyEvery = 4;
constexpr int kTasksWhileSteering = 16;
// One plan in this many ignores what its agent has reached, in case the agent now reaches more.
constexpr uint64_t kExploreEvery = 4;

// How often a candidate appears in the rota.
int Turns(const Candidate& candidate, Verdict verdict) {
  const int for_rank = candidate.score() >= 0.5 ? 2 : 1;
  switch (verdict) {
    case LIKELY_FALSE_POSITIVE:
      return 1;
    case TRUE_RACE:
    case VIOLATED:
      return 2;
    default:
      return 4 * for_rank;
  }
}

// A gentle tester's pauses are short and few, so they go to new candidates that are within reach.
Experiment ForGentleTester(Experiment experiment, Verdict verdict, uint64_t attempts) {
  // A candidate with hundreds of pairs always has one that is untried, and must not starve the
  // rest.
  experiment.value *=
      (0.5F + experiment.candidate->score()) / std::sqrt(1 + static_cast<float>(attempts));
  experiment.value *= kCheapMicros / std::clamp<float>(experiment.pause.first_micros(),
                                                       kCheapMicros, kGentleMicros);
  if (experiment.gap_micros > kGentleMicros) experiment.value /= 2;
  if (verdict == TRUE_RACE) experiment.value /= 4;
  experiment.pause.clear_repeats();
  // Unless nothing ordered the pair, one pause says enough.
  if (!experiment.suspected) experiment.pause.set_max_micros(experiment.pause.first_micros());
  return experiment;
}

void FitRepeats(uint32_t longest_micros, Pause& pause) {
  if (pause.repeats() == 0) return;
  pause.set_repeats(
      std::min(4 * kMicrosForRepeats / std::max(pause.first_micros(), 1U), pause.repeats()));
  pause.set_max_micros(longest_micros);
}

// About what a pause costs if nobody comes.
uint64_t MicrosOf(const Pause& pause) {
  const uint64_t first = pause.first_micros();
  return std::min<uint64_t>(3 * first, 2 * pause.max_micros() - first) +
         pause.repeats() * first / 4;
}

// Best first.
using Shortlist = absl::Span<const Experiment* const>;

// Experiments of one kind, to be shared among agents. Movable only, since it points into itself.
class Ranking {
 public:
  Ranking() = default;
  explicit Ranking(std::vector<Experiment> experiments) : experiments_(std::move(experiments)) {
    std::ranges::stable_sort(experiments_, std::greater(), &Experiment::value);
    for (const Experiment& experiment : experiments_) {
      all_.push_back(&experiment);
      auto& own = by_candidate_[experiment.candidate->id()];
      if (own.size() < kMostPerCandidate) own.push_back(&experiment);
    }
  }
  Ranking(Ranking&&) = default;
  Ranking& operator=(Ranking&&) = default;

  // Those on the `reached` candidates, kept in `storage`; with none, all.
  Shortlist Among(absl::Span<const uint64_t> reached,
                  std::vector<const Experiment*>& storage) const {
    if (reached.empty()) return all_;
    for (const uint64_t candidate : reached) {
      const auto found = by_candidate_.find(candidate);
      if (found != by_candidate_.end()) {
        storage.insert(storage.end(), found->second.begin(), found->second.end());
      }
    }
    std::ranges::sort(storage);
    return storage;
  }

 private:
  // Bounds the work of one plan. Those that are tried lose value, and so make room for the rest.
  static constexpr size_t kMostPerCandidate = 16;

  std::vector<Experiment> experiments_;
  std::vector<const Experiment*> all_;
  absl::flat_hash_map<uint64_t, std::vector<const Experiment*>> by_candidate_;
};

bool Promising(Shortlist experiments) {
  return !experiments.empty() && experiments.front()->value >= kPromising;
}

class AssignmentBuilder {
 public:
  AssignmentBuilder(uint64_t build_id, const PlanRequest& request)
      : request_(request), max_tasks_(request.max_tasks) {
    assignment_.set_build_id(build_id);
    assignment_.set_seed(request.seed);
    // One at a time keeps pauses from cancelling out. Several reach races that need two threads
    // held, and sites that are only passed while another pause is on.
    assignment_.set_concurrent_pauses(Mix(request.seed) % 3 == 0 ? 3 : 1);
  }

  bool full() const { return assignment_.tasks_size() >= max_tasks_; }
  bool half_full() const { return assignment_.tasks_size() >= max_tasks_ / 2; }
  void LimitTasks(int most) { max_tasks_ = std::min(max_tasks_, most); }

  Task& Add(const Candidate& candidate) {
    Task*& task = tasks_[candidate.id()];
    if (task == nullptr) {
      task = assignment_.add_tasks();
      task->set_candidate(candidate.id());
      *task->mutable_sites() = candidate.sites();
      task->set_detect(true);
    }
    return *task;
  }

  void Steer(Shortlist experiments, size_t most) {
    if (experiments.empty() || most == 0) return;
    uint32_t limit = request_.steering == STEERING_FULL ? kFullMicros : kGentleMicros;
    if (request_.max_pause_micros != 0) limit = request_.max_pause_micros;
    const size_t shared = std::min(experiments.size(), most * kTurnsOfExperiments);
    const size_t start = shared <= most ? 0 : request_.turn * most % shared;
    const bool gentle = request_.steering == STEERING_GENTLE;
    const float worthwhile = request_.seed % 4 == 0 ? 0
                                                    : experiments.front()->value /
                                                          (gentle ? kGentleLongShot : kLongShot);
    // A site has one pause at a time, and takes part in one forced order.
    absl::flat_hash_set<uint64_t> taken;
    size_t pauses = 0;
    uint64_t suspects_micros = 0;
    uint64_t others_micros = 0;
    const bool has_suspect = std::ranges::any_of(experiments.first(shared), &Experiment::suspected);
    for (size_t i = 0; i < shared && pauses < most && !full(); ++i) {
      const Experiment& experiment = *experiments[(start + i) % shared];
      // Long shots would upset the timing that better pauses rely on.
      if (experiment.value < worthwhile) continue;
      // One proof of a candidate is worth more than two.
      if (gentle && tasks_.contains(experiment.candidate->id())) continue;
      if (experiment.optional && pauses != 0 && Combine(request_.seed, i) % 3 == 0) continue;
      const bool forces = experiment.pause.order() != ORDER_NATURAL;
      if (forces && taken.contains(experiment.pause.partner())) continue;
      if (!taken.insert(experiment.pause.site()).second) continue;
      if (forces) taken.insert(experiment.pause.partner());
      Pause pause = experiment.pause;
      if (forces) {
        const auto share = static_cast<uint32_t>(kMicrosForForcing / std::min(most, shared));
        pause.set_first_micros(std::clamp(share, pause.first_micros(), pause.max_micros()));
      }
      pause.set_first_micros(std::min(pause.first_micros(), limit));
      pause.set_max_micros(std::min(pause.max_micros(), limit));
      if (forces) assignment_.set_concurrent_pauses(1);
      FitRepeats(limit, pause);
      // Pauses are paid for as they come up, so the worst would take time from the best.
      uint64_t& spent = experiment.suspected ? suspects_micros : others_micros;
      const uint64_t allowed = has_suspect
                                   ? request_.pause_micros / 3 * (experiment.suspected ? 2 : 1)
                                   : request_.pause_micros;
      if (spent != 0 && spent + MicrosOf(pause) > allowed) continue;
      spent += MicrosOf(pause);
      ++pauses;
      *Add(*experiment.candidate).add_pauses() = std::move(pause);
    }
  }

  Assignment Take() && { return std::move(assignment_); }

 private:
  const PlanRequest& request_;
  int max_tasks_;
  Assignment assignment_;
  absl::flat_hash_map<uint64_t, Task*> tasks_;
};

}  // namespace

struct Planner::Agenda {
  const CandidateList& list;
  // Each candidate as often as it deserves, and first those that have had the least of that.
  std::vector<const Candidate*> rota;
  // Those that have been reached, and need more trials for a verdict.
  absl::flat_hash_map<uint64_t, const Candidate*> undecided;
  Ranking discoveries;
  Ranking harm_trials;
  Ranking confirmations;
  // Without the candidates whose steering has been followed by a crash or a hang.
  Ranking gentle;
  uint64_t executions = 0;
};

Planner::Planner(const BuildIndex& build, const BuildTally& tally, const VerdictRules& rules) {
  auto agenda = std::make_unique<Agenda>(build.list());
  agenda->executions = tally.executions().executions();
  std::vector<std::pair<double, const Candidate*>> queue;
  Experiments full;
  std::vector<Experiment> gentle;
  for (const Candidate& candidate : build.list().candidates()) {
    const auto found = tally.candidates().find(candidate.id());
    const CandidateTally& seen =
        found == tally.candidates().end() ? CandidateTally::default_instance() : found->second;
    const Verdict verdict = JudgeCandidate(candidate, seen, rules);
    const int turns = Turns(candidate, verdict);
    const double chance = std::ldexp(Combine(candidate.id(), agenda->executions) >> 32, -32);
    for (int turn = 0; turn < turns; ++turn) {
      queue.emplace_back((static_cast<double>(seen.trials() + turn) + chance) / turns, &candidate);
    }
    if (verdict == TESTING || verdict == SUSPECTED || verdict == SPIN_FLAG) {
      agenda->undecided[candidate.id()] = &candidate;
    }
    // No schedule changes who owns an object.
    if (candidate.confined()) continue;
    const size_t known = full.discoveries.size();
    AddExperiments(build, candidate, seen, tally.executions(), full);
    if (seen.failures_after_steering() != 0) continue;
    uint64_t attempts = 0;
    for (const PairTally& pair : seen.pairs()) attempts += pair.steered();
    for (const Experiment& discovery : absl::MakeSpan(full.discoveries).subspan(known)) {
      gentle.push_back(ForGentleTester(discovery, verdict, attempts));
    }
  }
  std::ranges::sort(queue);
  for (const auto& [place, candidate] : queue) agenda->rota.push_back(candidate);
  agenda->gentle = Ranking(std::move(gentle));
  agenda->discoveries = Ranking(std::move(full.discoveries));
  agenda->harm_trials = Ranking(std::move(full.harm_trials));
  agenda->confirmations = Ranking(std::move(full.confirmations));
  agenda_ = std::move(agenda);
}

Planner::~Planner() = default;

Assignment Planner::Plan(const PlanRequest& request) const {
  AssignmentBuilder builder(agenda_->list.build_id(), request);
  const size_t most = std::max(request.max_steered, 0);
  // A pause in code that the agent never runs teaches nothing, and still counts as an attempt.
  const bool explores = Combine(request.seed, kExploreEvery) % kExploreEvery == 0;
  const absl::Span<const uint64_t> reached =
      request.reached.first(explores ? 0 : request.reached.size());
  std::vector<const Experiment*> storage[3];
  if (request.steering == STEERING_GENTLE) {
    const Shortlist discoveries = agenda_->gentle.Among(reached, storage[0]);
    const bool is_short = std::ssize(agenda_->list.candidates()) <= kTasksWhileSteering;
    // Many races show at first sight, so every candidate gets a look before any is steered.
    const bool surveys =
        Mix(~request.seed) % kSurveyEvery == 0 ||
        std::cmp_less(agenda_->executions * static_cast<uint64_t>(request.max_tasks),
                      agenda_->list.candidates_size());
    if (Promising(discoveries) && (is_short || !surveys)) {
      // With no budget, one machine does both at once.
      if (request.budgeted) builder.LimitTasks(kTasksWhileSteering);
      builder.Steer(discoveries, most);
    } else {
      builder.Steer(discoveries, std::min(most, kLongShotPauses));
    }
  }
  if (request.steering == STEERING_FULL) {
    const Shortlist discoveries = agenda_->discoveries.Among(reached, storage[0]);
    const Shortlist harm_trials = agenda_->harm_trials.Among(reached, storage[1]);
    const Shortlist confirmations = agenda_->confirmations.Among(reached, storage[2]);
    // An execution tries harm or looks for races, so that a crash has few possible causes.
    const uint64_t step = agenda_->executions + request.turn;
    const bool discover = Promising(discoveries) ? step % 2 == 0 : step % 4 == 2;
    if (Promising(confirmations) || (!confirmations.empty() && step % 4 == 3)) {
      builder.Steer(confirmations, std::min<size_t>(most, 1));
    } else if (harm_trials.empty() || (discover && !discoveries.empty())) {
      builder.Steer(discoveries, most);
    } else {
      const bool alone = harm_trials.front()->value >= kLikelyHarm;
      builder.Steer(harm_trials, alone ? std::min<size_t>(most, 1) : most);
    }
  }
  for (size_t i = 0; i < reached.size() && !builder.half_full(); ++i) {
    const auto found =
        agenda_->undecided.find(reached[(request.seed % reached.size() + i) % reached.size()]);
    if (found != agenda_->undecided.end()) builder.Add(*found->second);
  }
  const std::vector<const Candidate*>& rota = agenda_->rota;
  const uint64_t start = request.turn * request.max_tasks;
  for (size_t i = 0; i < rota.size() && !builder.full(); ++i) {
    builder.Add(*rota[(start + i) % rota.size()]);
  }
  return std::move(builder).Take();
}

}  // namespace racehive
