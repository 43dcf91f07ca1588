// One column for each thread, and one row for each event.
#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "cli/sim/page.h"
#include "cli/sim/trace.h"

namespace racehive::sim {
namespace {

// From the number of each thread to its column.
std::map<uint32_t, int> Columns(const Trace& trace) {
  std::map<uint32_t, int> columns;
  for (const Row& row : trace.rows) columns[row.thread];
  int next = 0;
  for (auto& [thread, column] : columns) column = next++;
  return columns;
}

std::string Summarise(const Trace& trace) {
  std::string text = absl::StrCat("Seed ", trace.seed, ": ", trace.outcome, "\n");
  const size_t switches = trace.script.switches.size();
  if (switches < trace.first_switches) {
    absl::StrAppend(&text, "Shrunk from ", trace.first_switches, " forced switches to ", switches,
                    ".\n");
  }
  if (trace.dropped_events != 0) {
    absl::StrAppend(&text, "The first ", trace.dropped_events, " events are not kept.\n");
  }
  return text;
}

// What the program printed must not steer the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter != '\n' && absl::ascii_iscntrl(letter); }, ' ');
  return text;
}

std::string ShortPlace(const Row& row) {
  constexpr size_t kWidest = 32;
  const std::string name = row.place.substr(row.place.rfind('/') + 1);
  return Printable(name.substr(name.size() - std::min(name.size(), kWidest)));
}

std::string_view ColourOf(const Row& row) {
  if (row.used_at != 0 || row.category == "fault") return "\033[1;33m";
  if (row.category == "failure") return "\033[1;31m";
  if (row.category == "lock" || row.category == "unlock") return "\033[34m";
  if (row.category == "write") return "\033[32m";
  if (row.category == "blocked") return "\033[2m";
  return row.category == "output" ? "\033[1m" : "\033[0m";
}

std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string HtmlCell(const Row& row) {
  std::string cell =
      absl::StrCat("<td class=\"", Escape(row.category), row.used_at != 0 ? " stale" : "",
                   "\" title=\"", Escape(row.function), "\">", Escape(row.text));
  if (row.used_at != 0) {
    absl::StrAppendFormat(&cell,
                          "<strong>Stale: overwritten at <a href=\"#r%1$d\">%1$d</a>, before this "
                          "thread wrote at <a href=\"#r%2$d\">%2$d</a></strong>",
                          row.overwritten_at, row.used_at);
  }
  if (!row.place.empty()) {
    absl::StrAppend(&cell, "<small>", Escape(row.place), " ", Escape(row.source), "</small>");
  }
  return cell + "</td>";
}

std::string EmptyCells(int count) {
  return count > 0 ? absl::StrCat("<td colspan=\"", count, "\"></td>") : "";
}

}  // namespace

std::string DrawText(const Trace& trace, int width, bool colour) {
  const std::map<uint32_t, int> columns = Columns(trace);
  size_t place_width = 0;
  for (const Row& row : trace.rows) place_width = std::max(place_width, ShortPlace(row).size());
  const int margin = static_cast<int>(place_width) + 9;
  // A row has one cell, which may spill over the columns to its right.
  const int step = std::clamp<int>((width - margin) / std::max<int>(columns.size(), 1), 5, 26);

  std::string text = Printable(absl::StrCat(trace.command, "\n", Summarise(trace), "\n"));
  text.append(margin, ' ');
  for (const auto& [thread, column] : columns) {
    absl::StrAppendFormat(&text, "%-*s", step, absl::StrCat(step > 11 ? "thread " : "T", thread));
  }
  absl::StripTrailingAsciiWhitespace(&text);
  text += '\n';
  for (size_t index = 0; index < trace.rows.size(); ++index) {
    const Row& row = trace.rows[index];
    absl::StrAppendFormat(&text, "%5d  %-*s  ", index + 1, place_width, ShortPlace(row));
    for (int column = 0; column < columns.at(row.thread); ++column) {
      absl::StrAppendFormat(&text, "%-*s", step, "|");
    }
    std::string cell = Printable(row.text);
    if (row.used_at != 0) {
      absl::StrAppend(&cell, "  <- stale: overwritten at ", row.overwritten_at,
                      ", before its write at ", row.used_at);
    }
    absl::StrAppend(&text, colour ? ColourOf(row) : "", cell, colour ? "\033[0m\n" : "\n");
  }
  return text;
}

std::string DrawHtml(const Trace& trace) {
  const std::map<uint32_t, int> columns = Columns(trace);
  std::string threads;
  for (const auto& [thread, column] : columns)
    absl::StrAppend(&threads, "<th>Thread ", thread, "</th>");
  std::string rows;
  for (size_t index = 0; index < trace.rows.size(); ++index) {
    const Row& row = trace.rows[index];
    const int column = columns.at(row.thread);
    absl::StrAppend(&rows, "<tr id=\"r", index + 1, "\"><td>", index + 1, "</td>",
                    EmptyCells(column), HtmlCell(row),
                    EmptyCells(static_cast<int>(columns.size()) - column - 1), "</tr>\n");
  }
  return absl::StrReplaceAll(kPageHtml, {{"{command}", Escape(trace.command)},
                                         {"{style}", kPageCss},
                                         {"{summary}", Escape(Summarise(trace))},
                                         {"{threads}", threads},
                                         {"{rows}", rows}});
}

}  // namespace racehive::sim
