#include <map>
#include <string_view>

#include "cli/sim/trace.h"

namespace racehive::sim {

void MarkStaleReads(std::vector<Row>& rows) {
  // One thread's reads of one location since it last wrote there, by place. A loop that reads again
  // has a fresh value.
  using Reads = std::map<std::string_view, std::pair<Row*, uint64_t>>;
  std::map<std::string_view, std::map<uint32_t, Reads>> readers;
  for (uint64_t number = 1; number <= rows.size(); ++number) {
    Row& row = rows[number - 1];
    if (row.category == "read") readers[row.object][row.thread][row.place] = {&row, 0};
    if (row.category != "write") continue;
    auto& threads = readers[row.object];
    for (const auto& [place, read] : threads[row.thread]) {
      read.first->overwritten_at = read.second;
      read.first->used_at = read.second != 0 ? number : 0;
    }
    threads.erase(row.thread);
    for (auto& [thread, reads] : threads) {
      for (auto& [place, read] : reads) read.second = read.second != 0 ? read.second : number;
    }
  }
}

}  // namespace racehive::sim
