#include "agent/session.h"

#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/container/btree_map.h"
#include "absl/strings/str_cat.h"
#include "agent/admission.h"
#include "agent/control_owner.h"
#include "agent/plan_writer.h"
#include "agent/process_status.h"
#include "agent/trial_log.h"
#include "base/status_macros.h"

namespace racehive {
namespace {

constexpr size_t kForcedOrders = 256;
constexpr size_t kSeenModules = 4096;
// More than any program could spend, and far from overflow.
constexpr absl::Duration kUnlimited = absl::Hours(1);
// Seeing every access can make a program a hundred times slower, so it ends after this much.
constexpr absl::Duration kMostUnsampled = absl::Seconds(10);
// While events come so fast that a ring could fill.
constexpr absl::Duration kFloodInterval = absl::Milliseconds(5);

// Relates the time-stamp counter to real time, more exactly the longer it lives.
class TickRate {
 public:
  TickRate() {
    while (Elapsed() < absl::Microseconds(20)) {
    }
  }

  absl::Duration Elapsed() const { return absl::FromChrono(Clock::now() - start_); }
  double MicrosPerTick() const {
    return absl::ToDoubleMicroseconds(Elapsed()) / static_cast<double>(control::Ticks() - ticks_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point start_ = Clock::now();
  uint64_t ticks_ = control::Ticks();
};

// The process in a slot.
struct Member {
  explicit Member(pid_t pid) : handle(pid) {}

  ProcessHandle handle;
  absl::Duration cpu;
  std::vector<uint64_t> modules;
  std::vector<uint64_t> builds;
};

// One build's share of the next report.
struct BuildLog {
  TrialLog log;
  bool ran = false;
  bool steered = false;
  // A process that had been paused, and that no `Execute` was waiting for.
  bool crashed = false;
  uint32_t ended_processes = 0;
  absl::Duration cpu;
  std::vector<std::pair<pid_t, ForcedOrder>> forced;
};

Platform ThisPlatform() {
  Platform platform;
  platform.set_cores(std::thread::hardware_concurrency());
  utsname system{};
  if (uname(&system) == 0) platform.set_kernel_major(std::strtoul(system.release, nullptr, 10));
  return platform;
}

}  // namespace

struct Session::State {
  State(const SessionOptions& session_options, std::unique_ptr<ControlOwner> owner)
      : options(session_options), control(std::move(owner)), pacer(options.budget) {}

  control::Header& header() { return control->file().header; }

  void LearnModules(const control::Slot& slot, Member& member) {
    const uint32_t count = std::min(slot.module_count.load(), control::kModules);
    for (size_t index = member.modules.size(); index < count; ++index) {
      const control::Module module = slot.modules[index];
      member.modules.push_back(module.id);
      if (module.build == 0) continue;
      if (!absl::c_linear_search(member.builds, module.build))
        member.builds.push_back(module.build);
      if (modules.size() == kSeenModules) modules.erase(modules.begin());
      modules[module.id] = {module.build, module.id,
                            std::string(module.path, strnlen(module.path, sizeof(module.path)))};
    }
  }

  static void AddForced(const control::Event& event, pid_t pid, BuildLog& build) {
    const auto candidates = build.log.CandidatesOf(event.site, event.other);
    if (candidates.empty()) return;
    const bool paused_wins = event.amount == ORDER_PAUSED_FIRST;
    ForcedOrder forced;
    forced.set_candidate(candidates.front());
    forced.set_paused(event.site);
    forced.set_winner(paused_wins ? event.site : event.other);
    forced.set_loser(paused_wins ? event.other : event.site);
    if (build.forced.size() == kForcedOrders) build.forced.erase(build.forced.begin());
    build.forced.emplace_back(pid, std::move(forced));
  }

  void Read(control::Slot& slot, const Member& member, bool gone) {
    const EventSource source = {member.modules, tick_rate.MicrosPerTick()};
    slot.events.Drain(gone, [&](const control::Event& event) {
      ++events;
      for (const uint64_t id : member.builds) {
        if (event.kind == control::EventKind::kForced) {
          AddForced(event, member.handle.pid(), builds[id]);
        } else {
          builds[id].log.Add(event, source);
        }
      }
    });
    slot.races.Drain(gone, [&](const control::Race& race) {
      for (const uint64_t id : member.builds) builds[id].log.Add(race, source);
    });
  }

  static void SetFlags(control::Slot& slot) {
    std::memset(slot.flags, 1, std::min(slot.flag_bytes.load(), control::kFlagBytes));
  }

  static void Free(control::Slot& slot) {
    // A forked child may still have these pages, and must come in to claim a slot of its own.
    SetFlags(slot);
    slot.module_count.store(0);
    slot.paused.store(0);
    slot.cpu_micros.store(0);
    slot.identity.store(0);
    slot.owner.store(0);
  }

