#include <set>

#include "absl/strings/str_cat.h"
#include "cli/sim/trace.h"
#include "nlohmann/json.hpp"

namespace racehive::sim {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;
// Rows are evenly spaced: on the virtual clock, one long sleep would hide all else.
constexpr uint64_t kRowMicros = 10;

Json EventAt(const char* phase, std::string_view category, std::string_view name, const Row& row,
             uint64_t number) {
  return {{"ph", phase}, {"cat", category},   {"name", name},
          {"pid", 1},    {"tid", row.thread}, {"ts", number * kRowMicros}};
}

Json Naming(const char* what, uint32_t thread, std::string_view name) {
  return {{"ph", "M"}, {"name", what}, {"pid", 1}, {"tid", thread}, {"args", {{"name", name}}}};
}

void AddRow(const Trace& trace, uint64_t number, Json& events) {
  const Row& row = trace.rows[number - 1];
  Json slice = EventAt("X", row.category, row.text, row, number);
  slice["dur"] = kRowMicros - 1;
  slice["args"] = {{"place", row.place},
                   {"function", row.function},
                   {"source", row.source},
                   {"object", row.object},
                   {"virtual_nanos", row.nanos}};
  if (row.used_at != 0) {
    slice["args"]["stale"] = {{"overwritten_at", row.overwritten_at}, {"used_at", row.used_at}};
  }
  events.push_back(std::move(slice));
  if (row.category == "lock" || row.category == "unlock") {
    Json held = EventAt(row.category == "lock" ? "b" : "e", "held",
                        absl::StrCat(row.object, " held by thread ", row.thread), row, number);
    held["id"] = absl::StrCat(row.object, "-", row.thread);
    events.push_back(std::move(held));
  }
  if (row.used_at == 0) return;
  // An arrow from the read to the write that it was stale for.
  for (const auto& [phase, at] : {std::pair("s", number), std::pair("f", row.used_at)}) {
    Json end = EventAt(phase, "stale", "stale read", row, at);
    end["id"] = number;
    end["bp"] = "e";
    events.push_back(std::move(end));
  }
}

Row ParseRow(const Json& event) {
  const Json& details = event.at("args");
  const auto stale = [&](const char* key) {
    return details.contains("stale") ? details.at("stale").at(key).get<uint64_t>() : 0;
  };
  return {.thread = event.at("tid"),
          .nanos = details.at("virtual_nanos"),
          .category = event.at("cat"),
          .text = event.at("name"),
          .object = details.at("object"),
          .place = details.at("place"),
          .function = details.at("function"),
          .source = details.at("source"),
          .overwritten_at = stale("overwritten_at"),
          .used_at = stale("used_at")};
}

}  // namespace

std::string FormatJson(const Trace& trace) {
  Json events = Json::array({Naming("process_name", 1, trace.command)});
  std::set<uint32_t> named;
  for (uint64_t number = 1; number <= trace.rows.size(); ++number) {
    if (const uint32_t thread = trace.rows[number - 1].thread; named.insert(thread).second) {
      events.push_back(Naming("thread_name", thread, absl::StrCat("thread ", thread)));
    }
    AddRow(trace, number, events);
  }
  Json switches = Json::array();
  for (const Switch& made : trace.script.switches) {
    switches.push_back({made.thread, made.step, made.next});
  }
  // The seed is text, since JavaScript would round it.
  const Json ours = {{"version", kVersion},
                     {"command", trace.command},
                     {"outcome", trace.outcome},
                     {"seed", absl::StrCat(trace.seed)},
                     {"faults", trace.faults},
                     {"max_pause_nanos", trace.max_pause_nanos},
                     {"process", trace.script.process},
                     {"switches", std::move(switches)},
                     {"first_switches", trace.first_switches},
                     {"dropped_events", trace.dropped_events}};
  const auto dump = [](const Json& value) {
    return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  };
  // The events come first, for viewers that stop at a key that they do not know.
  return absl::StrCat("{\"traceEvents\":", dump(events), ",\"metadata\":{\"racehive\":", dump(ours),
                      "}}\n");
}

absl::StatusOr<Trace> ParseTrace(std::string_view file, std::string_view json) try {
  const Json parsed = Json::parse(json);
  const Json& ours = parsed.at("metadata").at("racehive");
  if (ours.at("version") != kVersion) {
    return absl::InvalidArgumentError(
        absl::StrCat(file, " is a trace from another release of Racehive"));
  }
  Trace trace = {.command = ours.at("command"),
                 .outcome = ours.at("outcome"),
                 .seed = std::stoull(ours.at("seed").get<std::string>()),
                 .faults = ours.at("faults"),
                 .max_pause_nanos = ours.at("max_pause_nanos"),
                 .script = {.process = ours.at("process")},
                 .first_switches = ours.at("first_switches"),
                 .dropped_events = ours.at("dropped_events")};
  for (const Json& made : ours.at("switches")) {
    trace.script.switches.push_back({.thread = made.at(0), .next = made.at(2), .step = made.at(1)});
  }
  for (const Json& event : parsed.at("traceEvents")) {
    if (event.at("ph") == "X") trace.rows.push_back(ParseRow(event));
  }
  return trace;
} catch (const std::exception&) {
  return absl::InvalidArgumentError(
      absl::StrCat(file, " is not a trace; make one with racehive sim --trace"));
}

}  // namespace racehive::sim
