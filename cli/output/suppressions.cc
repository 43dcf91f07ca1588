#include "cli/output/suppressions.h"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "cli/output/text_file.h"
#include "hive/core/annotations.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

constexpr std::string_view kOtherKinds[] = {"mutex", "thread", "signal", "deadlock",
                                            "called_from_lib"};

// A pattern matches anywhere unless ^ or $ anchors it, and only * is special.
std::string ToGlob(std::string_view pattern) {
  const bool from_start = absl::ConsumePrefix(&pattern, "^");
  const bool to_end = absl::ConsumeSuffix(&pattern, "$");
  return absl::StrCat(from_start ? "" : "*",
                      absl::StrReplaceAll(pattern, {{"\\", "\\\\"}, {"?", "\\?"}, {"[", "\\["}}),
                      to_end ? "" : "*");
}

// "Cache::Get(int) const" becomes "Cache::Get$". Empty if the pattern has no parameters.
std::string WithoutParameters(std::string_view pattern) {
  for (size_t open = pattern.find('(', 1); open != pattern.npos;
       open = pattern.find('(', open + 1)) {
    const std::string_view name = pattern.substr(0, open);
    if (pattern.substr(open).starts_with("(anonymous") || name.ends_with("operator")) continue;
    // A name that is all wildcards would match every function.
    return std::ranges::any_of(name, absl::ascii_isalnum) ? absl::StrCat(name, "$") : "";
  }
  return "";
}

bool Matches(const std::string& glob, const std::string& name) {
  return !glob.empty() && !name.empty() && fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

}  // namespace

absl::Status Suppressions::Parse(std::string_view file, std::string_view text) {
  for (const TextLine& line : SplitLines(file, text)) {
    if (line.text.starts_with('#')) continue;
    const size_t colon = line.text.find(':');
    const std::string_view kind = absl::StripAsciiWhitespace(line.text.substr(0, colon));
    if (colon != line.text.npos && std::ranges::contains(kOtherKinds, kind)) continue;
    if (colon == line.text.npos || (kind != "race" && kind != "race_top")) {
      return line.Error("not a suppression; write race:PATTERN, in UTF-8");
    }
    const std::string_view pattern = absl::StripAsciiWhitespace(line.text.substr(colon + 1));
    if (pattern.empty()) return line.Error("the pattern is empty, which would suppress every race");
    if (std::ranges::any_of(pattern, absl::ascii_iscntrl)) {
      return line.Error("the pattern holds a control character");
    }
    const std::string function = WithoutParameters(pattern);
    suppressions_.push_back({.text = absl::StrCat(kind, ":", pattern),
                             .top_only = kind == "race_top",
                             .glob = ToGlob(pattern),
                             .function_glob = function.empty() ? "" : ToGlob(function)});
  }
  return absl::OkStatus();
}

void Suppressions::Apply(Report& report) const {
  const auto mark = [](const Suppression* found, auto& finding) {
    std::string_view cause = SuppressingAnnotation(finding);
    if (cause.empty() && found != nullptr) cause = found->text;
    if (cause.empty()) return;
    finding.set_standing(SUPPRESSED);
    finding.set_suppressed_by(cause);
  };
  for (CandidateReport& candidate : *report.mutable_candidates()) {
    if (candidate.has_standing()) mark(Find(candidate, report.root()), candidate);
    for (auto* proven : {candidate.mutable_races(), candidate.mutable_violations()}) {
      for (RaceReport& race : *proven) mark(Find(candidate, race, report.root()), race);
    }
  }
}

bool Suppressions::Suppression::MatchesPlace(const std::string& function, const std::string& file,
                                             const std::string& root) const {
  // The folders above the root count only for a pattern that is a path. Otherwise a checkout in
  // /home/cache would let race:cache hide every race.
  return Matches(glob, function) || Matches(function_glob, function) || Matches(glob, file) ||
         (!file.empty() && absl::StrContains(text, '/') &&
          Matches(glob, std::filesystem::path(root) / file));
}

bool Suppressions::Suppression::MatchesAccess(const AccessReport& access,
                                              const std::string& root) const {
  // To ThreadSanitizer, the library call is the innermost frame.
  if (Matches(glob, access.call()) || Matches(function_glob, access.call())) return true;
  const auto considered = [this](const auto& all) {
    return top_only ? std::min(all.size(), 1) : all.size();
  };
  const auto& stack = access.stack();
  const auto& modules = access.modules();
  return std::any_of(stack.begin(), stack.begin() + considered(stack),
                     [&](const Place& frame) {
                       return MatchesPlace(frame.function(), frame.file(), root);
                     }) ||
         std::any_of(modules.begin(), modules.begin() + considered(modules),
                     [this](const std::string& module) { return Matches(glob, module); });
}

// A race that was also reached by a stack that nothing matches still counts.
const Suppressions::Suppression* Suppressions::Find(const CandidateReport& candidate,
                                                    const RaceReport& race,
                                                    const std::string& root) const {
  const auto find = [&](const auto& proof) -> const Suppression* {
    const auto found = std::ranges::find_if(suppressions_, [&](const Suppression& suppression) {
      return (!suppression.top_only && Matches(suppression.glob, candidate.location())) ||
             (race.proof() != CONFINEMENT && suppression.MatchesAccess(proof.first(), root)) ||
             suppression.MatchesAccess(proof.second(), root);
    });
    return found == suppressions_.end() ? nullptr : &*found;
  };
  return std::ranges::all_of(race.other_stacks(), find) ? find(race) : nullptr;
}

// With no stacks to go by, the name must match, or else every write: each race has one.
const Suppressions::Suppression* Suppressions::Find(const CandidateReport& candidate,
                                                    const std::string& root) const {
  const auto found = std::ranges::find_if(suppressions_, [&](const Suppression& suppression) {
    if (!suppression.top_only && Matches(suppression.glob, candidate.location())) return true;
    bool any = false;
    for (const SiteReport& site : candidate.sites()) {
      if (!words::Writes(site.kind())) continue;
      if (!suppression.MatchesPlace(site.function(), site.file(), root)) return false;
      any = true;
    }
    return any;
  });
  return found == suppressions_.end() ? nullptr : &*found;
}

}  // namespace racehive
