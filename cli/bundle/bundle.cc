#include "cli/bundle/bundle.h"

#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "agent/client.h"
#include "agent/program_file.h"
#include "base/files.h"
#include "base/layout.h"
#include "base/linked_libraries.h"
#include "base/status_macros.h"
#include "base/subprocess.h"
#include "cli/bundle/launcher.h"
#include "cli/remote.h"
#include "hive/core/roles.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

struct BundleOptions {
  HiveOptions hive;
  // The program comes first.
  std::vector<fs::path> files;
  fs::path output;
};

absl::Status RunTool(const std::vector<std::string>& command) {
  RH_ASSIGN_OR_RETURN(const ProcessResult result, RunProcess(command, {.capture_errors = true}));
  if (result.exit_status == 0) return absl::OkStatus();
  return absl::InternalError(result.errors.substr(0, result.errors.find('\n')));
}

absl::Status Copy(const fs::path& from, const fs::path& to) {
  std::error_code error;
  fs::create_directories(to.parent_path(), error);
  fs::copy(from, to, fs::copy_options::recursive, error);
  return error ? absl::ErrnoToStatus(error.value(), from.native()) : absl::OkStatus();
}

bool IsInstrumented(const fs::path& file) { return ReadBuildId(file).ok(); }

bool IsSystemLibrary(const fs::path& file) {
  return file.native().starts_with("/lib") || file.native().starts_with("/usr/lib");
}

// Everyone who gets the archive can read the token in it.
absl::Status CheckIsTesterToken(HiveClient& client) {
  RH_ASSIGN_OR_RETURN(const TokenInfo token, client.Call(&Hive::Stub::Identify, Nothing()));
  if (token.role() == TESTER) return absl::OkStatus();
  return absl::PermissionDeniedError(absl::StrCat(
      "a bundle takes only a tester's token, and this one has the role ", FormatRole(token.role()),
      "; make one with racehive token create --role tester"));
}

// Those of glibc and GCC.
bool IsOnEverySystem(const fs::path& library) {
  constexpr std::string_view kNames[] = {"libc",       "libdl", "libgcc_s", "libm",
                                         "libpthread", "librt", "libstdc++"};
  const std::string name = library.filename();
  return std::ranges::contains(kNames, name.substr(0, name.find('.')));
}

struct Libraries {
  std::vector<fs::path> packed;
  // The names of those that testers may have to install.
  std::set<std::string> left_out;
};

Libraries LibrariesOf(const std::vector<fs::path>& files) {
  Libraries libraries;
  for (const fs::path& file : files) {
    if (!IsInstrumented(file)) continue;
    for (const fs::path& library : LinkedLibraries(file)) {
      if (IsInstrumented(library) || !IsSystemLibrary(library)) {
        libraries.packed.push_back(library);
      } else if (!IsOnEverySystem(library)) {
        libraries.left_out.insert(library.filename());
      }
    }
  }
  return libraries;
}

absl::StatusOr<std::map<fs::path, fs::path>> ByName(const std::vector<fs::path>& files) {
  std::map<fs::path, fs::path> by_name;
  for (const fs::path& file : files) {
    const fs::path name = (fs::absolute(file) / "").lexically_normal().parent_path().filename();
    const auto [known, added] = by_name.try_emplace(name, file);
    if (std::error_code error; !added && !fs::equivalent(known->second, file, error)) {
      return absl::InvalidArgumentError(
          absl::StrCat(known->second.native(), " and ", file.native(), " have the same name"));
    }
  }
  return by_name;
}

absl::Status AddProgram(const std::vector<fs::path>& files, const fs::path& folder) {
  RH_ASSIGN_OR_RETURN(const auto by_name, ByName(files));
  for (const auto& [name, file] : by_name) RH_RETURN_IF_ERROR(Copy(file, folder / name));
  for (const fs::path& copy : fs::recursive_directory_iterator(folder)) {
    if (!IsInstrumented(copy)) continue;
    fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
    RH_RETURN_IF_ERROR(RunTool({"strip", "--strip-unneeded", copy}));
  }
  return absl::OkStatus();
}

absl::Status AddAgent(const fs::path& folder) {
  const fs::path agent = layout::Executable("racehive-agent");
  for (const fs::path& executable : {layout::Executable("racehive"), agent}) {
    RH_RETURN_IF_ERROR(Copy(executable, folder / executable.filename()));
  }
  const fs::path ours = fs::canonical(layout::Libraries());
  for (const fs::path& library : LinkedLibraries(agent)) {
    if (!fs::equivalent(library.parent_path(), ours)) continue;
    RH_RETURN_IF_ERROR(Copy(library, folder / "toolchain/lib" / library.filename()));
  }
  // A tree that runs in place, in a checkout, has none.
  if (!fs::exists(layout::Licences())) return absl::OkStatus();
  return Copy(layout::Licences(), folder / "licences");
}

