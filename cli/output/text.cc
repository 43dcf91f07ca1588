#include "cli/output/text.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "hive/core/report.h"
#include "hive/core/report_words.h"
#include "static-analyzer/candidates_file.h"

namespace racehive {
namespace {

constexpr int kListedSites = 4;

// ANSI graphic renditions.
constexpr std::string_view kPlain;
constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kYellow = "1;33";

std::string_view Aside(Standing standing) {
  if (standing == NEW) return "";
  return standing == KNOWN ? " (in the baseline)" : " (suppressed)";
}

std::string Excused(std::map<Standing, int> counts) {
  std::string text;
  if (counts[KNOWN] != 0) absl::StrAppend(&text, "; ", counts[KNOWN], " in the baseline");
  if (counts[SUPPRESSED] != 0) absl::StrAppend(&text, "; ", counts[SUPPRESSED], " suppressed");
  return text;
}

class Printer {
 public:
  Printer(const Report& report, const OutputOptions& options, bool colour)
      : report_(report), options_(options), colour_(colour) {}

  std::string Print() && {
    const std::vector<Finding> findings = ListFindings(report_);
    for (const Finding& finding : findings) {
      if (finding.rule->proven && (finding.standing == NEW || options_.all)) PrintFinding(finding);
    }
    PrintCandidates(findings);
    PrintSuppressed(findings);
    PrintBaseline();
    PrintCandidateTotals();
    PrintOutcome(findings);
    return std::move(text_);
  }

  std::string Print(const Finding& finding) && {
    PrintFinding(finding);
    return std::move(text_);
  }

 private:
  template <typename... Parts>
  void Say(std::string_view style, const Parts&... parts) {
    std::string line = absl::StrCat(parts...);
    std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
    if (colour_ && !style.empty()) line = absl::StrCat("\033[", style, "m", line, "\033[0m");
    absl::StrAppend(&text_, line, "\n");
  }

  void PrintStack(const Places& stack) {
    for (const Place& frame : stack) {
      const std::string function = frame.function().empty() ? "??" : frame.function();
      Say(words::IsLibrary(frame.file()) ? kFaint : kPlain, "    ", function,
          frame.file().empty() ? "" : "  " + words::Line(frame));
    }
  }

  void PrintAccess(AccessReport access) {
    if (!options_.all) words::FoldLibraryFrames(access);
    Say(kBold, "  ", words::Capitalised(words::Access(access)), " at ", words::Line(access), " by ",
        words::Thread(access), ":");
    if (!access.text().empty()) Say(kYellow, "    | ", access.text());
    PrintStack(access.stack());
    if (access.locks().empty()) Say(kPlain, "  Holding no lock.");
    for (const LockReport& lock : access.locks()) {
      Say(kPlain, "  Holding ", words::Lock(lock),
          lock.taken().file().empty() ? "" : ", taken at " + words::Line(lock.taken()), ".");
    }
    if (!access.thread_origin().empty()) {
      Say(kPlain, "  ", words::Capitalised(words::Thread(access)), " was started at:");
      PrintStack(access.thread_origin());
    }
    Say(kPlain);
  }

  void PrintSightings(const RaceReport& race) {
    Say(kPlain, "  Seen:    ", words::Count(race.count(), "time"),
        options_.kind == ReportKind::kCrowd ? ", by " + words::Count(race.testers(), "tester")
                                            : "");
  }

  void PrintViolation(const RaceReport& violation) {
    Say(kRed, "CONFINEMENT VIOLATION on ", violation.location(), Aside(violation.standing()));
    Say(kPlain);
    PrintAccess(violation.second());
    Say(kBold, "  It was ", words::Ownership(violation.first()), ":");
    if (!violation.first().text().empty()) Say(kYellow, "    | ", violation.first().text());
    Say(kPlain);
    if (!violation.other_locations().empty()) {
      Say(kPlain, "  Also on: ", absl::StrJoin(violation.other_locations(), ", "));
    }
    PrintSightings(violation);
    Say(kPlain, "  Id:      ", violation.id());
    Say(kPlain);
  }

