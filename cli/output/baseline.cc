#include "cli/output/baseline.h"

#include <algorithm>
#include <optional>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "base/utf8.h"
#include "cli/output/findings.h"
#include "cli/output/text_file.h"
#include "hive/core/report_ids.h"

namespace racehive {
namespace {

constexpr std::string_view kFormatName = "racehive-baseline";
constexpr std::string_view kFormatVersion = "1";

// Tells which entries a report shows to be removable. That a run missed a race shows nothing.
class Clearance {
 public:
  explicit Clearance(const Report& report) : complete_(report.analysis().failed_units().empty()) {
    for (const CandidateReport& candidate : report.candidates()) {
      (candidate.verdict() == LIKELY_FALSE_POSITIVE ? clean_ : open_).insert(candidate.id());
      for (const SiteReport& site : candidate.sites()) {
        if (site.has_violation_id()) confined_lines_.insert(site.violation_id());
      }
    }
    for (const Finding& finding : ListFindings(report)) {
      seen_.emplace(finding.rule->entry, finding.id);
    }
  }

  bool Saw(const std::pair<std::string, std::string>& key) const { return seen_.contains(key); }

  bool Clears(const std::pair<std::string, std::string>& key,
              const std::set<std::string>& candidates) const {
    if (Saw(key)) return false;
    // The object stays a candidate when the offending line is taken away.
    if (key.first == kViolationRule.entry && complete_ && !confined_lines_.contains(key.second)) {
      return true;
    }
    return std::ranges::all_of(candidates, [this](const std::string& id) {
      return clean_.contains(id) || (complete_ && !open_.contains(id));
    });
  }

