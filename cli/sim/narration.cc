#include "cli/sim/narration.h"

#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"

namespace racehive::sim {
namespace {

constexpr size_t kListedDetails = 24;

std::string SystemCallName(uint64_t number) {
#define RH_NAME(name) \
  {                   \
    SYS_##name, #name \
  }
  static const std::map<uint64_t, const char*> kNames = {RH_NAME(read),
                                                         RH_NAME(write),
                                                         RH_NAME(readv),
                                                         RH_NAME(writev),
                                                         RH_NAME(open),
                                                         RH_NAME(openat),
                                                         RH_NAME(poll),
                                                         RH_NAME(ppoll),
                                                         RH_NAME(select),
                                                         RH_NAME(pselect6),
                                                         RH_NAME(epoll_wait),
                                                         RH_NAME(epoll_pwait),
                                                         RH_NAME(ioctl),
                                                         RH_NAME(fcntl),
                                                         RH_NAME(flock),
                                                         RH_NAME(futex),
                                                         RH_NAME(pause),
                                                         RH_NAME(nanosleep),
                                                         RH_NAME(wait4),
                                                         RH_NAME(clock_nanosleep),
                                                         RH_NAME(waitid),
                                                         RH_NAME(connect),
                                                         RH_NAME(accept),
                                                         RH_NAME(accept4),
                                                         RH_NAME(sendto),
                                                         RH_NAME(sendmsg),
                                                         RH_NAME(sendmmsg),
                                                         RH_NAME(sendfile),
                                                         RH_NAME(recvfrom),
                                                         RH_NAME(recvmsg),
                                                         RH_NAME(recvmmsg),
                                                         RH_NAME(splice),
                                                         RH_NAME(semop),
                                                         RH_NAME(semtimedop),
                                                         RH_NAME(msgsnd),
                                                         RH_NAME(msgrcv),
                                                         RH_NAME(tee),
                                                         RH_NAME(mq_timedsend),
                                                         RH_NAME(mq_timedreceive),
                                                         RH_NAME(io_getevents),
                                                         RH_NAME(close),
                                                         RH_NAME(rt_sigsuspend),
                                                         RH_NAME(rt_sigtimedwait),
                                                         {426, "io_uring_enter"}};
#undef RH_NAME
  const auto found = kNames.find(number);
  return found != kNames.end() ? found->second : absl::StrCat("system call ", number);
}

std::string Length(uint64_t nanos) {
  return absl::FormatDuration(absl::Nanoseconds(static_cast<int64_t>(nanos)));
}

std::string ValueOf(const Event& event) {
  if (!event.has_value || event.size == 0 || event.size > sizeof(event.value)) return "";
  const int unused_bits = 64 - 8 * static_cast<int>(event.size);
  const int64_t value = static_cast<int64_t>(event.value << unused_bits) >> unused_bits;
  const bool small = value > INT32_MIN && value < INT32_MAX;
  return small ? absl::StrCat(" = ", value) : absl::StrCat(" = 0x", absl::Hex(event.value));
}

std::string DescribeFault(const Event& event) {
  if (event.object == kClockJump) return "fault: the clock jumps by " + Length(event.value);
  if (event.object == kShortTransfer)
    return absl::StrCat("fault: at most ", event.value, " bytes move");
  return absl::StrCat("fault: ", strerror(static_cast<int>(event.value)));
}

struct Wording {
  const char* category;
  const char* verb;
  // The first letter of the names of its objects.
  const char* prefix = "";
};

Wording WordingOf(Kind kind) {
  using enum Kind;
  switch (kind) {
    case kRead:
      return {"read", "read", "v"};
    case kWrite:
      return {"write", "write", "v"};
    case kAtomicRead:
      return {"read", "load", "v"};
    case kAtomicWrite:
      return {"write", "update", "v"};
    case kFree:
      return {"write", "free", "v"};
    case kLock:
      return {"lock", "lock", "L"};
    case kLockShared:
      return {"lock", "read-lock", "L"};
    case kUnlock:
      return {"unlock", "unlock", "L"};
    case kWait:
      return {"sync", "wake from condition", "C"};
    case kSignal:
      return {"sync", "notify condition", "C"};
    case kSemaphoreWait:
      return {"sync", "take semaphore", "S"};
    case kSemaphorePost:
      return {"sync", "post semaphore", "S"};
    case kBarrier:
      return {"sync", "pass barrier", "B"};
    case kOnce:
      return {"sync", "enter once", "O"};
    case kFutexWait:
      return {"sync", "pass futex", "F"};
    case kFutexWake:
      return {"sync", "wake futex", "F"};
    case kSpawn:
      return {"thread", "start thread"};
    case kJoin:
      return {"thread", "join thread"};
    case kStart:
      return {"thread", "begin"};
    case kEnd:
      return {"thread", "end"};
    case kExit:
      return {"thread", "exit with status"};
    case kSleep:
      return {"time", "sleep for"};
    case kYield:
      return {"thread", "yield"};
    case kSpin:
      return {"thread", "spin"};
    case kClock:
      return {"time", "use the clock"};
    case kReceive:
      return {"io", "read descriptor"};
    case kSend:
      return {"io", "write descriptor"};
    case kPoll:
      return {"io", "poll"};
    case kChildWait:
      return {"io", "reap a child"};
    case kSignalWait:
      return {"sync", "take a signal"};
    case kKill:
      return {"sync", "signal or cancel a thread"};
    case kUnmodelled:
      return {"io", "return from"};
    case kFault:
      return {"fault", ""};
    case kCrash:
      return {"failure", "die of a signal:"};
  }
  return {"sync", "?"};
}

// Follows the events in order, and names objects as they first appear.
class Narrator {
 public:
  explicit Narrator(const Locator& locate) : locate_(locate) {}