  void PrintRace(const CandidateReport& candidate, const RaceReport& race) {
    Say(kRed, "DATA RACE on ", race.location(), race.has_harm() ? ", which " : "",
        words::Of(race.harm()), Aside(race.standing()));
    Say(kPlain);
    PrintAccess(race.first());
    PrintAccess(race.second());
    if (!race.other_locations().empty()) {
      Say(kPlain, "  Also on: ", absl::StrJoin(race.other_locations(), ", "));
    }
    if (!candidate.sharing().empty()) Say(kPlain, "  Shared:  ", candidate.sharing());
    Say(kPlain, "  Proof:   ", words::Of(race.proof()));
    PrintSightings(race);
    // With no analysis, a race has no id that another run would know.
    if (options_.replay.empty() || report_.build_id() == FormatId(kAllSitesBuild)) {
      Say(kPlain, "  Id:      ", race.id());
    } else {
      Say(kPlain, "  Replay:  ", absl::StrReplaceAll(options_.replay, {{"{id}", race.id()}}));
    }
    Say(kPlain);
  }

  void PrintFinding(const Finding& finding) {
    if (finding.race == nullptr) return PrintCandidate(*finding.candidate);
    if (finding.rule == &kViolationRule) return PrintViolation(*finding.race);
    PrintRace(*finding.candidate, *finding.race);
  }

  void PrintCandidate(const CandidateReport& candidate) {
    const bool ranked = options_.kind == ReportKind::kAnalysis && candidate.verdict() == UNTESTED;
    Say(kBold,
        ranked ? absl::StrCat("CANDIDATE ", candidate.rank())
               : absl::AsciiStrToUpper(words::Of(candidate.verdict())),
        ": ", candidate.location(), Aside(candidate.standing()));
    if (!ranked) Say(kPlain, "  ", candidate.explanation());
    if (!candidate.reasons().empty()) {
      Say(kPlain, "  Analysis: ", absl::StrJoin(candidate.reasons(), "; "));
    }
    // Writes first: they are the fewer, and every race has one.
    std::vector<const SiteReport*> sites;
    for (const SiteReport& site : candidate.sites()) sites.push_back(&site);
    std::ranges::stable_partition(sites, words::Writes, &SiteReport::kind);
    const size_t shown = options_.all ? sites.size() : std::min<size_t>(sites.size(), kListedSites);
    for (size_t i = 0; i < shown; ++i) {
      const SiteReport& site = *sites[i];
      const std::string_view declared = words::Declaration(site.call());
      Say(kPlain, "    ", declared.empty() ? words::Of(site.kind()) : declared, " at ",
          words::Line(site),
          site.locks().empty() ? "" : " holding " + absl::StrJoin(site.locks(), ", "),
          site.text().empty() ? "" : "  | ", site.text());
    }
    if (shown < sites.size()) Say(kFaint, "    and ", sites.size() - shown, " more");
    Say(kPlain);
  }

  // What fails the command is always listed in full.
  void PrintCandidates(const std::vector<Finding>& findings) {
    absl::flat_hash_set<const CandidateReport*> failing;
    for (const Finding& finding : findings) {
      if (!finding.rule->proven && Fails(finding, options_)) failing.insert(finding.candidate);
    }
    const bool lists_ranks = options_.kind == ReportKind::kAnalysis && options_.baseline.empty();
    int listed = 0;
    int omitted = 0;
    for (const CandidateReport& candidate : report_.candidates()) {
      if (candidate.verdict() == TRUE_RACE || candidate.verdict() == VIOLATED) continue;
      const bool wanted = candidate.has_standing() ? candidate.standing() == NEW : lists_ranks;
      if (options_.all || failing.contains(&candidate) || (wanted && listed < kListedCandidates)) {
        PrintCandidate(candidate);
        ++listed;
      } else if (wanted) {
        ++omitted;
      }
    }
    if (omitted == 0) return;
    Say(kFaint, "And ", omitted, " more; --all lists them.");
    Say(kPlain);
  }

  void PrintSuppressed(const std::vector<Finding>& findings) {
    std::map<std::string_view, int> counts;
    for (const Finding& finding : findings) {
      if (finding.standing == SUPPRESSED) ++counts[finding.suppressed_by];
    }
    if (counts.empty()) return;
    Say(kBold, "Suppressed:");
    for (const auto& [suppression, count] : counts) Say(kPlain, "  ", count, " by ", suppression);
    Say(kPlain);
  }

