#include "hive/store/backup.h"

#include <libpq-fe.h>
#include <unistd.h>

#include <memory>
#include <string_view>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/descriptor.h"
#include "base/status_macros.h"
#include "base/subprocess.h"

namespace racehive {
namespace {

// The address goes in the environment, since anyone can read a password on a command line.
absl::Status RunTool(const std::vector<std::string>& command, const std::string& url) {
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> fields(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (fields == nullptr) return absl::InvalidArgumentError("the database's address is malformed");
  ProcessOptions options{.capture_errors = true};
  for (const PQconninfoOption* field = fields.get(); field->keyword != nullptr; ++field) {
    if (field->envvar != nullptr && field->val != nullptr) {
      options.environment[field->envvar] = field->val;
    }
  }
  RH_ASSIGN_OR_RETURN(const ProcessResult result, RunProcess(command, options));
  if (result.exit_status == 0) return absl::OkStatus();
  const std::string_view errors = result.errors;
  if (errors.contains("already exists")) {
    return absl::FailedPreconditionError("the database holds a hive already; restore to a new one");
  }
  return absl::FailedPreconditionError(errors.substr(0, errors.find('\n')));
}

}  // namespace

absl::Status BackUp(const std::filesystem::path& programs, const std::string& url,
                    const std::filesystem::path& file) {
  // An earlier backup stays until this one is whole.
  const std::string draft = absl::StrCat(file.string(), ".", getpid(), ".tmp");
  RH_RETURN_IF_ERROR(Descriptor::Open(draft, O_WRONLY | O_CREAT | O_EXCL).status());
  const absl::Cleanup remove_draft = [&] { unlink(draft.c_str()); };
  RH_RETURN_IF_ERROR(
      RunTool({programs / "pg_dump", "--no-password", "--format=custom", "--file=" + draft}, url));
  if (rename(draft.c_str(), file.c_str()) != 0) return absl::ErrnoToStatus(errno, file.string());
  return absl::OkStatus();
}

absl::Status Restore(const std::filesystem::path& programs, const std::string& url,
                     const std::filesystem::path& file) {
  return RunTool({programs / "pg_restore", "--no-password", "--single-transaction", "--no-owner",
                  "--no-privileges", "--dbname=", "--", file},
                 url);
}

}  // namespace racehive