  Row Tell(const Event& event) {
    const Wording wording = WordingOf(event.kind);
    Row row = {.thread = event.thread, .nanos = event.nanos, .category = wording.category};
    row.object = ObjectOf(event, wording);
    row.text =
        absl::StrCat(wording.verb, row.object.empty() ? "" : " ", row.object, ValueOf(event));
    if (event.kind == Kind::kFault) row.text = DescribeFault(event);
    if (event.result == Result::kBlocked) {
      row.category = "blocked";
      row.text = event.kind == Kind::kUnmodelled
                     ? "blocks in " + row.object + ", which has no model"
                 : event.kind == Kind::kSleep ? "sleeps for " + row.object
                                              : "waits to " + row.text;
    } else if (event.result == Result::kPending) {
      row.category = "blocked";
      row.text = "is about to " + row.text;
    } else if (event.kind == Kind::kSleep) {
      row.text = "wake";
    } else if (event.result != Result::kDone && event.kind != Kind::kFault) {
      row.category = "blocked";
      row.text += event.result == Result::kFailed     ? ": fails"
                  : event.result == Result::kTimedOut ? ": times out"
                                                      : ": interrupted";
    } else if (event.kind == Kind::kReceive || event.kind == Kind::kSend) {
      if (event.value != 0) absl::StrAppend(&row.text, ": ", event.value, " bytes");
    }
    locate_(event, row);
    return row;
  }

 private:
  std::string ObjectOf(const Event& event, const Wording& wording) {
    using enum Kind;
    if (HasAddress(event.kind)) {
      auto& names = names_[wording.prefix];
      return absl::StrCat(wording.prefix,
                          names.try_emplace(event.object, names.size() + 1).first->second);
    }
    if (event.kind == kJoin && event.object == 0) return "(ended)";
    if (event.kind == kSpawn || event.kind == kJoin || event.kind == kReceive ||
        event.kind == kSend) {
      return absl::StrCat(event.object);
    }
    if (event.kind == kExit) return absl::StrCat(event.value);
    if (event.kind == kSleep) return Length(event.value);
    if (event.kind == kCrash) return strsignal(static_cast<int>(event.object));
    return event.kind == kUnmodelled ? SystemCallName(event.object) : "";
  }