  // Returns the CPU time that the slot's process has used since the last call, and at its end that
  // of the processes that it stood for.
  absl::Duration Visit(control::Slot& slot, std::optional<Member>& member) {
    const pid_t owner = slot.owner.load();
    if (owner == 0) {
      member.reset();
      return absl::ZeroDuration();
    }
    if (!member || member->handle.pid() != owner) member.emplace(owner);
    const std::optional<absl::Duration> running = member->handle.CpuTime();
    // After an exec, a process has two slots, and its time must count once.
    const bool replaced = absl::c_any_of(members, [&](const std::optional<Member>& other) {
      return other && &other < &member && other->handle.pid() == owner;
    });
    const absl::Duration at_exit =
        std::min(absl::Microseconds(slot.cpu_micros.load()), member->cpu + kUnlimited);
    const absl::Duration total = std::max(running.value_or(at_exit), member->cpu);
    const absl::Duration used = replaced ? absl::ZeroDuration() : total - member->cpu;
    member->cpu = total;
    LearnModules(slot, *member);
    Read(slot, *member, !running);
    const bool crashed = !running && !options.control_path.empty() && slot.paused.load() != 0 &&
                         IsCrash(member->handle.WaitStatus().value_or(0));
    for (const uint64_t id : member->builds) {
      BuildLog& build = builds[id];
      build.crashed |= crashed;
      build.ran = true;
      build.steered |= slot.paused.load() != 0;
      build.ended_processes += running ? 0 : 1;
      build.cpu += used / member->builds.size();
    }
    if (running) return used;
    const absl::Duration of_absent =
        options.budget ? admission.Ended(total, slot.stands_for.load()) : absl::ZeroDuration();
    Free(slot);
    member.reset();
    return used + of_absent;
  }

  // Reads every slot and takes what has been spent from the allowances.
  Usage Measure() {
    Usage usage;
    uint32_t taken = 0;
    for (size_t index = 0; index < control->slots().size(); ++index) {
      taken += control->slots()[index].owner.load() != 0 ? 1 : 0;
      usage.program_cpu += Visit(control->slots()[index], members[index]);
    }
    control->AllocateSlots(2 * taken + (options.budget ? 2 : 16));

    const int64_t ticks =
        std::clamp<int64_t>(header().allowed_ticks.load(), INT64_MIN / 4, granted_ticks);
    const int64_t micros =
        std::clamp<int64_t>(header().allowed_pause_micros.load(), INT64_MIN / 4, INT64_MAX / 4);
    usage.probes =
        absl::Microseconds(tick_rate.MicrosPerTick() * static_cast<double>(granted_ticks - ticks));
    // A pause is paid for in advance, so one that ends early makes this negative.
    usage.pauses = absl::Microseconds(granted_micros - micros);
    pauses_ran_dry |= taken != 0 && absl::Microseconds(micros) < planned.longest_pause / 2;
    granted_ticks = ticks;
    granted_micros = micros;

    const absl::Duration now = tick_rate.Elapsed();
    usage.elapsed = now - std::exchange(last_tick, now);
    const absl::Duration own_cpu = OwnCpuTime();
    usage.agent_cpu = own_cpu - std::exchange(last_own_cpu, own_cpu);
    // Waiting for a program to start costs no program anything.
    if (taken == 0) usage.agent_cpu = absl::ZeroDuration();
    paid_cpu += usage.agent_cpu;
    overhead += usage.probes + usage.pauses + usage.agent_cpu;
    return usage;
  }

  void Pay(Usage usage) {
    const bool unsampled = unsampled_left > absl::ZeroDuration();
    if (unsampled) unsampled_left -= std::exchange(usage.probes, {});
    Grant grant = pacer.Settle(usage);
    if (unsampled) {
      grant.probes = grant.window = kUnlimited;
      grant.quota = control::kUnsampled;
      grant.new_round = true;
    }
    const double ticks_per_micro = 1 / tick_rate.MicrosPerTick();
    const auto to_ticks = [&](absl::Duration time) {
      return static_cast<int64_t>(absl::ToDoubleMicroseconds(time) * ticks_per_micro);
    };
    // By difference, so that what is spent meanwhile is counted at the next tick.
    const int64_t ticks = to_ticks(grant.probes);
    const int64_t micros = absl::ToInt64Microseconds(grant.pauses);
    header().allowed_ticks.fetch_add(ticks - std::exchange(granted_ticks, ticks));
    header().allowed_pause_micros.fetch_add(micros - std::exchange(granted_micros, micros));
    header().window_ticks.store(to_ticks(grant.window));
    header().reserved_ticks.store(to_ticks(grant.reserve));
    header().quota.store(grant.quota);
    header().admit_one_in.store(admission.OneIn(usage.elapsed));
    header().cold_hits.store(grant.cold_hits);
    if (grant.new_round) BeginRound();
  }

  void BeginRound() {
    header().round.store(++round);
    for (control::Slot& slot : control->slots()) {
      if (slot.owner.load() != 0) SetFlags(slot);
    }
  }

  void BeginTrial() {
    ++trial;
    planned =
        WritePlan(assignments, options.budget.has_value(), trial, control->file().plans[trial % 2]);
    pacer.BeginTrial(planned);
    header().trial.store(trial);
    BeginRound();
    Pay({});
  }

