#include "cli/output/junit.h"

#include <algorithm>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/utf8.h"
#include "cli/output/findings.h"
#include "cli/output/text.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

std::string Escape(std::string_view text) {
  std::string escaped = absl::StrReplaceAll(
      ValidUtf8(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
  // XML has no way to write these.
  std::ranges::replace_if(escaped, [](char c) { return absl::ascii_iscntrl(c) && c != '\n'; }, ' ');
  return escaped;
}

std::string WhySkipped(const Finding& finding) {
  if (finding.standing == SUPPRESSED) return "Suppressed by " + finding.suppressed_by;
  return finding.standing == KNOWN ? "In the baseline" : "Not proven";
}

}  // namespace

std::string FormatJunit(const Report& report, const OutputOptions& options) {
  int tests = 0;
  int failures = 0;
  int skipped = 0;
  std::string cases;
  const auto add = [&](std::string_view rule, std::string_view name, std::string_view file,
                       std::string_view outcome) {
    ++tests;
    absl::StrAppend(&cases, "    <testcase classname=\"racehive.", rule, "\" name=\"", Escape(name),
                    file.empty() ? "" : "\" file=\"", Escape(file), "\">", outcome,
                    "</testcase>\n");
  };
  const auto failure = [&](std::string_view message, std::string_view details) {
    ++failures;
    return absl::StrCat("<failure message=\"", Escape(message), "\">", Escape(details),
                        "</failure>");
  };

  const std::string failed =
      absl::StrCat(report.failed_executions(), " of ",
                   words::Count(report.executions(), "execution"), " failed");
  const FailedSeed& seed = report.failed_seed();
  const std::string details =
      report.has_failed_seed()
          ? absl::StrCat("Seed ", seed.seed(), ": ", seed.outcome(), "\nReplay: ", seed.replay())
          : failed;
  add("program", options.kind == ReportKind::kAnalysis ? "is analysed" : "runs", "",
      ProgramFailed(report, options) ? failure(failed, details) : "");
  for (const Finding& finding : ListFindings(report)) {
    const bool fails = Fails(finding, options);
    skipped += fails ? 0 : 1;
    add(finding.rule->id, absl::StrCat(finding.title, " [", finding.id, "]"),
        finding.accesses.empty() ? "" : finding.accesses[0].file(),
        fails ? failure(finding.message, FormatFinding(report, finding, options))
              : absl::StrCat("<skipped message=\"", Escape(WhySkipped(finding)), "\"/>"));
  }
  return absl::StrFormat(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"racehive\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n"
      "%s  </testsuite>\n</testsuites>\n",
      tests, failures, skipped, cases);
}

}  // namespace racehive