  const Locator& locate_;
  std::map<std::string, std::map<uint64_t, size_t>> names_;
};

std::string At(const Row& row) {
  if (row.place.empty()) return "";
  return absl::StrCat(" at ", row.place, row.function.empty() ? "" : " in ", row.function);
}

// Where each thread stood at the end, and who held each lock.
struct FinalState {
  explicit FinalState(const Run& run) {
    for (const Event& event : run.events) {
      if (event.kind == Kind::kFault) faults.push_back(&event);
      if (event.kind == Kind::kCrash || event.kind == Kind::kFault) continue;
      last[event.thread] = &event;
      if (event.kind == Kind::kEnd) last.erase(event.thread);
      if (event.result != Result::kDone) continue;
      std::vector<const Event*>& holding = holders[event.object];
      if (event.kind == Kind::kLock || event.kind == Kind::kLockShared) holding.push_back(&event);
      if (event.kind == Kind::kUnlock && !holding.empty()) {
        const auto own =
            std::ranges::find(holding.rbegin(), holding.rend(), event.thread, &Event::thread);
        holding.erase(own != holding.rend() ? own.base() - 1 : holding.begin());
      }
    }
  }

  // The taking of the lock for which the event waits, if it is known.
  const Event* TakingOf(const Event& event) const {
    const bool locks = event.kind == Kind::kLock || event.kind == Kind::kLockShared;
    const auto found = holders.find(event.object);
    if (!locks || found == holders.end() || found->second.empty()) return nullptr;
    const auto other = std::ranges::find_if(
        found->second, [&](const Event* taking) { return taking->thread != event.thread; });
    return other != found->second.end() ? *other : found->second.front();
  }

  // Zero if the thread waits for no one thread.
  uint32_t BlockerOf(uint32_t thread) const {
    const auto found = last.find(thread);
    if (found == last.end() || found->second->result != Result::kBlocked) return 0;
    const Event* taking = TakingOf(*found->second);
    if (taking != nullptr) return taking->thread;
    return found->second->kind != Kind::kSleep ? found->second->value : 0;
  }

  std::vector<uint32_t> FindCycle() const {
    for (const auto& [start, event] : last) {
      std::vector<uint32_t> path = {start};
      while (path.size() <= last.size() && path.back() != 0) {
        path.push_back(BlockerOf(path.back()));
        if (path.back() == start) return path;
      }
    }
    return {};
  }