  const SessionOptions options;
  const std::unique_ptr<ControlOwner> control;
  Pacer pacer;
  Admission admission{options.budget.value_or(Budget()).share};
  TickRate tick_rate;
  std::vector<Assignment> assignments;
  std::vector<std::optional<Member>> members{control::kSlots};
  absl::btree_map<uint64_t, BuildLog> builds;
  absl::btree_map<uint64_t, SeenModule> modules;

  // The agent's own copies, since any process can write to the file.
  uint32_t trial = 1;
  uint32_t round = 0;
  int64_t granted_ticks = 0;
  int64_t granted_micros = 0;

  PlanSize planned;
  // Since the last tick.
  uint32_t events = 0;
  absl::Duration unsampled_left;
  absl::Duration last_tick;
  absl::Duration last_own_cpu = OwnCpuTime();
  absl::Duration paid_cpu;
  // Since the last report.
  absl::Duration overhead;
  bool pauses_ran_dry = false;
};

absl::StatusOr<std::unique_ptr<Session>> Session::Create(const SessionOptions& options) {
  RH_ASSIGN_OR_RETURN(auto control, ControlOwner::Create(options.control_path));
  std::unique_ptr<Session> session(
      new Session(std::make_unique<State>(options, std::move(control))));
  session->Assign({});
  return session;
}

Session::Session(std::unique_ptr<State> state) : state_(std::move(state)) {}
Session::~Session() = default;

const std::filesystem::path& Session::control_path() const { return state_->control->path(); }

void Session::Assign(std::vector<Assignment> assignments) {
  State& state = *state_;
  Tick();
  // Builds that are running get the room in the plan.
  absl::c_stable_partition(assignments, [&](const Assignment& assignment) {
    return absl::c_any_of(state.modules, [&](const auto& entry) {
      return entry.second.build_id == assignment.build_id();
    });
  });
  absl::erase_if(state.builds, [](const auto& entry) { return !entry.second.ran; });
  for (Assignment& assignment : assignments) {
    Restrict(state.options.steering, state.options.budget.has_value(), assignment);
    state.builds[assignment.build_id()].log.Assign(assignment);
  }
  state.unsampled_left = absl::c_any_of(assignments, std::mem_fn(&Assignment::unsampled))
                             ? kMostUnsampled
                             : absl::ZeroDuration();
  state.assignments = std::move(assignments);
  state.BeginTrial();
}

absl::Duration Session::Tick() {
  state_->Pay(state_->Measure());
  const bool flooded = std::exchange(state_->events, 0) > control::kEvents / 16;
  return flooded ? kFloodInterval : state_->pacer.interval();
}

std::vector<SeenModule> Session::modules() const {
  std::vector<SeenModule> all;
  for (const auto& [id, module] : state_->modules) all.push_back(module);
  return all;
}

std::vector<pid_t> Session::processes() const {
  std::vector<pid_t> running;
  for (const std::optional<Member>& member : state_->members) {
    if (member) running.push_back(member->handle.pid());
  }
  return running;
}

std::vector<Evidence> Session::Collect(std::optional<CommandExit> exit) {
  State& state = *state_;
  Tick();
  std::vector<Evidence> reports;
  for (auto& [id, build] : state.builds) {
    if (!std::exchange(build.ran, false)) continue;
    Evidence& evidence = reports.emplace_back();
    evidence.set_build_id(id);
    build.log.Take(!state.pauses_ran_dry, evidence);
    const uint32_t ended = std::exchange(build.ended_processes, 0);
    evidence.set_executions(exit ? 1 : state.options.control_path.empty() ? 0 : ended);
    if (std::exchange(build.crashed, false)) evidence.set_exit(EXIT_CRASH);
    if (exit) evidence.set_exit(exit->kind);
    evidence.set_steered(std::exchange(build.steered, false));
    for (auto& [pid, forced] : std::exchange(build.forced, {})) {
      if (exit && pid == exit->pid) *evidence.add_forced() = std::move(forced);
    }
    evidence.set_cpu_micros(absl::ToInt64Microseconds(std::exchange(build.cpu, {})));
    evidence.set_overhead_micros(
        std::max<int64_t>(absl::ToInt64Microseconds(std::exchange(state.overhead, {})), 0));
    *evidence.mutable_platform() = ThisPlatform();
  }
  state.pauses_ran_dry = false;
  if (exit) state.pacer.EndExecution();
  // Processes say each thing once in a trial.
  if (busy()) state.BeginTrial();
  return reports;
}

bool Session::resting() const { return state_->pacer.resting(); }

absl::Duration Session::balance() const { return state_->pacer.balance(); }

absl::Duration Session::waking_balance() const { return state_->pacer.waking_balance(); }

absl::Duration Session::unpaid_cpu() const { return OwnCpuTime() - state_->paid_cpu; }

std::filesystem::path DefaultControlPath() {
  return absl::StrCat(control::kDefaultPathStart, geteuid(), control::kDefaultPathEnd);
}

}  // namespace racehive
