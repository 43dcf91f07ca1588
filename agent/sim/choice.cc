#include "agent/sim/choice.h"

#include <algorithm>
#include <span>
#include <utility>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/journal.h"
#include "agent/sim/outside.h"
#include "agent/sim/scheduler.h"
#include "agent/sim/signals.h"
#include "agent/sim/strategy.h"

namespace racehive::sim {
namespace {

// After this many steps every thread gets a new chance.
constexpr uint64_t kQuantum = 2048;
// Steps in which every thread that runs only goes round a loop.
constexpr uint64_t kLivelockSteps = 100'000;
// What a change of thread counts for, and the finding of a loop with no switch point: both are
// slow.
constexpr uint64_t kSwitchSteps = 10;
constexpr uint64_t kSpinSteps = 1000;
constexpr int64_t kLookMicros = 200;

constinit Strategy strategy;
int64_t slack;
// The last step of a thread that was not going round a loop.
uint64_t lively_step;
uint64_t futile_steps;
uint32_t last_looper;
uint64_t choices;
Thread* candidates[kMostThreads];

// What the live threads could do now.
struct Survey {
  // The first of `candidates`.
  uint32_t ready = 0;
  bool ready_are_stuck = true;
  bool sleepers_are_stuck = true;
  int64_t deadline = clock::NextTimer();
};

bool IsReady(const Thread& thread) {
  if (thread.pending.kind == Kind::kUnmodelled) return HasComeBack(thread);
  const Wait& wait = thread.wait;
  return wait.ready == nullptr || wait.deadline <= clock::Now() || HasSignals(thread) ||
         thread.queued_cancel || thread.interrupted.load() || wait.ready(wait.argument);
}

Survey SurveyThreads() {
  Survey survey;
  for (Thread* thread : LiveThreads()) {
    const bool stuck = thread->repetition.StuckSince(lively_step);
    if (IsReady(*thread)) {
      candidates[survey.ready++] = thread;
      survey.ready_are_stuck &= stuck;
    } else if (thread->wait.deadline != kNever) {
      survey.deadline = std::min(survey.deadline, thread->wait.deadline);
      survey.sleepers_are_stuck &= stuck;
    }
  }
  return survey;
}

void SkipTo(int64_t time) {
  slack = std::min(slack + (time - clock::Now()) / 4, journal::settings().slack_nanos);
  clock::AdvanceTo(time);
}

// Time passes as it does outside, since that is where the next event may come from.
void WaitInRealTime(int64_t deadline) {
  const int64_t start = runtime::NowMicros();
  runtime::SleepMicros(kLookMicros);
  const int64_t elapsed = (runtime::NowMicros() - start) * clock::kMicrosecond;
  SkipTo(std::min(deadline, clock::Now() + elapsed));
}

// Returns once some thread is ready, with the number of those.
uint32_t WaitForReady() {
  Survey survey = SurveyThreads();
  int64_t idle_since = 0;
  bool waited = false;
  while (survey.ready_are_stuck) {
    const bool endless =
        futile_steps >= kLivelockSteps && survey.sleepers_are_stuck && clock::NextTimer() == kNever;
    if (endless && !HasOutsiders()) EndRun(Ending::kLivelock);
    if (endless || AwaitsOutside(survey.deadline != kNever || survey.ready != 0)) {
      WaitInRealTime(survey.deadline);
      waited = true;
    } else if (survey.deadline != kNever) {
      SkipTo(survey.deadline);
    } else if (survey.ready == 0) {
      if (idle_since == 0) idle_since = runtime::NowMicros();
      if (runtime::NowMicros() - idle_since >= PatienceMicros()) {
        EndRun(IsAnyAway() ? Ending::kUnmodelled : Ending::kDeadlock);
      }
      runtime::SleepMicros(kLookMicros);
      waited = true;
    }
    survey = SurveyThreads();
    if (survey.ready != 0) break;
  }
  if (waited) journal::summary().outside |= kOutsideInput;
  return survey.ready;
}

// On a real machine, threads that could run may get no processor until these wake.
uint32_t AddSleepers(uint32_t ready) {
  uint32_t count = ready;
  for (Thread* thread : LiveThreads()) {
    const int64_t deadline = thread->wait.deadline;
    if (deadline > clock::Now() && deadline - clock::Now() <= slack &&
        deadline < clock::NextTimer() && std::count(candidates, candidates + ready, thread) == 0) {
      candidates[count++] = thread;
    }
  }
  return count;
}

// The order that scripts are relative to: run on, and otherwise take turns.
Thread& DefaultChoice(const Thread& current, bool gives_way, std::span<Thread* const> ready) {
  const uint32_t least = current.number + (gives_way ? 1 : 0);
  const auto next = std::ranges::lower_bound(ready, least, {}, &Thread::number);
  return next != ready.end() ? **next : *ready.front();
}

// Zero if the script has no switch here.
uint32_t ScriptedNumber(const Thread& current) {
  const std::span script(journal::settings().script,
                         std::min(journal::settings().script_length, kKeptSwitches));
  const Switch here = {.thread = current.number, .step = current.steps.load()};
  const auto found = std::lower_bound(script.begin(), script.end(), here);
  return found != script.end() && !(here < *found) ? found->next : 0;
}

}  // namespace

void StartChoosing() {
  strategy = Strategy(journal::settings().seed);
  slack = journal::settings().slack_nanos;
  lively_step = futile_steps = choices = 0;
}

void NoteThread(Thread& thread) { strategy.Spawned(thread); }

void NoteStep(Thread& thread) {
  if (thread.repetition.looping()) {
    const bool switched = std::exchange(last_looper, thread.number) != thread.number;
    futile_steps += thread.pending.kind == Kind::kSpin ? kSpinSteps : switched ? kSwitchSteps : 1;
  } else {
    lively_step = journal::summary().steps - 1;
    futile_steps = 0;
  }
  if (!journal::IsScripted()) strategy.Runs(thread, LiveThreads());
}

Thread& ChooseNext(Thread& current, bool blocked) {
  const bool scripted = journal::IsScripted();
  const Kind kind = current.pending.kind;
  const bool waits =
      kind == Kind::kYield || kind == Kind::kSpin || current.repetition.ShouldGiveWay();
  const bool quantum_over = ++choices % kQuantum == 0;
  const uint32_t wanted = scripted ? ScriptedNumber(current) : 0;
  bool reconsider = blocked || waits || quantum_over || wanted != 0;
  if (!scripted) {
    reconsider |= strategy.Arrived(current, LiveThreads());
    if (quantum_over) strategy.Shuffle(LiveThreads());
    if (waits) strategy.GiveWay(current);
  }
  if (!reconsider || (current.stream_locks != 0 && !blocked && !waits)) return current;

  const uint32_t ready = WaitForReady();
  const std::span choosable(candidates,
                            scripted || strategy.Overtakes() ? AddSleepers(ready) : ready);
  Thread* const usual = &DefaultChoice(current, waits || quantum_over, choosable.first(ready));
  Thread* chosen = usual;
  if (!scripted) {
    chosen = &strategy.Choose(choosable);
  } else if (const auto found = std::ranges::find(choosable, wanted, &Thread::number);
             found != choosable.end()) {
    chosen = *found;
  }
  if (chosen != usual) journal::AddSwitch({current.number, chosen->number, current.steps.load()});
  if (std::count(candidates, candidates + ready, chosen) == 0) {
    slack -= chosen->wait.deadline - clock::Now();
    clock::AdvanceTo(chosen->wait.deadline);
  }
  return *chosen;
}

}  // namespace racehive::sim
