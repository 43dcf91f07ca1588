#include "cli/doctor/doctor.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "agent/client.h"
#include "agent/program_file.h"
#include "base/candidates_path.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "cli/remote.h"
#include "hive/core/report_ids.h"
#include "hive/core/roles.h"

namespace racehive {
namespace {

// What was found, or what is wrong and how to mend it.
using Finding = absl::StatusOr<std::string>;

struct Language {
  const char* name;
  const char* wrapper;
  const char* file;
  const char* program;
  const char* debian_packages;
};

constexpr Language kLanguages[] = {
    {"C", "racehive-cc", "try.c",
     "#include <pthread.h>\nint done;\nvoid* work(void* unused) { done = 1; return unused; }\n"
     "int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); "
     "return !done; }\n",
     "gcc and libc6-dev"},
    {"C++", "racehive-c++", "try.cc",
     "#include <thread>\nint done;\n"
     "int main() { std::thread([] { done = 1; }).join(); return !done; }\n",
     "g++"},
};

class Checklist {
 public:
  void Add(std::string_view subject, const Finding& finding) {
    Print(finding.ok() ? "ok" : "FAILED", subject,
          finding.ok() ? *finding : finding.status().message());
    failures_ += !finding.ok();
  }

  static void Skip(std::string_view subject, std::string_view reason) {
    Print("skipped", subject, reason);
  }

  absl::StatusOr<int> Outcome() const {
    if (failures_ == 0) return kExitClean;
    return absl::FailedPreconditionError(absl::StrCat(failures_, " of the checks failed"));
  }

 private:
  static void Print(std::string_view mark, std::string_view subject, std::string_view text) {
    absl::PrintF("%-8s %s: %s\n", mark, subject, text);
    std::fflush(stdout);
  }

  int failures_ = 0;
};

std::string_view FirstError(std::string_view output) {
  for (const std::string_view line : absl::StrSplit(output, '\n')) {
    if (absl::StrContains(line, "error") || absl::StrContains(line, "cannot")) return line;
  }
  return output.substr(0, output.find('\n'));
}

Finding TryCompiler(const Language& language) {
  RH_ASSIGN_OR_RETURN(const TemporaryFolder folder, TemporaryFolder::Create());
  RH_RETURN_IF_ERROR(WriteFile(folder.path() / language.file, language.program));
  const ProcessOptions options{.folder = folder.path(),
                               .environment = {{kCandidatesVariable, kAllCandidates}},
                               .capture_errors = true};
  RH_ASSIGN_OR_RETURN(
      const ProcessResult compiled,
      RunProcess({layout::Executable(language.wrapper), "-pthread", language.file}, options));
  if (compiled.exit_status != 0) {
    return absl::FailedPreconditionError(absl::StrCat(
        FirstError(compiled.errors), "; install the system's headers and libraries (on Debian, ",
        language.debian_packages, ")"));
  }
  RH_ASSIGN_OR_RETURN(const ProcessResult ran, RunProcess({folder.path() / "a.out"}, options));
  if (ran.exit_status == 0)
    return "an instrumented program builds with the system's headers, and runs";
  return absl::FailedPreconditionError(absl::StrCat("an instrumented program ended with status ",
                                                    ran.exit_status, " ", FirstError(ran.errors)));
}

// A hive that has accepted the token.
struct Connection {
  std::unique_ptr<HiveClient> client;
  TokenInfo token;
};

Finding Connect(const HiveOptions& options, std::optional<Connection>& connection) {
  RH_ASSIGN_OR_RETURN(const HiveAccess access, ResolveHiveAccess(options));
  auto client = std::make_unique<HiveClient>(access);
  RH_ASSIGN_OR_RETURN(const TokenInfo token, client->Call(&Hive::Stub::Identify, Nothing()));
  connection = {std::move(client), token};
  return absl::StrCat(access.address.ToString(), access.tls ? " answers over TLS" : " answers",
                      ", and the token has the role ", FormatRole(token.role()), " in ",
                      token.project().empty() ? "every project" : token.project());
}

absl::Status NotPublishedIn(const std::string& project) {
  return absl::NotFoundError("not published in " + project + ": run `racehive publish`");
}

Finding FindPublication(const Connection& hive, const std::string& project, uint64_t build) {
  if (hive.token.role() == TESTER) {
    RH_ASSIGN_OR_RETURN(const bool published, HasTasksFor(*hive.client, build));
    if (!published) return NotPublishedIn(hive.token.project());
    return "published in " + hive.token.project();
  }
  RH_ASSIGN_OR_RETURN(const ProjectInfo info,
                      hive.client->Call(&Hive::Stub::GetProject, About(project)));
  const auto found = std::ranges::find(info.builds(), build, &BuildInfo::build_id);
  if (found == info.builds().end()) return NotPublishedIn(info.name());
  return absl::StrCat("published in ", info.name(), ", with ", found->reports(), " report(s)");
}

void CheckProgram(const std::string& file, const std::string& project,
                  const std::optional<Connection>& hive, Checklist& checklist) {
  const absl::StatusOr<uint64_t> build = ReadBuildId(file);
  if (!build.ok()) return checklist.Add(file, build.status());
  checklist.Add(file, "instrumented, as build " + FormatId(*build));
  if (!hive) return Checklist::Skip(file, "only a hive can say whether it is published");
  if (project.empty() && hive->token.project().empty()) {
    return Checklist::Skip(file, "give --project to see whether it is published");
  }
  checklist.Add(file, FindPublication(*hive, project, *build));
}

absl::StatusOr<int> Diagnose(const ProjectOptions& target, const std::vector<std::string>& files) {
  Checklist checklist;
  for (const Language& language : kLanguages) checklist.Add(language.name, TryCompiler(language));
  std::optional<Connection> hive;
  if (target.hive.hive != kDefaultHiveAddress || !target.hive.token_file.empty() ||
      std::getenv("RACEHIVE_TOKEN") != nullptr) {
    checklist.Add("hive", Connect(target.hive, hive));
  } else {
    Checklist::Skip("hive", "neither RACEHIVE_HIVE nor RACEHIVE_TOKEN is set");
  }
  for (const std::string& file : files) CheckProgram(file, target.project, hive, checklist);
  return checklist.Outcome();
}

}  // namespace

Action DeclareDoctor(CLI::App& app) {
  const auto target = std::make_shared<ProjectOptions>();
  const auto files = std::make_shared<std::vector<std::string>>();
  app.description("Check the compiler, the system's headers, the hive and the token.");
  app.add_option("FILES", *files, "Programs that should be instrumented and published");
  DeclareProjectOptions(app, *target);
  return [=](const std::vector<std::string>& more_files) {
    files->insert(files->end(), more_files.begin(), more_files.end());
    return Diagnose(*target, *files);
  };
}

}  // namespace racehive
