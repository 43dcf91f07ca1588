#include "cli/output/text.h"

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "hive/core/report.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

constexpr int kListedCandidates = 10;
constexpr int kListedSites = 4;

// ANSI graphic renditions.
constexpr std::string_view kPlain;
constexpr std::string_view kBold = "1";
constexpr std::string_view kFaint = "2";
constexpr std::string_view kRed = "1;31";
constexpr std::string_view kGreen = "1;32";
constexpr std::string_view kYellow = "1;33";

std::string Capitalised(std::string_view text) {
  std::string result(text);
  if (!result.empty()) result[0] = absl::ascii_toupper(result[0]);
  return result;
}

class Printer {
 public:
  Printer(const Report& report, const OutputOptions& options, bool colour)
      : report_(report), options_(options), colour_(colour) {}

  std::string Print() && {
    PrintRaces();
    PrintCandidates();
    PrintTotals();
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

  void PrintAccess(const AccessReport& access) {
    Say(kBold, "  ", Capitalised(words::Access(access)), " at ", words::Line(access), " by ",
        words::Thread(access), ":");
    if (!access.text().empty()) Say(kYellow, "    | ", access.text());
    PrintStack(access.stack());
    if (access.locks().empty()) Say(kPlain, "  Holding no lock.");
    for (const LockReport& lock : access.locks()) {
      Say(kPlain, "  Holding ", words::Lock(lock),
          lock.taken().file().empty() ? "" : ", taken at " + words::Line(lock.taken()), ".");
    }
    if (!access.thread_origin().empty()) {
      Say(kPlain, "  ", Capitalised(words::Thread(access)), " was started at:");
      PrintStack(access.thread_origin());
    }
    Say(kPlain);
  }

  void PrintRace(const CandidateReport& candidate, const RaceReport& race) {
    Say(kRed, "DATA RACE on ", candidate.location(), race.has_harm() ? ", which " : "",
        words::Of(race.harm()));
    Say(kPlain);
    PrintAccess(race.first());
    PrintAccess(race.second());
    if (!race.other_locations().empty()) {
      Say(kPlain, "  Also on: ", absl::StrJoin(race.other_locations(), ", "));
    }
    if (!candidate.sharing().empty()) Say(kPlain, "  Shared:  ", candidate.sharing());
    Say(kPlain, "  Proof:   ", words::Of(race.proof()));
    Say(kPlain, "  Seen:    ", words::Count(race.count(), "time"),
        options_.kind == ReportKind::kCrowd ? ", by " + words::Count(race.testers(), "tester")
                                            : "");
    if (options_.replay.empty()) {
      Say(kPlain, "  Id:      ", race.id());
    } else {
      Say(kPlain, "  Replay:  ", absl::StrReplaceAll(options_.replay, {{"{id}", race.id()}}));
    }
    Say(kPlain);
  }

  void PrintRaces() {
    for (const Harm harm : {CRASH, HANG, NO_HARM}) {
      for (const CandidateReport& candidate : report_.candidates()) {
        for (const RaceReport& race : candidate.races()) {
          if (race.harm() == harm) PrintRace(candidate, race);
        }
      }
    }
  }

  void PrintCandidate(const CandidateReport& candidate) {
    const bool ranked = options_.kind == ReportKind::kAnalysis && candidate.verdict() == UNTESTED;
    Say(kBold,
        ranked ? absl::StrCat("CANDIDATE ", candidate.rank())
               : absl::AsciiStrToUpper(words::Of(candidate.verdict())),
        ": ", candidate.location());
    if (!ranked) Say(kPlain, "  ", candidate.explanation());
    if (!candidate.reasons().empty()) {
      Say(kPlain, "  Analysis: ", absl::StrJoin(candidate.reasons(), "; "));
    }
    // Writes first: they are the fewer, and every race has one.
    std::vector<const SiteReport*> sites;
    for (const SiteReport& site : candidate.sites()) sites.push_back(&site);
    std::ranges::stable_partition(sites, [](const SiteReport* site) {
      return site->kind() != READ && site->kind() != ATOMIC_READ;
    });
    const size_t shown = options_.all ? sites.size() : std::min<size_t>(sites.size(), kListedSites);
    for (size_t i = 0; i < shown; ++i) {
      const SiteReport& site = *sites[i];
      Say(kPlain, "    ", words::Of(site.kind()), " at ", words::Line(site),
          site.locks().empty() ? "" : " holding " + absl::StrJoin(site.locks(), ", "),
          site.text().empty() ? "" : "  | ", site.text());
    }
    if (shown < sites.size()) Say(kFaint, "    and ", sites.size() - shown, " more");
    Say(kPlain);
  }

  void PrintCandidates() {
    int wanted = 0;
    for (const CandidateReport& candidate : report_.candidates()) {
      const Verdict verdict = candidate.verdict();
      const bool needs_attention =
          verdict == SPIN_FLAG || verdict == SUSPECTED || options_.kind == ReportKind::kAnalysis;
      if (verdict == TRUE_RACE || !(needs_attention || options_.all)) continue;
      if (++wanted <= kListedCandidates || options_.all) PrintCandidate(candidate);
    }
    if (wanted > kListedCandidates && !options_.all) {
      Say(kFaint, "And ", wanted - kListedCandidates, " more; --all lists them.");
      Say(kPlain);
    }
  }

  void PrintAnalysisTotals() {
    const AnalysisSummary& analysis = report_.analysis();
    Say(kBold, words::Count(report_.candidates_size(), "candidate"), " in ",
        words::Count(analysis.units(), "translation unit"), ". None is a race until it is proven.");
  }

  void PrintTotals() {
    const auto& failed_units = report_.analysis().failed_units();
    if (!failed_units.empty()) {
      Say(kYellow, "Not analysed, so not checked: ", absl::StrJoin(failed_units, ", "));
    }
    if (options_.kind == ReportKind::kAnalysis) return PrintAnalysisTotals();

    std::vector<std::string> verdicts;
    for (const Verdict verdict : kVerdictOrder) {
      const auto count =
          std::ranges::count(report_.candidates(), verdict, &CandidateReport::verdict);
      if (count != 0) verdicts.push_back(absl::StrCat(words::Of(verdict), " ", count));
    }
    Say(kPlain, words::Count(report_.candidates_size(), "candidate"), verdicts.empty() ? "" : ": ",
        absl::StrJoin(verdicts, ", "), ".");

    int races = 0;
    int harmful = 0;
    for (const CandidateReport& candidate : report_.candidates()) {
      for (const RaceReport& race : candidate.races()) {
        ++races;
        harmful += static_cast<int>(race.has_harm());
      }
    }
    std::string executions = words::Count(report_.executions(), "execution");
    if (report_.failed_executions() != 0) {
      absl::StrAppend(&executions, ", of which ", report_.failed_executions(), " failed");
    }
    if (report_.forced_failures() != 0) {
      absl::StrAppend(&executions, " (", report_.forced_failures(), " in a forced order)");
    }
    if (races == 0) return Say(kGreen, "No data race proven in ", executions, ".");
    Say(kRed, "Found ", words::Count(races, "data race"),
        harmful == 0 ? "" : absl::StrCat(", ", harmful, " harmful,"), " in ", executions, ".");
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

}  // namespace racehive
