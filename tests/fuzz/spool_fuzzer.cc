// Fills an agent's state folder with anything at all, and follows what it reads to the hive's
// tally.
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <string>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "agent/spool.h"
#include "agent/state.h"
#include "base/files.h"
#include "hive/core/tally.h"
#include "proto/hive.pb.h"
#include "proto/synthetic.h"

namespace racehive {
namespace {

std::string SomeContents(FuzzedDataProvider& input) {
  Evidence evidence = SyntheticExecution(1);
  evidence.clear_id();
  AddFinding(1, Finding::kRace, evidence);
  // Damage to a real report reaches deeper than noise, and a checksum is beyond guessing.
  std::string bytes = input.ConsumeBool() ? evidence.SerializeAsString() : "";
  const std::string noise = input.ConsumeRandomLengthString();
  bytes.replace(input.ConsumeIntegralInRange<size_t>(0, bytes.size()), noise.size(), noise);
  return input.ConsumeBool() ? EncodeSpoolFile(bytes) : bytes;
}

void Fuzz(FuzzedDataProvider& input) {
  static const BuildIndex build(SyntheticPublication(1, 3).candidates());
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  ABSL_CHECK_OK(WriteFile(folder.path() / "state", input.ConsumeRandomLengthString()));
  ABSL_CHECK_OK(CreatePrivateFolder(folder.path() / "waiting"));
  for (int file = 0; file < 4 && input.remaining_bytes() > 0; ++file) {
    std::string name = input.ConsumeBool() ? "0.1.proof" : input.ConsumeRandomLengthString(40);
    std::ranges::replace_if(name, [](char c) { return c == '/' || c == '\0'; }, '.');
    ABSL_CHECK_OK(
        WriteFile(folder.path() / "waiting" / absl::StrCat(file, name), SomeContents(input)));
  }

  const AgentState state = StateFile(folder.path()).Update([](AgentState&) {});
  ABSL_CHECK_EQ(state.installation().size(), size_t{INSTALLATION_BYTES});
  Spool spool(folder.path(), {.reports = 4, .bytes = MAX_REPORT_BYTES});
  spool.Add(SyntheticExecution(1));
  const std::vector<Spool::Item> items = spool.NextUpload();
  BuildTally tally;
  for (const Spool::Item& item : items) {
    Evidence evidence;
    if (evidence.ParseFromString(item.evidence) && CheckEvidence(build, evidence).ok()) {
      AddEvidence(build, evidence, {}, tally);
    }
  }
  spool.Settle(items, Spool::Shelf::kSent);
  ABSL_CHECK(spool.NextUpload().empty());
}

}  // namespace
}  // namespace racehive

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider input(data, size);
  racehive::Fuzz(input);
  return 0;
}
