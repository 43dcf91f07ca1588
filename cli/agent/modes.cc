#include "cli/agent/modes.h"

#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "agent/execution.h"
#include "agent/program_file.h"
#include "agent/runtime/control_file.h"
#include "base/descriptor.h"
#include "base/status_macros.h"
#include "base/subprocess.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kFlushPatience = absl::Minutes(5);
constexpr absl::Duration kSaveInterval = absl::Minutes(1);

// Only a guess, which lets the fetch start with the program: the session has the last word.
std::vector<uint64_t> BuildsOf(const std::string& program) {
  const char* path = std::getenv("PATH");
  fs::path file = program;
  if (!program.contains('/') && path != nullptr) {
    for (const std::string_view folder : absl::StrSplit(path, ':')) {
      file = fs::path(folder) / program;
      if (access(file.c_str(), X_OK) == 0) break;
    }
  }
  return ReadBuildIds(file).value_or(std::vector<uint64_t>());
}

// A hive that is away is normal, and the program's output stays its own. A bad token is not.
void ExplainRefusal(const absl::Status& status) {
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status) ||
      absl::IsInvalidArgument(status)) {
    std::cerr << "racehive: no evidence was sent: " << status.message() << '\n';
  }
}

// A shell stops its script only for a program that really died of the interrupt.
int EndLike(int wait_status) {
  if (WIFEXITED(wait_status)) return WEXITSTATUS(wait_status);
  const int signal = WTERMSIG(wait_status);
  // Our core file must not replace the program's.
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  raise(signal);
  return 128 + signal;
}

}  // namespace

absl::StatusOr<int> RunWrapper(const AgentOptions& options,
                               const std::vector<std::string>& command) {
  absl::StatusOr<std::unique_ptr<Agent>> created = Agent::Create(options);
  if (!created.ok()) {
    std::cerr << "racehive: running without an agent: " << created.status().message() << '\n';
    return ReplaceProcess(command);
  }
  Agent& agent = **created;
  agent.Expect(BuildsOf(command.front()));
  RH_ASSIGN_OR_RETURN(
      const ExecutionResult result,
      Execute({.command = command, .on_tick = [&] { agent.OnTick(); }}, agent.session()));
  const absl::Status sent = agent.Finish(result.exit);
  created->reset();
  std::signal(SIGPIPE, SIG_IGN);
  ExplainRefusal(sent);
  return EndLike(result.wait_status);
}

absl::StatusOr<int> RunDaemon(AgentOptions options) {
  sigset_t stop;
  sigemptyset(&stop);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&stop, signal);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);

  const char* named = std::getenv(control::kPathVariable);
  options.control_path = named != nullptr && *named != '\0' ? named : DefaultControlPath();
  mkdir(options.control_path.parent_path().c_str(), 0700);
  RH_ASSIGN_OR_RETURN(
      const Descriptor lock,
      Descriptor::Open(options.control_path.string() + ".lock", O_RDONLY | O_CREAT | O_NOFOLLOW));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError("another agent is serving " +
                                         options.control_path.string());
  }
  RH_ASSIGN_OR_RETURN(const std::unique_ptr<Agent> agent, Agent::Create(options));
  std::cout << "Serving this user's instrumented programs for the hive at "
            << options.hive.address.ToString() << ".\n"
            << std::flush;
  absl::Status trouble;
  for (absl::Time save = absl::Now() + kSaveInterval;;) {
    const timespec pause = absl::ToTimespec(agent->session().Tick());
    agent->OnTick();
    if (const absl::Status now = agent->trouble(); now.code() != trouble.code()) {
      trouble = now;
      std::cerr << "racehive: " << (now.ok() ? "the hive answers again" : now.message()) << '\n';
    }
    if (sigtimedwait(&stop, nullptr, &pause) > 0) break;
    if (absl::Now() < save) continue;
    agent->SaveBalance();
    save = absl::Now() + kSaveInterval;
  }
  agent->Finish(std::nullopt).IgnoreError();
  return 0;
}

absl::StatusOr<int> Flush(const AgentOptions& options) {
  const fs::path folder = CreateStateFolder(options.hive.token);
  StateFile state(folder);
  RH_RETURN_IF_ERROR(Courier(options.hive, options.steering, folder, state).Finish(kFlushPatience));
  return 0;
}

}  // namespace racehive