  void PrintBaseline() {
    for (const bool removable : {false, true}) {
      const auto count =
          std::ranges::count(report_.baseline(), removable, &BaselineEntry::removable);
      if (count == 0) continue;
      Say(removable ? kGreen : kBold,
          removable ? "Removable from the baseline, with `racehive baseline update` ("
                    : "Left to burn down (",
          count, "):");
      int unproven = 0;
      for (const BaselineEntry& entry : report_.baseline()) {
        if (entry.removable() != removable) continue;
        const bool is_candidate = entry.kind() == kCandidateRule.entry;
        if (is_candidate && !options_.all && ++unproven > kListedCandidates) continue;
        const bool missed =
            !entry.seen() && !removable && !is_candidate && options_.kind != ReportKind::kAnalysis;
        Say(kPlain, "  ", entry.kind(), " ", entry.id(), "  ", entry.description(),
            missed ? "  (not seen this time)" : "");
      }
      if (unproven > kListedCandidates)
        Say(kFaint, "  and ", unproven - kListedCandidates, " more");
      Say(kPlain);
    }
  }

  void PrintCandidateTotals() {
    const AnalysisSummary& analysis = report_.analysis();
    if (!analysis.failed_units().empty()) {
      Say(kYellow, "Not analysed, so not checked: ", absl::StrJoin(analysis.failed_units(), ", "));
    }
    const std::string candidates = words::Count(report_.candidates_size(), "candidate");
    if (options_.kind == ReportKind::kAnalysis) {
      return Say(kBold, candidates, " in ", words::Count(analysis.units(), "translation unit"),
                 ". None is a race until it is proven.");
    }
    std::vector<std::string> verdicts;
    for (const Verdict verdict : kVerdictOrder) {
      const auto count =
          std::ranges::count(report_.candidates(), verdict, &CandidateReport::verdict);
      if (count != 0) verdicts.push_back(absl::StrCat(words::Of(verdict), " ", count));
    }
    Say(kPlain, candidates, verdicts.empty() ? "" : ": ", absl::StrJoin(verdicts, ", "), ".");
  }

  std::string Executions() const {
    std::string text = words::Count(report_.executions(), "execution");
    if (report_.failed_executions() != 0) {
      absl::StrAppend(&text, ", of which ", report_.failed_executions(), " failed");
    }
    if (report_.forced_failures() != 0) {
      absl::StrAppend(&text, " (", report_.forced_failures(), " in a forced order)");
    }
    return text;
  }

  void PrintOutcome(const std::vector<Finding>& findings) {
    std::map<Standing, int> races;
    std::map<Standing, int> violations;
    int harmful = 0;
    int failing_candidates = 0;
    for (const Finding& finding : findings) {
      if (finding.rule == &kViolationRule) {
        ++violations[finding.standing];
      } else if (finding.race != nullptr) {
        ++races[finding.standing];
        if (finding.standing == NEW && finding.race->has_harm()) ++harmful;
      } else if (Fails(finding, options_)) {
        ++failing_candidates;
      }
    }
    if (failing_candidates != 0) {
      Say(kRed, "Failing on ", words::Count(failing_candidates, "unproven finding"), ", as asked.");
    }
    if (options_.kind == ReportKind::kAnalysis) return;

    if (!violations.empty()) {
      const std::string excused = Excused(violations);
      const std::string_view noun =
          excused.empty() ? "confinement violation" : "new confinement violation";
      Say(violations[NEW] == 0 ? kGreen : kRed, "Found ", words::Count(violations[NEW], noun),
          excused, ".");
    }
    const std::string others = Excused(races);
    const std::string_view noun =
        options_.baseline.empty() && others.empty() ? "data race" : "new data race";
    if (races[NEW] == 0) return Say(kGreen, "No ", noun, " proven in ", Executions(), others, ".");
    Say(kRed, "Found ", words::Count(races[NEW], noun),
        harmful == 0 ? "" : absl::StrCat(", ", harmful, " harmful,"), " in ", Executions(), others,
        ".");
  }

  const Report& report_;
  const OutputOptions& options_;
  const bool colour_;
  std::string text_;
};

}  // namespace

std::string FormatText(const Report& report, const OutputOptions& options, bool colour) {
  return Printer(report, options, colour).Print();
}

std::string FormatFinding(const Report& report, const Finding& finding,
                          const OutputOptions& options) {
  return Printer(report, options, false).Print(finding);
}

}  // namespace racehive
