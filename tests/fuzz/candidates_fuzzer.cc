// Damages a candidates file, and reads it as the plugin does and as the commands do.
#include <fuzzer/FuzzedDataProvider.h>

#include <string>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/log/globals.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "proto/synthetic.h"
#include "static-analyzer/candidates_file.h"
#include "static-analyzer/probe_table.h"

namespace racehive {
namespace {

std::string Damaged(FuzzedDataProvider& input, std::string bytes) {
  for (int patches = input.ConsumeIntegralInRange(0, 4); patches > 0; --patches) {
    const auto at = input.ConsumeIntegralInRange<size_t>(0, bytes.size());
    const std::string patch = input.ConsumeRandomLengthString();
    const size_t replaced = input.ConsumeBool() ? input.ConsumeIntegral<uint16_t>() : patch.size();
    bytes.replace(at, replaced, patch);
  }
  return bytes;
}

void Fuzz(FuzzedDataProvider& input) {
  static const std::string list = SyntheticPublication(1, 3).candidates().SerializeAsString();
  const ProbeTableContents contents = {.user_models = "wait: acquire(arg0)",
                                       .facts = {{2, kProbe}, {3, kProbe | kSpin}, {9, kAnalysed}},
                                       .units = {4, 5},
                                       .defining_units = {{6, 4}, {7, 5}}};
  // The list is damaged first, since its fingerprint is beyond guessing.
  const std::string file = Damaged(input, EncodeProbeTable(1, "/", contents, Damaged(input, list)));

  // With no byte to spare, so that the sanitizer sees any read past the end.
  const std::vector<char> exact(file.begin(), file.end());
  std::string error;
  if (const auto table = ProbeTable::Open({exact.data(), exact.size()}, error)) {
    const uint64_t id = input.ConsumeIntegral<uint64_t>();
    [[maybe_unused]] const volatile uint64_t used =
        table->Facts(id) + table->HasUnit(id) + table->DefiningUnit(id) +
        Fingerprint(table->root()) + Fingerprint(table->user_models()) +
        Fingerprint(table->CheckedBody().value_or(""));
  } else {
    ABSL_CHECK(!error.empty());
  }

  static const TemporaryFolder folder = TemporaryFolder::Create().value();
  ABSL_CHECK_OK(WriteFile(folder.path() / "candidates", file));
  const absl::Status read = ReadCandidates(folder.path() / "candidates").status();
  ABSL_CHECK(read.ok() || absl::IsInvalidArgument(read)) << read;
}

}  // namespace
}  // namespace racehive

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  // Protobuf logs each string that is not UTF-8.
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
  FuzzedDataProvider input(data, size);
  racehive::Fuzz(input);
  return 0;
}