  std::map<uint32_t, const Event*> last;
  std::map<uint64_t, std::vector<const Event*>> holders;
  std::vector<const Event*> faults;
};

std::string Headline(const Run& run, const std::vector<uint32_t>& cycle) {
  switch (run.summary.ending) {
    case Ending::kDeadlock:
      if (cycle.empty()) return "deadlock: every thread waits, and nothing can wake one";
      return absl::StrCat("deadlock, in the cycle thread ", absl::StrJoin(cycle, " -> thread "));
    case Ending::kLivelock:
      return "livelock: the threads that run only repeat themselves";
    case Ending::kUnmodelled:
      return "no thread can go on but one that is blocked in a call that has no model";
    case Ending::kTooManyThreads:
      return absl::StrCat("more than ", kMostThreads, " threads ran at once");
    case Ending::kNone:
      break;
  }
  if (run.timed_out) return "it did not end within the --timeout";
  if (WIFEXITED(run.wait_status))
    return absl::StrCat("exited with status ", WEXITSTATUS(run.wait_status));
  return absl::StrCat("died of a signal: ", strsignal(WTERMSIG(run.wait_status)));
}

// Those at which an access begins that overlaps one by another thread.
std::set<uint64_t> SharedAddresses(const std::vector<Event>& events) {
  struct Span {
    uint64_t end = 0;
    // Zero for several.
    uint32_t thread = 0;
  };
  std::map<uint64_t, Span> spans;
  for (const Event& event : events) {
    if (!IsAccess(event.kind)) continue;
    Span& span = spans.try_emplace(event.object, Span{.thread = event.thread}).first->second;
    span.end = std::max(span.end, event.object + (event.size == UINT32_MAX ? 1 : event.size));
    if (span.thread != event.thread) span.thread = 0;
  }
  std::set<uint64_t> shared;
  for (auto span = spans.begin(); span != spans.end(); ++span) {
    if (span->second.thread == 0) shared.insert(span->first);
    for (auto next = std::next(span); next != spans.end() && next->first < span->second.end;
         ++next) {
      if (next->second.thread != span->second.thread) shared.insert({span->first, next->first});
    }
  }
  return shared;
}

void AddOutput(const Run& run, uint32_t thread, uint64_t from, uint64_t to,
               std::vector<Row>& rows) {
  from = std::max(from, run.output_start) - run.output_start;
  to = std::min<uint64_t>(std::max(to, run.output_start) - run.output_start, run.output.size());
  if (from >= to) return;
  for (const std::string_view line : absl::StrSplit(
           std::string_view(run.output).substr(from, to - from), '\n', absl::SkipEmpty())) {
    rows.push_back({.thread = thread,
                    .nanos = rows.empty() ? 0 : rows.back().nanos,
                    .category = "output",
                    .text = absl::StrCat("> ", line)});
  }
}

std::string UnmodelledCalls(const Summary& summary) {
  std::vector<std::string> names;
  for (uint64_t number = 0; number < 64 * std::size(summary.unmodelled); ++number) {
    if ((summary.unmodelled[number / 64] >> number % 64 & 1) != 0)
      names.push_back(SystemCallName(number));
  }
  return absl::StrJoin(names, ", ");
}

}  // namespace

std::vector<Row> Narrate(const Run& run, const Locator& locate) {
  Narrator narrator(locate);
  std::vector<Row> rows;
  const bool whole = run.summary.event_count == run.events.size();
  uint64_t printed = whole || run.events.empty() ? 0 : run.events.front().output_bytes;
  uint32_t running = 1;
  const std::set<uint64_t> shared = SharedAddresses(run.events);
  for (const Event& event : run.events) {
    AddOutput(run, running, printed, event.output_bytes, rows);
    printed = std::max(printed, event.output_bytes);
    if (event.result < Result::kBlocked) running = event.thread;
    // Memory that only one thread touches tells nothing about the order.
    if (!IsAccess(event.kind) || event.result != Result::kDone || shared.contains(event.object)) {
      rows.push_back(narrator.Tell(event));
    }
  }
  AddOutput(run, running, printed, UINT64_MAX, rows);
  MarkStaleReads(rows);
  return rows;
}

std::string DescribeOutcome(const Run& run, const Locator& locate) {
  const FinalState state(run);
  Narrator narrator(locate);
  const std::vector<uint32_t> cycle = state.FindCycle();
  std::vector<std::string> details;
  if (const Event* crash = run.crash()) {
    details.push_back(absl::StrCat("in thread ", crash->thread, At(narrator.Tell(*crash))));
  }
  if (run.timed_out || run.summary.ending != Ending::kNone) {
    std::vector<std::pair<uint32_t, const Event*>> threads(state.last.begin(), state.last.end());
    std::ranges::stable_partition(
        threads, [&](const auto& entry) { return std::ranges::contains(cycle, entry.first); });
    for (const auto& [thread, event] : threads) {
      const Row row = narrator.Tell(*event);
      const bool blocked = event->result == Result::kBlocked;
      details.push_back(
          absl::StrCat("thread ", thread,
                       event->result >= Result::kBlocked ? " " : " is past: ", row.text, At(row)));
      if (const Event* taking = blocked ? state.TakingOf(*event) : nullptr) {
        absl::StrAppend(&details.back(), "; thread ", taking->thread, " took it",
                        At(narrator.Tell(*taking)));
      }
    }
  }
  // The last are the likeliest cause.
  for (auto fault = state.faults.rbegin(); fault != state.faults.rend(); ++fault) {
    const Row row = narrator.Tell(**fault);
    details.push_back(absl::StrCat("thread ", row.thread, " met a ", row.text, At(row)));
  }
  if (details.size() > kListedDetails) {
    const size_t more = details.size() - kListedDetails;
    details.resize(kListedDetails);
    details.push_back(absl::StrCat("and ", more, " more"));
  }
  details.insert(details.begin(), Headline(run, cycle));
  return absl::StrJoin(details, "\n  ");
}

std::string OutsideCauses(const Summary& summary) {
  std::vector<std::string> causes;
  if ((summary.outside & kOutsideInput) != 0) causes.emplace_back("waited for input from outside");
  if ((summary.outside & kUnmodelledCall) != 0) {
    causes.push_back(
        absl::StrCat("blocked in a call that has no model (", UnmodelledCalls(summary), ")"));
  }
  if ((summary.outside & kLongComputation) != 0) {
    causes.emplace_back("had a thread switched out after a second with no switch point");
  }
  return absl::StrJoin(causes, ", and ");
}

}  // namespace racehive::sim
