#include "agent/sim/faults.h"

#include "agent/sim/journal.h"
#include "base/fingerprint.h"

namespace racehive::sim {

uint64_t DrawFault(Thread& self, Fault fault) {
  const Settings& settings = journal::settings();
  if ((settings.faults & fault) == 0) return 0;
  // From one call in 2 to one in 256, so that some runs also get far.
  const uint64_t key = Combine(settings.seed, fault);
  const uint64_t odds = uint64_t{2} << key % 8;
  const uint64_t draw = Combine(Combine(key, self.number), ++self.fault_chances);
  return draw % odds == 0 ? Mix(draw) | 1 << 30 : 0;
}

void NoteFault(const Thread& self, Fault fault, int64_t value) {
  Event& event = journal::Add(self.pending);
  event.kind = Kind::kFault;
  event.object = fault;
  event.value = value;
}

}  // namespace racehive::sim
