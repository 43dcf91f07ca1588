#include "cli/output/findings.h"

#include <algorithm>
#include <filesystem>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "hive/core/report_ids.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

constexpr size_t kMaxAccesses = 10;

void PutWritesFirst(std::vector<AccessReport>& accesses) {
  std::ranges::stable_sort(accesses, {}, [](const AccessReport& access) {
    return std::tuple(words::IsLibrary(access.file()), !words::Writes(access.kind()),
                      std::string_view(access.file()), access.line());
  });
}

Finding ProvenFinding(const Rule& rule, const CandidateReport& candidate, const RaceReport& race) {
  return {.rule = &rule,
          .id = race.id(),
          .candidate = &candidate,
          .race = &race,
          .candidates = {candidate.id()},
          .standing = race.standing(),
          .suppressed_by = race.suppressed_by(),
          .accesses = {race.first(), race.second()}};
}

std::string StablePlace(const AccessReport& access) {
  return absl::StrCat(StableFunctionName(access.function()), " (",
                      std::filesystem::path(access.file()).filename().string(), ")");
}

Finding ViolationFinding(const CandidateReport& candidate, const RaceReport& violation) {
  Finding finding = ProvenFinding(kViolationRule, candidate, violation);
  std::ranges::reverse(finding.accesses);
  const AccessReport& access = violation.second();
  finding.title = absl::StrCat(violation.location(), ": ", StablePlace(access));
  finding.message = absl::StrCat(violation.location(), " was ", words::Ownership(violation.first()),
                                 ", but ", words::Thread(access), " made the ",
                                 words::Access(access), " at ", words::Line(access), ".");
  return finding;
}

Finding RaceFinding(const CandidateReport& candidate, const RaceReport& race) {
  Finding finding = ProvenFinding(kRaceRule, candidate, race);
  PutWritesFirst(finding.accesses);
  std::vector<std::string> sides;
  sides.reserve(finding.accesses.size());
  for (const AccessReport& access : finding.accesses) sides.push_back(StablePlace(access));
  std::ranges::sort(sides);
  finding.title = absl::StrCat(race.location(), ": ", absl::StrJoin(sides, " and "));
  const auto side = [&](int i) {
    return absl::StrCat(words::Of(finding.accesses[i].kind()), " at ",
                        words::Line(finding.accesses[i]));
  };
  finding.message =
      absl::StrCat("Data race on ", race.location(), race.has_harm() ? ", which " : "",
                   words::Of(race.harm()), ": the ", side(0), " races with the ", side(1), ".");
  return finding;
}

Finding CandidateFinding(const CandidateReport& candidate) {
  const Rule& rule = candidate.verdict() == SPIN_FLAG   ? kSpinFlagRule
                     : candidate.verdict() == SUSPECTED ? kSuspectedRule
                                                        : kCandidateRule;
  Finding finding{.rule = &rule,
                  .id = candidate.id(),
                  .candidate = &candidate,
                  .candidates = {candidate.id()},
                  .standing = candidate.standing(),
                  .suppressed_by = candidate.suppressed_by(),
                  .title = candidate.location(),
                  .message = absl::StrCat(candidate.location(), ": ", rule.summary, ".")};
  if (!candidate.reasons().empty()) {
    absl::StrAppend(&finding.message, " Analysis: ", absl::StrJoin(candidate.reasons(), "; "), ".");
  }
  for (const SiteReport& site : candidate.sites()) {
    AccessReport& access = finding.accesses.emplace_back();
    access.set_file(site.file());
    access.set_line(site.line());
    access.set_column(site.column());
    access.set_function(site.function());
    access.set_kind(site.kind());
    access.set_text(site.text());
  }
  PutWritesFirst(finding.accesses);
  finding.accesses.resize(std::min(finding.accesses.size(), kMaxAccesses));
  return finding;
}

bool IsAskedFor(const Rule& rule, const OutputOptions& options) {
  return std::ranges::contains(options.fail_on, rule.id);
}

}  // namespace

void MarkUnprovenFindings(const OutputOptions& options, Report& report) {
  const bool judges_ranks =
      options.kind == ReportKind::kAnalysis || IsAskedFor(kCandidateRule, options);
  for (CandidateReport& candidate : *report.mutable_candidates()) {
    const Verdict verdict = candidate.verdict();
    const bool ranks_high =
        (verdict == UNTESTED || verdict == TESTING) && candidate.score() >= options.min_score;
    if (verdict == SPIN_FLAG || verdict == SUSPECTED || (judges_ranks && ranks_high)) {
      candidate.set_standing(NEW);
    }
  }
}

std::vector<Finding> ListFindings(const Report& report) {
  std::vector<Finding> findings;
  absl::flat_hash_map<std::string_view, size_t> positions;
  for (const Harm harm : {CRASH, HANG, NO_HARM}) {
    for (const CandidateReport& candidate : report.candidates()) {
      for (const RaceReport& race : candidate.races()) {
        if (race.harm() != harm) continue;
        positions[race.id()] = findings.size();
        findings.push_back(RaceFinding(candidate, race));
      }
    }
  }
  for (const CandidateReport& candidate : report.candidates()) {
    for (const RaceReport& violation : candidate.violations()) {
      positions[violation.id()] = findings.size();
      findings.push_back(ViolationFinding(candidate, violation));
    }
  }
  for (const CandidateReport& candidate : report.candidates()) {
    for (const std::string& race : candidate.races_elsewhere()) {
      const auto found = positions.find(race);
      if (found != positions.end()) findings[found->second].candidates.push_back(candidate.id());
    }
    if (candidate.has_standing()) findings.push_back(CandidateFinding(candidate));
  }
  return findings;
}

bool Fails(const Finding& finding, const OutputOptions& options) {
  if (finding.standing != NEW) return false;
  // Spin flags and suspects rank above any other candidate.
  return finding.rule->proven || IsAskedFor(*finding.rule, options) ||
         IsAskedFor(kCandidateRule, options);
}

bool ProgramFailed(const Report& report, const OutputOptions& options) {
  return options.kind == ReportKind::kLocalRun &&
         report.failed_executions() > report.forced_failures();
}

}  // namespace racehive
