// A run in words: what a trace file holds, and what is drawn from it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/sim/run.h"

namespace racehive::sim {

struct Row {
  uint32_t thread = 0;
  int64_t nanos = 0;
  // One of read, write, lock, unlock, blocked, sync, thread, time, io, output, fault and failure.
  std::string category;
  // "read v1 = 100".
  std::string text;
  // The name of what it acts on, such as "v1" or "L2".
  std::string object;
  // "bank.cc:21".
  std::string place;
  std::string function;
  std::string source;
  // For a stale read, the rows, from 1, of the other thread's write and of its own thread's.
  uint64_t overwritten_at = 0;
  uint64_t used_at = 0;
};

struct Trace {
  std::string command;
  // "exited with status 1", and then a line for each detail.
  std::string outcome;
  uint64_t seed = 0;
  uint32_t faults = 0;
  int64_t max_pause_nanos = 0;
  Script script;
  // Before shrinking.
  uint64_t first_switches = 0;
  // Those before the first row.
  uint64_t dropped_events = 0;
  std::vector<Row> rows;
};

// Chrome's trace event format, which Perfetto opens.
std::string FormatJson(const Trace& trace);
// `file` names the text in errors.
absl::StatusOr<Trace> ParseTrace(std::string_view file, std::string_view json);

std::string DrawText(const Trace& trace, int width, bool colour);
std::string DrawHtml(const Trace& trace);

// Marks each read whose location another thread wrote before the reader's own next write to it.
void MarkStaleReads(std::vector<Row>& rows);

}  // namespace racehive::sim
