// How the wrappers tell `racehive build` what was compiled. Each run of a wrapper adds files of its
// own to one folder, so parallel builds need no lock.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "static-analyzer/compile_command/compile_command.h"

namespace racehive {

// Names the folder. The wrappers record only when it is set.
inline constexpr char kRecordingVariable[] = "RACEHIVE_RECORDING";

struct RecordedUnit {
  std::filesystem::path folder;
  // Absolute, as is the output: an object, or a program if the command also linked.
  std::filesystem::path source;
  std::filesystem::path output;
  // A command that compiles this source alone, and needs no response file.
  std::vector<std::string> arguments;
};

// Whether a build system is only trying the compiler out.
bool IsFeatureTest(const CompileCommand& command, const std::filesystem::path& folder);

class Recording {
 public:
  explicit Recording(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Makes Clang list the headers that it reads, for `Add`.
  std::vector<std::string> CompilerFlags() const;

  // Notes a command that has succeeded in this process. Copies its sources and their headers,
  // because make deletes generated ones once it is done with them.
  absl::Status Add(const CompileCommand& command, const std::filesystem::path& folder) const;

  // One for each source and output, in a fixed order.
  absl::StatusOr<std::vector<RecordedUnit>> Units() const;

  // Maps each file that the compiler read to its copy.
  std::map<std::filesystem::path, std::filesystem::path> Copies() const;

 private:
  std::filesystem::path HeaderList() const;
  absl::Status Copy(const std::filesystem::path& file) const;

  std::filesystem::path folder_;
};

}  // namespace racehive
