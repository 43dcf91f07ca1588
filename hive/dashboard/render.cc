#include "hive/dashboard/render.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/percent_encoding.h"
#include "hive/core/report_words.h"
#include "hive/core/tally.h"
#include "hive/dashboard/templates.h"
#include "inja/inja.hpp"

namespace racehive::dashboard {
namespace {

std::string Grouped(uint64_t number) {
  std::string text = absl::StrCat(number);
  for (size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

std::string Counted(uint64_t number, const std::string& noun) {
  return absl::StrCat(Grouped(number), " ", noun, number == 1 ? "" : "s");
}

std::string Ago(int64_t time) {
  const int64_t seconds = absl::ToUnixSeconds(absl::Now()) - time;
  for (const auto& [length, unit] : {std::pair(86400, "day"), {3600, "hour"}, {60, "minute"}}) {
    if (seconds >= length) return Counted(seconds / length, unit) + " ago";
  }
  return "just now";
}

// The words for the name of a verdict or of a kind of access.
std::string Words(const std::string& name) {
  if (Verdict verdict{}; Verdict_Parse(name, &verdict)) return std::string(words::Of(verdict));
  if (AccessKind kind{}; AccessKind_Parse(name, &kind)) return std::string(words::Of(kind));
  return name;
}

// The length of a bar, in percent. Anything at all stays visible.
std::string Share(double part, double whole) {
  return absl::StrFormat("%.1f", part <= 0 ? 0 : std::clamp(100 * part / whole, 0.8, 100.0));
}

void AddFunctions(inja::Environment& environment) {
  const auto add = [&](const char* name, auto function) {
    environment.add_callback(
        name, 1, [function](inja::Arguments& arguments) { return Json(function(*arguments[0])); });
  };
  add("number", [](const Json& number) { return Grouped(number); });
  add("words", [](const Json& name) { return Words(name); });
  add("sentence", [](const Json& text) { return words::Capitalised(text); });
  add("url", [](const Json& text) { return PercentEncode(text.get<std::string>()); });
  add("library", [](const Json& file) { return words::IsLibrary(file.get<std::string>()); });
  add("ago", [](const Json& time) { return Ago(time); });
  add("date", [](const Json& time) {
    return absl::FormatTime("%Y-%m-%d %H:%M UTC", absl::FromUnixSeconds(time), absl::UTCTimeZone());
  });
  add("percent", [](const Json& value) {
    if (value.is_null()) return std::string("–");
    return absl::StrFormat("%.*f%%", value < 10 ? 2 : 0, value.get<double>());
  });
  add("seconds", [](const Json& value) {
    const double seconds = value;
    return seconds < 1     ? absl::StrFormat("%.0f ms", 1000 * seconds)
           : seconds < 100 ? absl::StrFormat("%.1f s", seconds)
                           : Grouped(static_cast<uint64_t>(seconds)) + " s";
  });
  add("crowd", [](const Json& count) {
    return count >= kCountedTesters ? absl::StrCat(kCountedTesters, " or more testers")
                                    : Counted(count, "tester");
  });
  environment.add_callback(
      "count", 2, [](inja::Arguments& arguments) { return Counted(*arguments[0], *arguments[1]); });
  environment.add_callback(
      "share", 2, [](inja::Arguments& arguments) { return Share(*arguments[0], *arguments[1]); });
  environment.add_callback("largest", 2, [](inja::Arguments& arguments) {
    Json largest = 1;
    for (const Json& row : *arguments[0]) {
      largest = std::max(largest, row.at(arguments[1]->get<std::string>()));
    }
    return largest;
  });
}

}  // namespace

struct Renderer::Templates {
  inja::Environment environment;
  std::map<std::string, inja::Template> pages;
};

Renderer::Renderer() : templates_(std::make_unique<Templates>()) {
  inja::Environment& environment = templates_->environment;
  environment.set_html_autoescape(true);
  environment.set_search_included_templates_in_files(false);
  AddFunctions(environment);
  // A part comes after those that it includes.
  const std::pair<const char*, std::string_view> parts[] = {
      {"source", kSourceHtml},       {"build_options", kBuildOptionsHtml},
      {"layout", kLayoutHtml},       {"pager", kPagerHtml},
      {"race_row", kRaceRowHtml},    {"access", kAccessHtml},
      {"triage", kTriageHtml},       {"analysis", kAnalysisHtml},
      {"proof", kProofHtml},         {"revoke", kRevokeHtml},
      {"sightings", kSightingsHtml}, {"race_heading", kRaceHeadingHtml},
  };
  for (const auto& [name, text] : parts)
    environment.include_template(name, environment.parse(text));
  const std::pair<const char*, std::string_view> pages[] = {
      {"candidate", kCandidateHtml}, {"compare", kCompareHtml},   {"error", kErrorHtml},
      {"list", kListHtml},           {"overview", kOverviewHtml}, {"projects", kProjectsHtml},
      {"race", kRaceHtml},           {"settings", kSettingsHtml}, {"signin", kSigninHtml},
      {"start", kStartHtml},         {"testers", kTestersHtml},   {"violation", kViolationHtml},
  };
  for (const auto& [name, text] : pages) templates_->pages[name] = environment.parse(text);
}

Renderer::~Renderer() = default;

absl::StatusOr<std::string> Renderer::Render(const std::string& page, const Json& data) const {
  try {
    return templates_->environment.render(templates_->pages.at(page), data);
  } catch (const std::exception& error) {
    return absl::InternalError(absl::StrCat("the page '", page, "': ", error.what()));
  }
}

}  // namespace racehive::dashboard
