// Memory that changes hands starts with no past: its reuse is no race.
#pragma once

#include <algorithm>
#include <cstdint>

#include "agent/runtime/process.h"
#include "agent/runtime/window.h"

namespace racehive::runtime {

// `keep_free` keeps the record of the free itself, which a use after it still conflicts with.
inline void Forget(uintptr_t address, uint64_t size, bool keep_free = false) {
  if (size == 0) return;
  const uintptr_t last = address + std::min(size, kAddressSpace) - 1;
  const bool complete = TheLife().table.ForEach(address >> AccessTable::kGranuleShift,
                                                last >> AccessTable::kGranuleShift,
                                                [&](uintptr_t, AccessTable::Cell& cell) {
                                                  if (!keep_free) return false;
                                                  bool kept = false;
                                                  for (Record& record : cell.records) {
                                                    if (record.mode != abi::Mode::kFree)
                                                      record = {};
                                                    kept |= record.thread != 0;
                                                  }
                                                  return kept;
                                                });
  if (!complete) LoseEvent();
}

}  // namespace racehive::runtime
