#include "cli/agent/status.h"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "agent/leases.h"
#include "agent/session.h"
#include "agent/spool.h"
#include "agent/state.h"
#include "google/protobuf/util/json_util.h"

namespace racehive {
namespace {

void PrintLine(std::string_view label, std::string text) {
  if (text.empty()) return;
  // Some of it is the hive's text, which must not drive the terminal.
  std::ranges::replace_if(text, absl::ascii_iscntrl, '?');
  absl::PrintF("%-14s%s\n", label, text);
}

void PrintReports(std::string_view heading, std::span<const Spool::Item> items) {
  if (items.empty()) return;
  absl::PrintF("%s:\n", heading);
  for (const Spool::Item& item : items) {
    Evidence evidence;
    std::string json;
    const bool whole = evidence.ParseFromString(item.evidence) &&
                       google::protobuf::util::MessageToJsonString(evidence, &json).ok();
    absl::PrintF("%s\n", whole ? json : "(damaged)");
  }
  absl::PrintF("\n");
}

std::string DescribeCost(const AgentState& state) {
  const absl::Duration left = Budget().balance - absl::Microseconds(state.spent_micros());
  return absl::StrFormat("%.3f s on %.1f s of the programs' CPU time; %.3f s left in the budget",
                         static_cast<double>(state.overhead_micros()) / 1e6,
                         static_cast<double>(state.cpu_micros()) / 1e6,
                         absl::ToDoubleSeconds(left));
}

void PrintProject(const std::filesystem::path& folder, bool all_reports) {
  const AgentState state = StateFile(folder).Read();
  Spool spool(folder);
  const std::vector<Spool::Item> waiting = spool.List(Spool::Shelf::kWaiting);
  const std::vector<Spool::Item> sent = spool.List(Spool::Shelf::kSent);
  // First, because one report can fill a screen.
  if (all_reports) {
    PrintReports("Sent", sent);
    PrintReports("Refused", spool.List(Spool::Shelf::kRefused));
    PrintReports("Waiting", waiting);
  } else if (!sent.empty()) {
    PrintReports("The last report sent (--all shows more)", std::span(sent).last(1));
  }
  PrintLine("Folder", folder);
  PrintLine("Hive", state.hive());
  PrintLine("Last contact",
            state.last_contact() == 0
                ? "never"
                : absl::FormatTime("%F %T", absl::FromUnixSeconds(state.last_contact()),
                                   absl::LocalTimeZone()));
  PrintLine("Last attempt", state.failure());
  PrintLine("Executions", absl::StrCat(state.executions()));
  PrintLine("Cost", DescribeCost(state));
  PrintLine("Reports", absl::StrFormat("%d sent, %d waiting, %d refused, %d dropped", state.sent(),
                                       waiting.size(), state.refused(), state.dropped()));
  PrintLine("Last refusal", state.last_refusal());
  for (const Lease& lease : state.leases()) {
    const Assignment next = AssignmentOf(lease, lease.steering(), absl::Now());
    const auto steered = std::ranges::count_if(
        next.tasks(), [](const Task& task) { return task.pauses_size() > 0; });
    PrintLine("Next tasks", absl::StrFormat("build %016x: %d to watch, %d of them steered",
                                            next.build_id(), next.tasks_size(), steered));
  }
}

}  // namespace

int PrintStatus(bool all_reports) {
  const std::vector<std::filesystem::path> folders = ListStateFolders();
  if (folders.empty()) absl::PrintF("No agent has served an instrumented program for this user.\n");
  for (const std::filesystem::path& folder : folders) {
    if (folder != folders.front()) absl::PrintF("\n");
    PrintProject(folder, all_reports);
  }
  return 0;
}

}  // namespace racehive
