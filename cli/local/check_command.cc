#include "cli/local/check_command.h"

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "base/candidates_path.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "cli/local/run_command.h"
#include "cli/output/output.h"
#include "static-analyzer/instrument/wrapper/unseen_callers.h"

namespace racehive {
namespace {

using Words = std::vector<std::string>;

struct CheckRequest {
  Words sources;
  Words flags;
  Words program_arguments;
  RunRequest run;
};

Words Concatenate(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

bool IsC(const std::string& source) { return source.ends_with(".c"); }

absl::Status Compile(const char* wrapper, const Words& arguments, const ProcessOptions& options) {
  RH_ASSIGN_OR_RETURN(const ProcessResult built,
                      RunProcess(Concatenate({{layout::Executable(wrapper)}, arguments}), options));
  if (built.exit_status != 0) return absl::InvalidArgumentError("the program does not build");
  return absl::OkStatus();
}

absl::Status CompileAndLink(Words inputs, const Words& flags, const std::string& program,
                            const ProcessOptions& options) {
  const bool only_c = absl::c_all_of(inputs, IsC);
  // One command takes one standard, so C sources in a C++ program are compiled apart.
  for (size_t i = 0; i < inputs.size() && !only_c; ++i) {
    if (!IsC(inputs[i])) continue;
    const std::string source = std::exchange(inputs[i], absl::StrCat(program, ".", i, ".o"));
    RH_RETURN_IF_ERROR(
        Compile("racehive-cc", Concatenate({{"-c", source, "-o", inputs[i]}, flags}), options));
  }
  return Compile(only_c ? "racehive-cc" : "racehive-c++",
                 Concatenate({inputs, flags, {"-o", program}}), options);
}

// False if the analysis failed. It has then said why.
absl::StatusOr<bool> Build(const CheckRequest& request, const Words& analysis_options,
                           const std::string& program, const std::string& unseen_callers) {
  const std::string& candidates = request.run.candidates;
  const ProcessOptions options = {
      .environment = {{kCandidatesVariable, candidates}, {kUnseenCallersVariable, unseen_callers}}};
  const Words flags = Concatenate({{"-pthread"}, request.flags});
  if (candidates != kAllCandidates) {
    const Words analyze = {layout::Executable("racehive-analyze"), "analyze", "--quiet"};
    RH_ASSIGN_OR_RETURN(
        const ProcessResult analysed,
        RunProcess(Concatenate({analyze, analysis_options, request.sources, {"--"}, flags}),
                   options));
    if (analysed.exit_status != 0) return false;
  }
  RH_RETURN_IF_ERROR(CompileAndLink(request.sources, flags, program, options));
  return true;
}

absl::StatusOr<int> Check(CheckRequest request) {
  RH_RETURN_IF_ERROR(CheckOutputOptions(request.run.output));
  RH_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  std::string& candidates = request.run.candidates;
  Words options;
  if (candidates.empty()) {
    candidates = folder.path() / kCandidatesFile;
  } else {
    options = {"--candidates", candidates};
  }
  for (const std::string& word : request.program_arguments) options.push_back("--arg=" + word);
  request.run.output.replay =
      absl::StrCat("racehive check --replay {id} ",
                   QuoteCommand(Concatenate({options, request.sources, {"--"}, request.flags})));

  const std::string program = folder.path() / std::filesystem::path(request.sources[0]).stem();
  const std::string unseen_callers = program + ".callers";
  RH_ASSIGN_OR_RETURN(bool built, Build(request, {}, program, unseen_callers));
  if (const Words learnt = OptionsForUnseenCallers(unseen_callers); !learnt.empty()) {
    RH_ASSIGN_OR_RETURN(built, Build(request, learnt, program, unseen_callers));
  }
  if (!built) return kExitCannotRun;
  request.run.run.command = Concatenate({{program}, request.program_arguments});
  return RunAndReport(request.run);
}

}  // namespace

Action DeclareCheck(CLI::App& app) {
  app.description("Analyses the sources of a program, builds it, runs it, and reports its races.");
  app.usage("Usage: racehive check [OPTIONS] SOURCES [-- COMPILER AND LINKER FLAGS]");
  app.footer("Example: racehive check queue.c main.c -- -O2 -Iinclude -lm");
  auto request = std::make_shared<CheckRequest>();
  app.add_option("sources", request->sources, "C and C++ files")
      ->required()
      ->check(CLI::Validator(CLI::ExistingFile).description(""));
  app.add_option(
         "--candidates", request->run.candidates,
         "Keep the candidates in this file, or `all` to probe every access with no analysis")
      ->type_name("FILE")
      ->envname(kCandidatesVariable);
  app.add_option("--arg", request->program_arguments,
                 "An argument for the program; may be repeated")
      ->type_name("WORD")
      ->allow_extra_args(false);
  DeclareRunOptions(app, request->run);
  return [request](const Words& flags) {
    request->flags = flags;
    return Check(*request);
  };
}

}  // namespace racehive
