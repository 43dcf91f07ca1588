#include "hive/store/private_postgres.h"

#include <fcntl.h>
#include <libpq-fe.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "base/word_pointers.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

// Long enough to replay the write-ahead log after a crash.
constexpr absl::Duration kMaxStartTime = absl::Minutes(10);
constexpr absl::Duration kRestartDelay = absl::Milliseconds(500);
constexpr absl::Duration kPollInterval = absl::Milliseconds(20);

bool WriteTo(const char* path, std::string_view text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return write(file.get(), text.data(), text.size()) == std::ssize(text);
}

// PostgreSQL refuses to run as root. In a user namespace it sees itself as nobody, and can still
// reach a folder under a home that is closed to others.
bool HideRoot() {
  return unshare(CLONE_NEWUSER) == 0 && WriteTo("/proc/self/uid_map", "65534 0 1");
}

// Starts one of PostgreSQL's programs, which is told to stop when the calling thread ends. It and
// its children keep `inherited` open.
absl::StatusOr<pid_t> Spawn(const std::vector<std::string>& command, const fs::path& log,
                            int inherited) {
  RH_ASSIGN_OR_RETURN(const Descriptor output,
                      Descriptor::Open(log, O_WRONLY | O_CREAT | O_APPEND));
  const std::vector<char*> arguments = Pointers(command);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "cannot start PostgreSQL");
  if (child > 0) return child;

  // A terminal's interrupt goes to the hive alone, which finishes its calls first.
  setsid();
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(output.get(), STDOUT_FILENO);
  dup2(output.get(), STDERR_FILENO);
  close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
  fcntl(inherited, F_SETFD, 0);
  std::string_view failure = "FATAL:  root needs user namespaces; run as an ordinary user\n";
  if (geteuid() != 0 || HideRoot()) {
    prctl(PR_SET_PDEATHSIG, SIGINT);
    // PGPORT and its like must not move the server.
    char* environment[] = {nullptr};
    if (getppid() == parent) execve(arguments[0], arguments.data(), environment);
    failure = "FATAL:  its programs cannot be run\n";
  }
  _exit(write(STDERR_FILENO, failure.data(), failure.size()) < 0 ? 2 : 1);
}

absl::Status FailureIn(const fs::path& log) {
  const std::string text = ReadFile(log).value_or("");
  std::string_view cause = "it gave no reason";
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    for (const std::string_view mark : {"FATAL:  ", "PANIC:  ", "error: "}) {
      if (absl::StrContains(line, mark)) cause = line.substr(line.find(mark) + mark.size());
    }
  }
  return absl::FailedPreconditionError(
      absl::StrCat("PostgreSQL stopped: ", cause, " (see ", log.string(), ")"));
}

}  // namespace

absl::StatusOr<Descriptor> OpenPrivateCluster(const fs::path& folder) {
  return Descriptor::Open(folder / "postgres", O_RDONLY);
}

bool PostgresIsReady(const std::string& url) { return PQping(url.c_str()) == PQPING_OK; }

std::string PrivatePostgresUrl(int descriptor) {
  return absl::StrCat("host=/proc/", fs::read_symlink("/proc/self").string(), "/fd/", descriptor,
                      " port=5432 user=racehive dbname=postgres");
}

PrivatePostgres::PrivatePostgres(fs::path programs, fs::path folder)
    : programs_(std::move(programs)), folder_(std::move(folder)) {}

