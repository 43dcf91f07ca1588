#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "proto/candidates.pb.h"
#include "static-analyzer/analysis/program.h"
#include "static-analyzer/probe_table.h"

namespace racehive::analysis {

struct SourceLine {
  // Relative to the root if it lies under it, and otherwise absolute.
  std::string file;
  uint32_t line = 0;
};

struct Options {
  // Absolute, with links resolved.
  std::filesystem::path root;
  // The text of the user's library models, which the front end has applied.
  std::string user_models;
  std::vector<SourceLine> explain;
};

struct Result {
  CandidateList list;
  ProbeTableContents table;
  // For each of `Options::explain`, why its accesses are or are not candidates.
  std::vector<std::vector<std::string>> explanations;
};

// The whole-program step, on a linked program. Equal inputs give equal results.
Result Analyse(const Program& program, const Options& options);

}  // namespace racehive::analysis