 private:
  // Where a unit did not parse, a candidate that is absent may only be unseen.
  bool complete_;
  absl::flat_hash_set<std::string> clean_;
  absl::flat_hash_set<std::string> open_;
  absl::flat_hash_set<std::string> confined_lines_;
  absl::flat_hash_set<std::pair<std::string, std::string>> seen_;
};

std::vector<std::string_view> Words(std::string_view text) {
  return absl::StrSplit(text.substr(0, text.find('#')), absl::ByAnyChar(" \t,"), absl::SkipEmpty());
}

// The ids of "KIND ID [on ID...]", or none if the words are anything else.
std::vector<std::string> ParseIds(const std::vector<std::string_view>& words) {
  if (words.empty() || !std::ranges::contains(kRules, words[0], &Rule::entry)) return {};
  if (words[0] == kCandidateRule.entry ? words.size() != 2 : words.size() < 4 || words[2] != "on") {
    return {};
  }
  std::vector<std::string> ids;
  for (size_t i = 1; i < words.size(); i += i == 1 ? 2 : 1) {
    const std::optional<uint64_t> id = ParseId(words[i]);
    if (!id) return {};
    ids.push_back(FormatId(*id));
  }
  return ids;
}

}  // namespace

absl::StatusOr<Baseline> Baseline::Parse(std::string_view file, std::string_view text) {
  Baseline baseline;
  std::vector<std::string> comments;
  bool versioned = false;
  for (const TextLine& line : SplitLines(file, text)) {
    if (line.text.starts_with('#')) {
      (versioned ? comments : baseline.opening_comments_).emplace_back(line.text);
      continue;
    }
    const std::vector<std::string_view> words = Words(line.text);
    if (words.size() == 2 && words[0] == kFormatName) {
      if (words[1] != kFormatVersion) return line.Error("this baseline needs a newer racehive");
      versioned = true;
      continue;
    }
    if (!versioned) return line.Error("not a baseline; `racehive baseline update` writes one");
    const std::vector<std::string> ids = ParseIds(words);
    if (ids.empty())
      return line.Error("expected `race ID on ID`, `violation ID on ID` or `candidate ID`");
    Entry& entry = baseline.entries_[{std::string(words[0]), ids[0]}];
    entry.candidates.insert(ids.begin() + (ids.size() > 1 ? 1 : 0), ids.end());
    if (const size_t mark = line.text.find('#'); mark != line.text.npos) {
      entry.description = absl::StripAsciiWhitespace(line.text.substr(mark + 1));
    }
    entry.comments.insert(entry.comments.end(), comments.begin(), comments.end());
    comments.clear();
  }
  baseline.closing_comments_ = std::move(comments);
  return baseline;
}

std::vector<const std::pair<const Baseline::Key, Baseline::Entry>*> Baseline::Sorted() const {
  std::vector<const std::pair<const Key, Entry>*> sorted;
  sorted.reserve(entries_.size());
  for (const auto& item : entries_) sorted.push_back(&item);
  std::ranges::stable_sort(sorted, {}, [](const auto* item) {
    return std::tuple(item->first.first == kCandidateRule.entry,
                      std::string_view(item->second.description));
  });
  return sorted;
}

std::string Baseline::Format() const {
  std::vector<std::string> lines = opening_comments_;
  lines.push_back(absl::StrCat(kFormatName, " ", kFormatVersion));
  for (const auto* item : Sorted()) {
    const auto& [key, entry] = *item;
    lines.insert(lines.end(), entry.comments.begin(), entry.comments.end());
    std::string& line = lines.emplace_back(absl::StrCat(key.first, " ", key.second));
    if (key.first != kCandidateRule.entry) {
      absl::StrAppend(&line, " on ", absl::StrJoin(entry.candidates, ","));
    }
    if (!entry.description.empty()) absl::StrAppend(&line, "  # ", entry.description);
  }
  lines.insert(lines.end(), closing_comments_.begin(), closing_comments_.end());
  return absl::StrJoin(lines, "\n") + "\n";
}

void Baseline::Apply(Report& report) const {
  const Clearance clearance(report);
  absl::flat_hash_set<std::string_view> known_candidates;
  for (const auto* item : Sorted()) {
    const auto& [key, entry] = *item;
    known_candidates.insert(entry.candidates.begin(), entry.candidates.end());
    BaselineEntry& listed = *report.add_baseline();
    listed.set_kind(key.first);
    listed.set_id(key.second);
    listed.set_description(ValidUtf8(entry.description));
    listed.set_seen(clearance.Saw(key));
    listed.set_removable(clearance.Clears(key, entry.candidates));
  }
  for (CandidateReport& candidate : *report.mutable_candidates()) {
    if (candidate.has_standing() && candidate.standing() == NEW &&
        known_candidates.contains(candidate.id())) {
      candidate.set_standing(KNOWN);
    }
    const auto mark = [this](const Rule& rule, RaceReport& race) {
      if (race.standing() == NEW && entries_.contains({std::string(rule.entry), race.id()})) {
        race.set_standing(KNOWN);
      }
    };
    for (RaceReport& race : *candidate.mutable_races()) mark(kRaceRule, race);
    for (RaceReport& violation : *candidate.mutable_violations()) mark(kViolationRule, violation);
  }
}

Baseline::Changes Baseline::Update(std::span<const Report> reports, bool add) {
  Changes changes;
  const std::vector<Clearance> clearances(reports.begin(), reports.end());
  changes.removed = static_cast<int>(std::erase_if(entries_, [&](const auto& item) {
    return std::ranges::all_of(clearances, [&](const Clearance& clearance) {
      return clearance.Clears(item.first, item.second.candidates);
    });
  }));
  for (const Report& report : reports) {
    for (Finding& finding : ListFindings(report)) {
      const Key key(finding.rule->entry, finding.id);
      const bool known = entries_.contains(key);
      if (!known && (!add || finding.standing == SUPPRESSED)) continue;
      Entry& entry = entries_[key];
      entry.candidates.insert(finding.candidates.begin(), finding.candidates.end());
      if (known) continue;
      ++changes.added;
      std::ranges::replace_if(finding.title, absl::ascii_iscntrl, ' ');
      entry.description = std::move(finding.title);
    }
  }
  return changes;
}

}  // namespace racehive