absl::StatusOr<std::unique_ptr<PrivatePostgres>> PrivatePostgres::Start(const fs::path& programs,
                                                                        const fs::path& folder) {
  RH_RETURN_IF_ERROR(CreatePrivateFolder(folder));
  std::unique_ptr<PrivatePostgres> self(new PrivatePostgres(programs, fs::absolute(folder)));
  RH_ASSIGN_OR_RETURN(self->folder_lock_, Descriptor::Open(folder, O_RDONLY));
  if (flock(self->folder_lock_.get(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(absl::StrCat("another hive is using ", folder.string()));
  }
  if (access(self->cluster_.c_str(), F_OK) != 0) RH_RETURN_IF_ERROR(self->CreateCluster());
  RH_ASSIGN_OR_RETURN(self->cluster_descriptor_, OpenPrivateCluster(folder));
  self->supervisor_ = std::thread(&PrivatePostgres::Supervise, self.get());
  RH_RETURN_IF_ERROR(self->AwaitReady());
  return self;
}

PrivatePostgres::~PrivatePostgres() {
  {
    const absl::MutexLock lock(mutex_);
    stopping_ = true;
    if (server_ != 0) kill(server_, SIGINT);
  }
  if (supervisor_.joinable()) supervisor_.join();
}

std::string PrivatePostgres::url() const { return PrivatePostgresUrl(cluster_descriptor_.get()); }

// Under another name until it is whole, so that an interrupted first start leaves nothing to
// repair.
absl::Status PrivatePostgres::CreateCluster() const {
  const fs::path partial = folder_ / "postgres.new";
  std::error_code ignored;
  fs::remove_all(partial, ignored);
  RH_ASSIGN_OR_RETURN(const pid_t initdb,
                      Spawn({programs_ / "initdb", "--pgdata", partial, "--username=racehive",
                             "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync",
                             "--locale-provider=builtin", "--builtin-locale=C.UTF-8"},
                            log_, -1));
  int status = 0;
  if (waitpid(initdb, &status, 0) < 0 || status != 0) return FailureIn(log_);
  // One flush is much quicker than initdb's own, which takes its thousand files in turn.
  if (syncfs(folder_lock_.get()) != 0 || rename(partial.c_str(), cluster_.c_str()) != 0 ||
      fsync(folder_lock_.get()) != 0) {
    return absl::ErrnoToStatus(errno, cluster_.string());
  }
  return absl::OkStatus();
}

absl::Status PrivatePostgres::AwaitReady() {
  const absl::Time deadline = absl::Now() + kMaxStartTime;
  for (; absl::Now() < deadline; absl::SleepFor(kPollInterval)) {
    {
      const absl::MutexLock lock(mutex_);
      RH_RETURN_IF_ERROR(last_failure_);
      if (server_ == 0) continue;
    }
    if (PostgresIsReady(url())) return absl::OkStatus();
  }
  return absl::DeadlineExceededError(absl::StrCat("PostgreSQL did not start: see ", log_.string()));
}

void PrivatePostgres::Supervise() {
  for (bool restarted = false;; restarted = true) {
    const absl::Status failure = RunServer();
    const absl::MutexLock lock(mutex_);
    const bool news = restarted && failure != last_failure_;
    last_failure_ = failure;
    if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_), kRestartDelay)) return;
    LOG_IF(WARNING, news || !restarted) << failure.message() << "; starting it again";
  }
}

absl::Status PrivatePostgres::RunServer() {
  // Every process of a server inherits this lock. Once we have it none is left, so PostgreSQL's own
  // lock files are stale, whichever process now has the id that they name.
  RH_ASSIGN_OR_RETURN(const Descriptor alive, Descriptor::Open(cluster_, O_RDONLY));
  pid_t server = 0;
  {
    const absl::MutexLock lock(mutex_);
    while (flock(alive.get(), LOCK_EX | LOCK_NB) != 0) {
      if (mutex_.AwaitWithTimeout(absl::Condition(&stopping_), kPollInterval)) break;
    }
    if (stopping_) return absl::CancelledError();
    unlink((cluster_ / "postmaster.pid").c_str());
    unlink((cluster_ / ".s.PGSQL.5432.lock").c_str());
    rename(log_.c_str(), (folder_ / "postgres.log.old").c_str());
    RH_ASSIGN_OR_RETURN(
        server, Spawn({programs_ / "postgres", "-D", cluster_, "--listen_addresses=", "--port=5432",
                       "--unix_socket_directories=.", "--unix_socket_permissions=0700",
                       // Containers have a small /dev/shm.
                       "--dynamic_shared_memory_type=mmap", "--log_checkpoints=off",
                       "--log_min_error_statement=panic"},
                      log_, alive.get()));
    server_ = server;
  }
  // Reaped only under the lock, so that the destructor cannot signal a stranger.
  siginfo_t ended;
  while (waitid(P_PID, server, &ended, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  const absl::MutexLock lock(mutex_);
  server_ = 0;
  waitpid(server, nullptr, 0);
  return FailureIn(log_);
}

}  // namespace racehive
