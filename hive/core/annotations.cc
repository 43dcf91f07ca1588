#include "hive/core/annotations.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "hive/core/report_words.h"

namespace racehive {
namespace {

constexpr std::string_view kIntendedRace = "RACEHIVE_INTENDED_RACE";
constexpr std::string_view kNoSanitize = R"(no_sanitize("thread"))";

bool IsIntended(const AccessReport& access) {
  return absl::StrContains(access.text(), absl::StrCat(kIntendedRace, "("));
}

// ThreadSanitizer would see no write, or for a spin flag, no write or no read.
bool IsUnsanitized(const CandidateReport& candidate) {
  const auto all_are = [&](bool writes) {
    bool any = false;
    for (const SiteReport& site : candidate.sites()) {
      if (words::Writes(site.kind()) != writes) continue;
      if (!site.unsanitized()) return false;
      any = true;
    }
    return any;
  };
  return all_are(true) || (candidate.verdict() == SPIN_FLAG && all_are(false));
}

// Two sites may share a line, and then each of its proofs must have such a side.
bool IsUnsanitized(const RaceReport& race) {
  const auto has_side = [](const auto& proof) {
    return proof.first().unsanitized() || proof.second().unsanitized();
  };
  return has_side(race) && std::ranges::all_of(race.other_stacks(), has_side);
}

}  // namespace

std::string_view SuppressingAnnotation(const RaceReport& race) {
  if (race.proof() == CONFINEMENT) return "";
  if (IsIntended(race.first()) || IsIntended(race.second())) return kIntendedRace;
  return IsUnsanitized(race) ? kNoSanitize : "";
}

std::string_view SuppressingAnnotation(const CandidateReport& candidate) {
  return IsUnsanitized(candidate) ? kNoSanitize : "";
}

}  // namespace racehive
