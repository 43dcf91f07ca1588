#include "cli/sim/runner.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <thread>
#include <tuple>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "agent/process_status.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/word_pointers.h"
#include "cli/sim/write_rules.h"
#include "static-analyzer/candidates_file.h"

namespace racehive::sim {
namespace {

constexpr char kOverlayFolder[] = "files";
constexpr char kLibrary[] = "racehive_sim.so";
constexpr uint64_t kKeptOutput = 1 << 20;
constexpr int kTickMillis = 20;

std::atomic<int> interruption = 0;

Assignment WatchEverything(const CandidateList& list) {
  Assignment assignment;
  assignment.set_build_id(list.build_id());
  assignment.set_unsampled(true);
  assignment.set_every_site(list.build_id() == kAllSitesBuild);
  for (const Candidate& candidate : list.candidates()) {
    Task& task = *assignment.add_tasks();
    task.set_candidate(candidate.id());
    *task.mutable_sites() = candidate.sites();
    task.set_detect(true);
  }
  return assignment;
}

template <typename T>
std::vector<T> ReadArray(const Descriptor& file, size_t offset, size_t count) {
  std::vector<T> values(count);
  const ssize_t size = pread(file.get(), values.data(), count * sizeof(T), offset);
  values.resize(std::max<ssize_t>(size, 0) / sizeof(T));
  return values;
}

std::vector<Event> ReadEvents(const Descriptor& file, uint64_t count) {
  auto events =
      ReadArray<Event>(file, offsetof(Record, events), std::min<uint64_t>(count, kKeptEvents));
  if (events.size() == kKeptEvents)
    std::ranges::rotate(events, events.begin() + count % kKeptEvents);
  return events;
}

bool EndsInCrash(const Descriptor& file, const Summary& summary) {
  const size_t last = (summary.event_count - 1) % kKeptEvents;
  const auto events = ReadArray<Event>(file, offsetof(Record, events) + last * sizeof(Event), 1);
  return summary.event_count != 0 && !events.empty() && events[0].kind == Kind::kCrash;
}

ExitKind KindOf(const Run& run) {
  if (run.timed_out || run.summary.ending != Ending::kNone) return EXIT_HANG;
  return !run.failed() ? EXIT_CLEAN : IsCrash(run.wait_status) ? EXIT_CRASH : EXIT_FAILED;
}

}  // namespace

Runner::Runner(const Conditions& conditions, TemporaryFolder folder,
               std::unique_ptr<Session> session)
    : conditions_(conditions), folder_(std::move(folder)), session_(std::move(session)) {}

Runner::~Runner() {
  if (settings_ != nullptr) munmap(settings_, sizeof(Settings));
}

absl::StatusOr<std::unique_ptr<Runner>> Runner::Create(const Conditions& conditions,
                                                       const CandidateList& list) {
  RH_ASSIGN_OR_RETURN(TemporaryFolder folder, TemporaryFolder::Create());
  RH_ASSIGN_OR_RETURN(auto session, Session::Create({.steering = STEERING_OFF}));
  session->Assign({WatchEverything(list)});
  std::unique_ptr<Runner> runner(new Runner(conditions, std::move(folder), std::move(session)));
  RH_RETURN_IF_ERROR(runner->Prepare());
  return runner;
}

absl::Status Runner::Prepare() {
  const std::filesystem::path folder = std::filesystem::canonical(folder_.path());
  RH_ASSIGN_OR_RETURN(const Descriptor file,
                      Descriptor::Open(folder / kSettingsFile, O_RDWR | O_CREAT));
  void* memory =
      ftruncate(file.get(), sizeof(Settings)) != 0
          ? MAP_FAILED
          : mmap(nullptr, sizeof(Settings), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (memory == MAP_FAILED) return absl::ErrnoToStatus(errno, folder.string());
  settings_ = static_cast<Settings*>(memory);
  settings_->magic = kMagic;
  settings_->faults = conditions_.faults;
  settings_->slack_nanos = absl::ToInt64Nanoseconds(conditions_.max_pause);

  // LD_PRELOAD cannot name a path with a space or a colon in it, as our prefix may be.
  if (symlink(layout::Executable(kLibrary).c_str(), (folder / kLibrary).c_str()) != 0) {
    return absl::ErrnoToStatus(errno, folder.string());
  }
  const char* preloaded = getenv("LD_PRELOAD");
  environment_ = {
      absl::StrCat("LD_PRELOAD=", (folder / kLibrary).string(), " ", preloaded ? preloaded : ""),
      absl::StrCat(control::kPathVariable, "=", session_->control_path().string()),
      absl::StrCat(kFolderVariable, "=", folder.string()),
      absl::StrCat(kOverlayVariable, "=",
                   conditions_.real_files ? "" : (folder / kOverlayFolder).string())};
  const std::vector<std::string> ours = environment_;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const auto replaces = [&](const std::string& setting) {
      return absl::StartsWith(*entry, setting.substr(0, setting.find('=') + 1));
    };
    if (std::ranges::none_of(ours, replaces)) environment_.emplace_back(*entry);
  }
  if (!conditions_.real_files) write_rules_ = AllowWritesOnlyUnder(folder);
  return absl::OkStatus();
}

absl::StatusOr<pid_t> Runner::Spawn(bool attended) const {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const std::filesystem::path output = folder_.path() / kOutputFile;
  if (!attended) {
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, conditions_.input.c_str(), O_RDONLY,
                                     0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  const std::vector<char*> words = Pointers(conditions_.command);
  pid_t pid = 0;
  int error = 0;
  // The child inherits both settings from its thread, and we must not keep them.
  std::thread([&] {
    personality(ADDR_NO_RANDOMIZE);
    EnforceOnThisThread(write_rules_);
    error = posix_spawnp(&pid, words[0], &actions, &attributes, words.data(),
                         Pointers(environment_).data());
  }).join();
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", words[0]));
  return pid;
}

void Runner::Wait(pid_t pid, const RunPlan& plan, Run& run) {
  const auto start = std::chrono::steady_clock::now();
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  pollfd ended = {.fd = process.get(), .events = POLLIN};
  siginfo_t news{};
  while (poll(&ended, 1, kTickMillis),
         waitid(P_PID, pid, &news, WEXITED | WNOHANG | WNOWAIT) == 0 && news.si_pid == 0) {
    session_->Tick();
    // The terminal has sent that one to the program too, which may be a debugger.
    if (plan.attended && interruption == SIGINT) interruption = 0;
    run.abandoned = interruption != 0 || (plan.abandon && plan.abandon());
    run.timed_out = conditions_.timeout && absl::FromChrono(std::chrono::steady_clock::now() -
                                                            start) > *conditions_.timeout;
    if (run.abandoned || run.timed_out) {
      for (const pid_t member : ProcessTree(pid)) kill(member, SIGKILL);
      break;
    }
  }
  // What it has left behind would write into the next run's records.
  if (!plan.attended) kill(-pid, SIGKILL);
  while (waitpid(pid, &run.wait_status, 0) < 0 && errno == EINTR) {
  }
}

void Runner::ReadRecords(Run& run) const {
  Descriptor chosen;
  std::tuple<bool, bool, uint64_t> best;
  Summary all = {};
  for (uint32_t number = 0; number < std::min(settings_->processes.load(), kRecordedProcesses);
       ++number) {
    auto file = Descriptor::Open(folder_.path() / absl::StrCat(kRecordFile, number), O_RDONLY);
    if (!file.ok()) continue;
    for (const Summary& summary : ReadArray<Summary>(*file, 0, 1)) {
      all.outside |= summary.outside;
      all.fixed_address |= summary.fixed_address;
      const std::tuple rank(summary.ending != Ending::kNone, EndsInCrash(*file, summary),
                            summary.steps);
      if (chosen.get() >= 0 && rank <= best) continue;
      best = rank;
      run.summary = summary;
      run.script.process = number;
      chosen = *std::move(file);
      break;
    }
  }
  Summary& summary = run.summary;
  summary.outside = all.outside;
  summary.fixed_address = all.fixed_address;
  run.modules = ReadArray<uint64_t>(chosen, offsetof(Record, modules),
                                    std::min(summary.module_count, control::kModules));
  run.trail = ReadArray<uint16_t>(chosen, offsetof(Record, trail),
                                  std::min<uint64_t>(summary.steps, kTrailSteps));
  run.script.switches = ReadArray<Switch>(chosen, offsetof(Record, switches),
                                          std::min<uint64_t>(summary.switch_count, kKeptSwitches));
  run.events = ReadEvents(chosen, summary.event_count);
}

void Runner::ReadOutput(Run& run) const {
  const auto file = Descriptor::Open(folder_.path() / kOutputFile, O_RDONLY);
  if (!file.ok()) return;
  const uint64_t size = std::max<off_t>(lseek(file->get(), 0, SEEK_END), 0);
  run.output_start = size - std::min(size, kKeptOutput);
  const auto bytes = ReadArray<char>(*file, run.output_start, size - run.output_start);
  run.output.assign(bytes.begin(), bytes.end());
  unlink((folder_.path() / kOutputFile).c_str());
}

absl::StatusOr<Run> Runner::Execute(const RunPlan& plan) {
  settings_->seed = plan.seed;
  settings_->detailed = plan.detailed;
  settings_->processes = 0;
  settings_->scripted_process =
      plan.script != nullptr ? plan.script->process : Settings::kNoProcess;
  if (plan.script != nullptr) {
    const auto copied =
        std::ranges::partial_sort_copy(plan.script->switches, settings_->script, std::less());
    settings_->script_length = copied.out - settings_->script;
  }
  Run run = {.seed = plan.seed};
  RH_ASSIGN_OR_RETURN(const pid_t pid, Spawn(plan.attended));
  Wait(pid, plan, run);
  ReadRecords(run);
  ReadOutput(run);
  evidence_ = session_->Collect(CommandExit{pid, KindOf(run)});
  if (!session_->modules().empty() && settings_->processes == 0 && !evidence_.empty()) {
    return absl::FailedPreconditionError(absl::StrCat(
        session_->modules()[0].path.string(),
        " ran without the scheduler; it must be linked dynamically, and LD_PRELOAD must reach it"));
  }
  // The program may have taken away its own rights to a folder.
  const std::filesystem::path overlay = folder_.path() / kOverlayFolder;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(overlay, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->is_directory(error) && !entry->is_symlink(error)) chmod(entry->path().c_str(), 0700);
  }
  std::filesystem::remove_all(overlay, error);
  if (error) return absl::ErrnoToStatus(error.value(), overlay.string());
  return run;
}

void CatchInterruptions() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { interruption = signal; };
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // If it were ignored, the kernel would throw away the exit status.
  signal(SIGCHLD, SIG_DFL);
}

int Interruption() { return interruption; }

}  // namespace racehive::sim
