// Plays a program that writes anything at all into the control file, between the agent's looks.
#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "absl/log/absl_check.h"
#include "agent/runtime/control_file.h"
#include "agent/session.h"
#include "base/descriptor.h"
#include "hive/core/planner.h"
#include "hive/core/tally.h"
#include "proto/synthetic.h"

namespace racehive {
namespace {

constexpr uint64_t kBuild = 7;
constexpr int kCandidates = 3;

template <typename T>
void Scribble(FuzzedDataProvider& input, T& target) {
  const auto offset = input.ConsumeIntegralInRange<size_t>(0, sizeof target - 1);
  const auto size =
      input.ConsumeIntegralInRange<size_t>(0, std::min<size_t>(sizeof target - offset, 64));
  input.ConsumeData(reinterpret_cast<char*>(&target) + offset, size);
}

// Mostly one that the build has.
uint64_t SomeSite(FuzzedDataProvider& input) {
  return input.ConsumeIntegralInRange<uint64_t>(0, 2 * kCandidates + 2);
}

void Write(FuzzedDataProvider& input, control::File& file) {
  control::Slot& slot = file.slots[input.ConsumeBool() ? 1 : 0];
  const auto event = [&](control::Event& value) {
    value = {.kind = static_cast<control::EventKind>(input.ConsumeIntegralInRange<int>(0, 12)),
             .site = SomeSite(input),
             .other = SomeSite(input)};
    Scribble(input, value);
  };
  const auto race = [&](control::Race& value) {
    for (control::Access* access : {&value.first, &value.second}) {
      access->site = SomeSite(input);
      Scribble(input, *access);
    }
    Scribble(input, value.proof);
  };
  const auto join = [&] {
    slot.modules[0].build = kBuild;
    slot.module_count = 1;
    // This process, or an id above any that Linux gives, which reads as one that has ended.
    slot.owner = input.ConsumeBool() ? getpid() : input.ConsumeIntegral<int32_t>() | 1 << 30;
  };
  input.PickValueInArray<std::function<void()>>({
      join,
      [&] { slot.events.Push(event); },
      [&] { slot.races.Push(race); },
      [&] { Scribble(input, file.header); },
      [&] { Scribble(input, file.plans); },
      [&] { Scribble(input, slot.flag_bytes); },
      [&] { Scribble(input, slot.module_count); },
      [&] { Scribble(input, slot.paused); },
      [&] { Scribble(input, slot.cpu_micros); },
      [&] { Scribble(input, slot.modules[0]); },
      [&] { Scribble(input, slot.modules); },
      [&] { Scribble(input, slot.events); },
      [&] { Scribble(input, slot.races); },
  })();
}

void Fuzz(FuzzedDataProvider& input) {
  static const BuildIndex build(SyntheticPublication(kBuild, kCandidates).candidates());
  static const Planner planner(build, {}, kCrowdRules);
  const auto session = Session::Create({.budget = Budget()}).value();
  const Descriptor descriptor = Descriptor::Open(session->control_path(), O_RDWR).value();
  void* const memory =
      mmap(nullptr, sizeof(control::File), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor.get(), 0);
  ABSL_CHECK_NE(memory, MAP_FAILED);
  const auto assign = [&] { session->Assign({planner.Plan({.seed = input.remaining_bytes()})}); };
  const auto collect = [&] {
    for (const Evidence& evidence : session->Collect(CommandExit{getpid(), EXIT_CRASH})) {
      // Whatever was written, the hive can take what comes of it.
      if (evidence.build_id() == kBuild) ABSL_CHECK_OK(CheckEvidence(build, evidence));
    }
  };
  assign();
  while (input.remaining_bytes() > 0) {
    Write(input, *static_cast<control::File*>(memory));
    const int step = input.ConsumeIntegralInRange(0, 15);
    if (step == 1) session->Tick();
    if (step == 2) assign();
    if (step == 3) collect();
  }
  collect();
  munmap(memory, sizeof(control::File));
}

}  // namespace
}  // namespace racehive

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  racehive::Fuzz(input);
  return 0;
}
