#include "base/subprocess.h"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/descriptor.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "base/word_pointers.h"

namespace racehive {
namespace {

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& additions) {
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!additions.contains(std::string(text.substr(0, text.find('='))))) {
      environment.emplace_back(text);
    }
  }
  for (const auto& [name, value] : additions) environment.push_back(absl::StrCat(name, "=", value));
  return environment;
}

absl::Status CannotRun(int error, const std::vector<std::string>& command) {
  return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", command.front()));
}

// Collects one stream of a child in a memory file. Unlike a pipe, it neither fills up nor stays
// open while a daemon that the child left behind is running.
class Capture {
 public:
  absl::Status Redirect(int stream, posix_spawn_file_actions_t& actions) {
    file_ = Descriptor(memfd_create("output", MFD_CLOEXEC));
    if (file_.get() < 0) return absl::ErrnoToStatus(errno, "cannot capture a command's output");
    posix_spawn_file_actions_adddup2(&actions, file_.get(), stream);
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Contents() const {
    return file_.get() < 0 ? std::string() : ReadFile(absl::StrCat("/proc/self/fd/", file_.get()));
  }

 private:
  Descriptor file_;
};

}  // namespace

absl::StatusOr<ProcessResult> RunProcess(const std::vector<std::string>& command,
                                         const ProcessOptions& options) {
  if (command.empty()) return absl::InvalidArgumentError("no command was given");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup destroy = [&actions] { posix_spawn_file_actions_destroy(&actions); };
  if (!options.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());
  }
  Capture output;
  Capture errors;
  if (options.capture_output) RH_RETURN_IF_ERROR(output.Redirect(STDOUT_FILENO, actions));
  if (options.capture_errors) RH_RETURN_IF_ERROR(errors.Redirect(STDERR_FILENO, actions));

  const std::vector<std::string> environment = EnvironmentWith(options.environment);
  pid_t child = 0;
  if (const int error = posix_spawnp(&child, command.front().c_str(), &actions, nullptr,
                                     Pointers(command).data(), Pointers(environment).data())) {
    return CannotRun(error, command);
  }
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return CannotRun(errno, command);

  ProcessResult result{.exit_status =
                           WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status)};
  RH_ASSIGN_OR_RETURN(result.output, output.Contents());
  RH_ASSIGN_OR_RETURN(result.errors, errors.Contents());
  return result;
}

absl::Status ReplaceProcess(const std::vector<std::string>& command) {
  if (command.empty()) return absl::InvalidArgumentError("no command was given");
  const std::vector<char*> arguments = Pointers(command);
  execvp(arguments.front(), arguments.data());
  return CannotRun(errno, command);
}

}  // namespace racehive
