#include "cli/analyze/analyze.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "static-analyzer/frontend/front_end.h"
#include "static-analyzer/frontend/summary_cache.h"
#include "static-analyzer/path_from_root.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBarWidth = 30;
constexpr size_t kNamedUnknownFunctions = 8;

// One line on a terminal, which is gone again afterwards.
class ProgressBar {
 public:
  ProgressBar(size_t total, bool quiet)
      : total_(total), shown_(!quiet && isatty(STDERR_FILENO) != 0) {
    Draw();
  }
  ~ProgressBar() { Clear(); }

  void Advance() {
    ++done_;
    Draw();
  }
  void Clear() const {
    if (shown_) std::cerr << "\r\x1b[K";
  }

 private:
  void Draw() const {
    if (!shown_) return;
    const size_t filled = kBarWidth * done_ / total_;
    std::cerr << absl::StrCat("\r[", std::string(filled, '#'), std::string(kBarWidth - filled, ' '),
                              "] ", done_, "/", total_,
                              done_ == total_ ? " whole program" : " sources", "\x1b[K");
  }

  size_t total_;
  size_t done_ = 0;
  bool shown_;
};

absl::StatusOr<std::vector<frontend::UnitCommand>> UnitsOf(const AnalyzeRequest& request) {
  if (!request.sources.empty()) return frontend::CommandsForSources(request.sources, request.flags);
  if (request.database.empty())
    return absl::InvalidArgumentError("name the sources, or a build folder with -p");
  if (!request.flags.empty())
    return absl::InvalidArgumentError("with -p, the flags come from compile_commands.json");
  return frontend::ReadCompilationDatabase(request.database);
}

absl::StatusOr<analysis::SourceLine> ParseLine(std::string_view text, const fs::path& root) {
  // As a compiler prints it, the line may be followed by a column and a colon.
  std::string_view file = absl::StripSuffix(absl::StripAsciiWhitespace(text), ":");
  uint32_t line = 0;
  for (uint32_t number = 0; absl::SimpleAtoi(file.substr(file.rfind(':') + 1), &number) &&
                            absl::StrContains(file, ':');) {
    line = number;
    file = file.substr(0, file.rfind(':'));
  }
  if (line == 0)
    return absl::InvalidArgumentError(absl::StrCat("--explain ", text, ": expected FILE:LINE"));
  std::error_code ignored;
  const fs::path path = fs::exists(file, ignored) ? fs::absolute(file) : root / file;
  RH_RETURN_IF_ERROR(ReadFile(path).status());
  return analysis::SourceLine{PathFromRoot(path, root), line};
}

absl::Status PrintExplanations(const analysis::Options& options, const analysis::Result& result) {
  for (size_t i = 0; i < options.explain.size(); ++i) {
    const analysis::SourceLine& line = options.explain[i];
    if (!std::ranges::contains(result.list.files(), line.file, &SourceFile::path)) {
      return absl::NotFoundError(
          absl::StrCat(line.file, " is not among the files that were analysed"));
    }
    for (const std::string& sentence : result.explanations[i]) {
      std::cout << line.file << ":" << line.line << ": " << sentence << "\n";
    }
  }
  return absl::OkStatus();
}

void PrintSummary(const AnalysisSummary& summary, size_t cached) {
  std::cerr << "Analysed units: " << summary.units() << " (" << cached
            << " from the cache). Functions: " << summary.functions()
            << ". Accesses outside the stack: " << summary.accesses() << ", of which "
            << summary.probed_accesses() << " get a probe.\n";
  if (summary.untracked_pointers() != 0) {
    std::cerr << "Pointers with too many targets to follow: " << summary.untracked_pointers()
              << ".\n";
  }
  const auto& unknown = summary.unknown_functions();
  if (unknown.empty()) return;
  const int named = std::min<int>(unknown.size(), kNamedUnknownFunctions);
  std::cerr << "Neither defined nor modelled: "
            << absl::StrJoin(unknown.begin(), unknown.begin() + named, ", ");
  if (named < unknown.size()) std::cerr << " and " << unknown.size() - named << " more";
  std::cerr << ".\n";
}

}  // namespace

absl::StatusOr<analysis::Result> Analyze(const AnalyzeRequest& request) {
  RH_ASSIGN_OR_RETURN(const std::vector<frontend::UnitCommand> units, UnitsOf(request));
  analysis::Options options{.root = request.root.empty() ? frontend::CommonRoot(units)
                                                         : fs::canonical(request.root)};
  std::error_code ignored;
  const std::string models =
      request.models.empty() && fs::exists(kModelsFile, ignored) ? kModelsFile : request.models;
  if (!models.empty()) {
    RH_ASSIGN_OR_RETURN(options.user_models, ReadFile(models));
  }
  for (const std::string& line : request.explain) {
    RH_ASSIGN_OR_RETURN(options.explain.emplace_back(), ParseLine(line, options.root));
  }

  analysis::Program program;
  std::vector<std::string> failures;
  size_t cached = 0;
  ProgressBar progress(units.size(), request.quiet);
  const absl::Status parsed = frontend::SummariseUnits(
      units,
      {options.root, options.user_models,
       request.no_cache ? fs::path() : frontend::SummaryCache::DefaultFolder(), request.jobs},
      [&](frontend::UnitResult unit) {
        cached += unit.cached ? 1 : 0;
        if (unit.summary.ok()) {
          program.Add(*std::move(unit.summary));
        } else {
          failures.push_back(
              absl::StrCat("cannot parse ", unit.file, ": ", unit.summary.status().message()));
          program.AddFailedUnit(unit.file);
        }
        progress.Advance();
      });
  if (!parsed.ok()) return absl::InvalidArgumentError(absl::StrCat(models, ": ", parsed.message()));
  if (!failures.empty()) {
    const bool stops = !request.keep_going || program.units().empty();
    progress.Clear();
    for (size_t i = 0; i + (stops ? 1 : 0) < failures.size(); ++i)
      std::cerr << "racehive analyze: " << failures[i] << "\n";
    if (stops) {
      const bool could_go_on = !request.keep_going && !program.units().empty();
      return absl::InvalidArgumentError(
          failures.back() + (could_go_on ? " (--keep-going treats it as unknown code)" : ""));
    }
  }

  for (const std::string& name : request.called_by_name) program.AddCalledByName(name);
  program.Link();
  for (const std::string& name : request.called_by_name) {
    if (!request.quiet && program.Find(Fingerprint(name)) == analysis::kPlainConstant)
      std::cerr << "racehive analyze: warning: no source defines the symbol " << name << "\n";
  }
  analysis::Result result = analysis::Analyse(program, options);
  progress.Clear();
  RH_RETURN_IF_ERROR(PrintExplanations(options, result));
  if (!request.quiet && request.explain.empty()) PrintSummary(result.list.summary(), cached);
  return result;
}

}  // namespace racehive
