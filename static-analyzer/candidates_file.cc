#include "static-analyzer/candidates_file.h"

#include "absl/strings/str_cat.h"
#include "base/files.h"

namespace racehive {

absl::StatusOr<CandidateList> ReadCandidates(const std::filesystem::path& path) {
  const absl::StatusOr<std::string> file = ReadFile(path);
  if (!file.ok()) return file.status();
  std::string error = "the candidates file is damaged; run `racehive analyze` again";
  if (const auto table = ProbeTable::Open(*file, error)) {
    CandidateList list;
    if (const auto body = table->CheckedBody(); body && list.ParseFromString(*body)) return list;
  }
  return absl::InvalidArgumentError(absl::StrCat(path.string(), ": ", error));
}

absl::Status WriteCandidates(const std::filesystem::path& path, const CandidateList& list,
                             const ProbeTableContents& table) {
  return WriteFile(path,
                   EncodeProbeTable(list.build_id(), list.root(), table, list.SerializeAsString()));
}

}  // namespace racehive
