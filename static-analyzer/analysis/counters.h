// A counter that threads only increment gives each of them tickets that no other thread gets, as in
// `id = next_id++`. What two threads select by their tickets from one array cannot overlap.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "static-analyzer/analysis/call_graph.h"

namespace racehive::analysis {

// Zero is none.
using CounterId = uint32_t;

struct Counter {
  ObjectId object = kUnknownObject;
  int32_t offset = 0;
  uint32_t size = 0;
  // The functions that take its tickets. Only they and their callees hold any.
  std::vector<SymbolId> takers{};

  bool MayBeAt(const Offsets& offsets, uint32_t bytes) const {
    return MayOverlap(offsets, bytes, Offsets::Exactly(offset), size);
  }
  // Whether a write to its object may do anything to it but increment it.
  bool IsSetBy(const summary::Statement& write, const Offsets& offsets) const {
    return MayBeAt(offsets, write.size()) &&
           !(Has(write, summary::INCREMENTS) && offsets == Offsets::Exactly(offset) &&
             write.size() == size);
  }
};

// Finds which integers are tickets, supposing that their counters are only incremented.
class Counters {
 public:
  explicit Counters(const CallGraph& graph);

  // Starts with an entry that stands for none.
  const std::vector<Counter>& all() const { return counters_; }
  // The counter of which one of `Statement.numbers` is certainly a ticket of the current thread's.
  CounterId Of(const Body& body, uint32_t number) const;
  // By counter: whether it can be set back while one of its tickets is held.
  std::vector<bool> FindResets() const;

 private:
  void AddTickets(const Body& body);
  void PassOn(SymbolId function, std::vector<SymbolId>& changed);

  const CallGraph& graph_;
  std::vector<Counter> counters_;
  absl::flat_hash_map<std::tuple<ObjectId, int32_t, uint32_t>, CounterId> ids_;
  absl::flat_hash_map<const summary::Statement*, CounterId> tickets_;
  // By function, then by parameter. Absent until a call has been seen.
  absl::flat_hash_map<SymbolId, std::vector<CounterId>> parameters_;
};

}  // namespace racehive::analysis
