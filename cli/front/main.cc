// `racehive` itself. It only picks the executable that serves a command, so that no command loads
// the libraries of another, and a tester's tree can leave most of them out.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "agent/pass.h"
#include "base/layout.h"
#include "base/version.h"
#include "base/word_pointers.h"
#include "cli/front/completion.h"

namespace racehive {
namespace {

struct Route {
  std::string_view group;
  const char* command;
  const char* executable;
  const char* summary;
};

constexpr std::string_view kLocal = "On one machine";
constexpr std::string_view kCrowd = "With a crowd";
constexpr std::string_view kSetUp = "Setting up";

constexpr Route kRoutes[] = {
    {kLocal, "check", "racehive-local", "Analyse, build and run some sources, and report races"},
    {kLocal, "build", "racehive-build", "Run a build so that it makes an instrumented program"},
    {kLocal, "run", "racehive-local", "Run an instrumented program, and report races"},
    {kLocal, "analyze", "racehive-analyze", "List what might race, without running anything"},
    {kLocal, "sim", "racehive-sim", "Search seeded schedules for one that fails, and replay it"},
    {kLocal, "trace", "racehive-sim", "Draw a schedule, with one column for each thread"},
    {kLocal, "overhead", "racehive-local", "Measure what the probes cost a program"},
    {kLocal, "baseline", "racehive-local", "Accept known races, so that only new ones fail"},
    {kCrowd, "serve", "racehive-hive", "Start a hive, with its dashboard"},
    {kCrowd, "token", "racehive-hive", "Manage who may use a hive"},
    {kCrowd, "publish", "racehive-hive", "Announce an instrumented build to a hive"},
    {kCrowd, "bundle", "racehive-hive", "Pack a program and the agent for testers"},
    {kCrowd, "agent", "racehive-agent", "Take part as a tester"},
    {kCrowd, "report", "racehive-hive", "Print a hive's verdicts"},
    {kCrowd, "admin", "racehive-hive", "Look after a hive's data"},
    {kSetUp, "doctor", "racehive-hive", "Check the compiler, the hive, the token and a program"},
    {kSetUp, "completion", "racehive", "Print the completion script for bash or zsh"},
};

int Refuse(const std::string& message) {
  std::fprintf(stderr, "racehive: %s\n", message.c_str());
  return 2;
}

bool IsInstalled(const Route& route) {
  return access(layout::Executable(route.executable).c_str(), X_OK) == 0;
}

int PrintHelp() {
  std::puts(
      "Racehive finds data races in C and C++ programs, and proves them.\n\n"
      "Usage: racehive COMMAND [OPTIONS] [-- PROGRAM ARGUMENTS]");
  std::string_view group;
  for (const Route& route : kRoutes) {
    if (!IsInstalled(route)) continue;
    if (group != route.group) std::printf("\n%s:\n", std::string(group = route.group).c_str());
    std::printf("  %-11s %s\n", route.command, route.summary);
  }
  std::puts(
      "\nSee `racehive COMMAND --help` for its options, and `racehive --version`.\n"
      "Exit status: 0 no race, 66 races, 1 the program failed, 2 Racehive could not run.");
  return 0;
}

int PrintCompletion(const std::vector<std::string>& words) {
  const std::string shell = words.size() == 2 ? words[1] : "";
  if (shell == "--help" || shell == "-h") {
    std::puts(
        "Usage: racehive completion bash|zsh\n\n"
        "Prints the completion script. Add `source <(racehive completion bash)` to ~/.bashrc,\n"
        "or the same with zsh to ~/.zshrc, after compinit.");
    return 0;
  }
  if (shell != "bash" && shell != "zsh") {
    return Refuse("name the shell, bash or zsh; see racehive completion --help");
  }
  const std::string_view script = shell == "bash" ? kBashCompletion : kZshCompletion;
  std::fwrite(script.data(), 1, script.size(), stdout);
  return 0;
}

// Returns if there is no pass, or if the program cannot start: the agent then says why.
void RunAloneOnAPass(const std::vector<std::string>& words) {
  const auto dashes = std::ranges::find(words, "--");
  if (words.end() - dashes < 2 || !Pass().Use()) return;
  const std::vector<std::string> command(dashes + 1, words.end());
  execvp(command[0].c_str(), Pointers(command).data());
}

int Dispatch(std::vector<std::string> words) {
  if (words.empty()) return Refuse("no command was given; see racehive --help");
  if (words[0] == "--version") return std::printf("racehive %s\n", kVersion) < 0;
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    if (words.size() == 1) return PrintHelp();
    words = {words[1], "--help"};
  }
  if (words[0] == "completion") return PrintCompletion(words);
  const auto* const route = std::ranges::find(kRoutes, words[0], &Route::command);
  if (route == std::end(kRoutes)) {
    return Refuse("unknown command '" + words[0] + "'; see racehive --help");
  }
  if (!IsInstalled(*route)) return Refuse("'" + words[0] + "' needs the full Racehive archive");

  if (words[0] == "agent") RunAloneOnAPass(words);
  words.insert(words.begin(), layout::Executable(route->executable));
  execv(words[0].c_str(), Pointers(words).data());
  return Refuse("cannot run " + words[0] + ": " + std::strerror(errno));
}

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) { return racehive::Dispatch({argv + 1, argv + argc}); }