// Each setting is a file of its own, so that no text of the user's becomes part of the script.
absl::Status AddSettings(const BundleOptions& options, const HiveAccess& access,
                         const fs::path& folder) {
  std::map<std::string, std::string> settings = {{"program", options.files.front().filename()},
                                                 {"hive", access.address.ToString()},
                                                 {"token", access.token}};
  if (!access.trusted_certificates.empty()) settings["ca.pem"] = access.trusted_certificates;
  if (options.hive.behind_proxy) settings["behind-proxy"] = "";
  for (const auto& [name, value] : settings) {
    RH_RETURN_IF_ERROR(WriteFile(folder / name, value + "\n"));
  }
  return absl::OkStatus();
}

absl::Status Pack(const fs::path& folder, const fs::path& output) {
  const fs::path archive = folder.parent_path() / "archive";
  RH_RETURN_IF_ERROR(RunTool({"tar", "-czf", archive, "--sort=name", "--owner=0", "--group=0",
                              "--numeric-owner", "--mode=go=rX", "-C", folder.parent_path(),
                              "--add-file=" + folder.filename().native()}));
  RH_ASSIGN_OR_RETURN(const std::string contents, ReadFile(archive));
  return WriteFile(output, contents);
}

absl::StatusOr<int> Bundle(BundleOptions options) {
  if (options.files.empty()) return absl::InvalidArgumentError("name the program to pack");
  const fs::path& program = options.files.front();
  RH_ASSIGN_OR_RETURN(const uint64_t build, ReadBuildId(program));
  const std::string name = program.filename().native() + "-testers";
  if (options.output.empty()) options.output = name + ".tar.gz";
  for (const fs::path& file : options.files) {
    if (std::error_code error; !fs::equivalent(file, options.output, error)) continue;
    return absl::InvalidArgumentError("the archive would replace " + file.native());
  }
  RH_ASSIGN_OR_RETURN(const HiveAccess access, ResolveHiveAccess(options.hive));
  if (absl::StrContains(access.trusted_certificates, "PRIVATE KEY")) {
    return absl::InvalidArgumentError(options.hive.ca_file +
                                      " holds a private key; give the certificate alone");
  }
  HiveClient client(access);
  RH_RETURN_IF_ERROR(CheckIsTesterToken(client));
  RH_ASSIGN_OR_RETURN(const bool published, HasTasksFor(client, build));

  RH_ASSIGN_OR_RETURN(const TemporaryFolder scratch, TemporaryFolder::Create());
  const fs::path folder = scratch.path() / name;
  Libraries libraries = LibrariesOf(options.files);
  // A library that the user names is packed, wherever it is.
  for (const fs::path& file : options.files) libraries.left_out.erase(file.filename());
  std::vector<fs::path> files = options.files;
  files.insert(files.end(), libraries.packed.begin(), libraries.packed.end());
  RH_RETURN_IF_ERROR(AddProgram(files, folder / "program"));
  RH_RETURN_IF_ERROR(AddAgent(folder / "racehive"));
  RH_RETURN_IF_ERROR(AddSettings(options, access, folder / "racehive"));
  RH_RETURN_IF_ERROR(WriteFile(folder / "run", kLauncher, 0777));
  RH_RETURN_IF_ERROR(Pack(folder, options.output));

  std::cout << "Wrote " << options.output.native() << ". Testers unpack it and start " << name
            << "/run.\n";
  if (!libraries.left_out.empty()) {
    std::cout << "Their systems need " << absl::StrJoin(libraries.left_out, ", ")
              << ". To pack one, give its path after the program.\n";
  }
  if (!published) {
    std::cerr << "racehive: warning: this build is not published, so testers get no tasks until "
                 "you run `racehive publish`\n";
  }
  if (access.address.IsLoopback()) {
    std::cerr << "racehive: warning: only this machine can reach " << access.address.ToString()
              << "; give --hive the address that testers will use\n";
  }
  return kExitClean;
}

}  // namespace

Action DeclareBundle(CLI::App& app) {
  const auto options = std::make_shared<BundleOptions>();
  app.description(
      "Pack a program for testers: stripped, with its own libraries, the agent, the hive's address "
      "and certificates, and a token, which must be a tester's.");
  app.add_option("FILES", options->files, "The program, then any files or folders to put beside it")
      ->type_name("");
  app.add_option("-o,--output", options->output, "The archive [PROGRAM-testers.tar.gz]")
      ->type_name("FILE");
  DeclareHiveOptions(app, options->hive);
  return [options](const std::vector<std::string>& more_files) {
    options->files.insert(options->files.end(), more_files.begin(), more_files.end());
    return Bundle(*options);
  };
}

}  // namespace racehive
