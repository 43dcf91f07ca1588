#pragma once

#include <filesystem>

#include "proto/summary.pb.h"
#include "static-analyzer/frontend/unit_parser.h"
#include "static-analyzer/library_model.h"

namespace racehive::frontend {

// Rewrites the unit's module as it goes. `root` is absolute, with links resolved.
summary::Unit SummariseUnit(ParsedUnit& unit, const LibraryModel& model,
                            const std::filesystem::path& root);

}  // namespace racehive::frontend
