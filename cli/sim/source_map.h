#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "agent/session.h"
#include "base/source_lines.h"
#include "cli/sim/run.h"
#include "cli/sim/trace.h"
#include "hive/core/report_stacks.h"
#include "proto/candidates.pb.h"

namespace racehive::sim {

// Finds events in the user's source. Thread-compatible.
class SourceMap {
 public:
  // `list` must outlive it.
  SourceMap(const CandidateList& list, const std::map<uint64_t, SeenModule>& seen, const Run& run);

  // Fills in the row's place, function and source.
  void Locate(const Event& event, Row& row);

 private:
  Row Resolve(const std::vector<control::Frame>& stack);

  const CandidateList& list_;
  const std::vector<uint64_t> modules_;
  const Symbolizer symbolizer_;
  std::map<std::vector<control::Frame>, Row> places_;
  SourceLines lines_;
};

}  // namespace racehive::sim
