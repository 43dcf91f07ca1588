#include <csignal>
#include <memory>

#include "base/candidates_path.h"
#include "base/status_macros.h"
#include "cli/build/two_pass_build.h"
#include "cli/command.h"

namespace racehive {
namespace {

volatile std::sig_atomic_t interrupted = 0;

// The terminal's interrupt also reaches the build, whose failure then unwinds us, so that files get
// their dates back. We die of it afterwards, which is what stops a calling script.
absl::Status BuildAndCleanUp(const BuildRequest& request) {
  const auto before = std::signal(SIGINT, [](int) { interrupted = 1; });
  if (before == SIG_IGN) std::signal(SIGINT, SIG_IGN);
  absl::Status status = BuildInstrumented(request);
  std::signal(SIGINT, before);
  if (interrupted != 0) std::raise(SIGINT);
  return status;
}

Action DeclareBuild(CLI::App& app) {
  app.description(
      "Runs a build command to record what it compiles, analyses that, and runs the command again "
      "to add the probes.");
  app.usage("Usage: racehive build [OPTIONS] -- COMMAND [ARGUMENTS]");
  app.footer("Example: racehive build -- make -j8");
  auto request = std::make_shared<BuildRequest>(BuildRequest{.candidates = kCandidatesFile});
  app.add_option("--candidates", request->candidates,
                 "The file to write, or `all` to probe every access with no analysis")
      ->type_name("FILE")
      ->envname(kCandidatesVariable)
      ->capture_default_str();
  app.add_option("--compile-commands", request->database,
                 "Keep the recorded compilation database, for racehive analyze")
      ->type_name("FILE");
  const auto pass_on = [&](const std::string& option, const std::string& description) {
    const auto keep = [request, option](const std::vector<std::string>& values) {
      for (const std::string& value : values)
        request->analysis_options.push_back(option + "=" + value);
    };
    return app.add_option_function<std::vector<std::string>>(option, keep, description);
  };
  pass_on("--models", "Your own library models, as for racehive analyze")
      ->type_name("FILE")
      ->check(CLI::ExistingFile);
  pass_on("--called-by-name", "A function that a prebuilt plugin calls; may be repeated")
      ->type_name("SYMBOL")
      ->allow_extra_args(false);
  app.add_flag_callback(
      "--keep-going", [request] { request->analysis_options.emplace_back("--keep-going"); },
      "Treat a source that the analyzer cannot parse as unknown code");
  return [request](const std::vector<std::string>& command) -> absl::StatusOr<int> {
    if (command.empty()) {
      return absl::InvalidArgumentError("name the build command, as in racehive build -- make");
    }
    request->command = command;
    RH_RETURN_IF_ERROR(BuildAndCleanUp(*request));
    return kExitClean;
  };
}

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) {
  return racehive::RunCommand({{"build", racehive::DeclareBuild}}, argc, argv);
}
