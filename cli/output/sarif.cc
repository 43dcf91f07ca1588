#include "cli/output/sarif.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/percent_encoding.h"
#include "base/version.h"
#include "cli/output/findings.h"
#include "hive/core/report_words.h"
#include "nlohmann/json.hpp"

namespace racehive {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

// GitHub refuses a run with more.
constexpr size_t kMaxResults = 25'000;

// Brackets would be read as a link.
Json Message(std::string_view text) {
  return {{"text", absl::StrReplaceAll(text, {{"[", "\\["}, {"]", "\\]"}})}};
}

// Clang counts bytes, and SARIF counts UTF-16 code units.
size_t Utf16Length(std::string_view text) {
  size_t units = 0;
  for (const unsigned char byte : text) units += byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80 ? 1 : 0;
  return units;
}

// Finds the report's places in the repository.
class Checkout {
 public:
  explicit Checkout(const fs::path& root) : root_(root), top_(root) {
    std::error_code ignored;
    // A hive's report may come from a machine where the checkout was elsewhere.
    present_ = fs::is_directory(root_, ignored);
    for (fs::path folder = root_; present_; folder = folder.parent_path()) {
      if (fs::exists(folder / ".git", ignored)) {
        top_ = folder;
        break;
      }
      if (!folder.has_relative_path()) break;
    }
  }

  template <typename Located>
  Json Location(const Located& place, std::string_view message) {
    Json location = {{"message", Message(message)}};
    if (!place.function().empty()) {
      location["logicalLocations"] = Json::array({{{"fullyQualifiedName", place.function()}}});
    }
    if (place.file().empty()) return location;
    const fs::path absolute = (root_ / place.file()).lexically_normal();
    const fs::path relative = absolute.lexically_relative(top_);
    const bool inside = !relative.empty() && *relative.begin() != "..";
    Json& physical = location["physicalLocation"];
    physical["artifactLocation"] =
        inside ? Json{{"uri", PercentEncode(relative.string(), "/")}, {"uriBaseId", "%SRCROOT%"}}
               : Json{{"uri", "file://" + PercentEncode(absolute.string(), "/")}};
    physical["region"] = Region(LineOf(present_ ? absolute : fs::path(place.file()), place.line()),
                                place.line(), place.column(), place.text());
    return location;
  }

 private:
  // From the access to the end of its line.
  static Json Region(std::string_view source, uint32_t line, uint32_t column,
                     std::string_view text) {
    size_t start = std::max(column, 1U);
    size_t end = std::max(start, Utf16Length(text)) + 1;
    source = absl::StripTrailingAsciiWhitespace(source);
    if (start <= source.size()) {
      start = Utf16Length(source.substr(0, start - 1)) + 1;
      end = Utf16Length(source) + 1;
    }
    line = std::max(line, 1U);
    return {{"startLine", line}, {"startColumn", start}, {"endLine", line}, {"endColumn", end}};
  }

  // Empty if it cannot be read.
  std::string_view LineOf(const fs::path& file, uint32_t line) {
    const auto [entry, added] = files_.try_emplace(file);
    if (std::error_code ignored; added && fs::is_regular_file(file, ignored)) {
      const std::string contents = ReadFile(file).value_or("");
      entry->second = absl::StrSplit(WithoutByteOrderMark(contents), '\n');
    }
    return line - 1 < entry->second.size() ? entry->second[line - 1] : std::string_view();
  }

  fs::path root_;
  fs::path top_;
  bool present_ = false;
  std::map<fs::path, std::vector<std::string>> files_;
};

Json Rules() {
  Json rules = Json::array();
  for (const Rule& rule : kRules) {
    rules.push_back({{"id", rule.id},
                     {"name", rule.name},
                     {"shortDescription", {{"text", rule.summary}}},
                     {"fullDescription", {{"text", rule.help}}},
                     {"help", {{"text", rule.help}, {"markdown", rule.help}}},
                     {"defaultConfiguration", {{"level", rule.proven ? "error" : "warning"}}},
                     {"properties",
                      {{"tags", Json::array({"concurrency", "external/cwe/cwe-362"})},
                       {"precision", rule.proven ? "very-high" : "medium"}}}});
  }
  return rules;
}

// The way that one thread came, outermost call first.
Json CodeFlow(const AccessReport& access, Checkout& checkout) {
  Json steps = Json::array();
  for (const Place& frame : std::views::reverse(access.stack())) {
    if (words::IsLibrary(frame.file())) continue;
    steps.push_back({{"location", checkout.Location(frame, frame.function())}});
  }
  if (steps.empty()) return nullptr;
  return {{"message", Message(absl::StrCat(words::Access(access), " by ", words::Thread(access)))},
          {"threadFlows", Json::array({{{"locations", steps}}})}};
}

Json Result(const Finding& finding, const OutputOptions& options, Checkout& checkout) {
  const char* const unfailing =
      finding.rule->proven || finding.standing == NEW ? "warning" : "note";
  Json result = {{"ruleId", finding.rule->id},
                 {"ruleIndex", finding.rule - kRules},
                 {"level", Fails(finding, options) ? "error" : unfailing},
                 {"message", Message(finding.message)},
                 {"partialFingerprints", {{"primaryLocationLineHash", finding.id + ":1"}}}};
  for (size_t i = 0; i < finding.accesses.size(); ++i) {
    const AccessReport& access = finding.accesses[i];
    Json location = checkout.Location(access, words::Access(access));
    if (i != 0) location["id"] = i;
    result[i == 0 ? "locations" : "relatedLocations"].push_back(std::move(location));
    if (Json flow = CodeFlow(access, checkout); !flow.is_null()) {
      result["codeFlows"].push_back(std::move(flow));
    }
  }
  if (finding.accesses.size() > 1) {
    // GitHub shows a related location only where the message links to it.
    result["message"]["text"].get_ref<std::string&>() += finding.rule == &kViolationRule
                                                             ? " See [the declaration](1)."
                                                             : " See [the other access](1).";
  }
  if (!options.baseline.empty()) {
    result["baselineState"] = finding.standing == NEW ? "new" : "unchanged";
  }
  if (finding.standing == SUPPRESSED) {
    result["suppressions"] =
        Json::array({{{"kind", "external"}, {"justification", finding.suppressed_by}}});
  }
  return result;
}

}  // namespace

std::string FormatSarif(const Report& report, const OutputOptions& options) {
  Checkout checkout(fs::absolute(report.root().empty() ? "." : report.root()).lexically_normal());
  Json results = Json::array();
  for (const Finding& finding : ListFindings(report)) {
    if (results.size() == kMaxResults) break;
    if (!finding.accesses.empty()) results.push_back(Result(finding, options, checkout));
  }
  const Json driver = {{"name", "Racehive"}, {"semanticVersion", kVersion}, {"rules", Rules()}};
  const Json run = {
      {"tool", {{"driver", driver}}}, {"columnKind", "utf16CodeUnits"}, {"results", results}};
  const Json log = {{"$schema",
                     "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                     "sarif-schema-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}};
  return log.dump(1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace racehive
