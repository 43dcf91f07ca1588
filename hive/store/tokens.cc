#include "hive/store/tokens.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/files.h"
#include "base/status_macros.h"
#include "base/token_file.h"
#include "hive/core/roles.h"
#include "hive/store/queries.h"
#include "hive/store/secrets.h"
#include "hive/store/sql.h"

namespace racehive {
namespace {

constexpr size_t kMaxNameLength = 100;
constexpr size_t kMinAdminTokenLength = 20;

// The prefix lets secret scanners know one.
std::string NewToken(std::string_view tag) { return absl::StrCat("rh_", tag, "_", RandomSecret()); }

Principal ToPrincipal(pqxx::row_ref row) {
  Principal who{.project = row[7].as<int64_t>()};
  who.token.set_role(ParseRole(row[2].view()));
  who.token.set_id(row[0].as<int64_t>());
  who.token.set_project(row[1].view());
  who.token.set_name(row[3].view());
  who.token.set_created(row[4].as<int64_t>());
  who.token.set_revoked(row[5].as<bool>());
  who.token.set_withdrawn(row[6].as<bool>());
  return who;
}

absl::StatusOr<Principal> Find(Database& database, std::string_view hash, int64_t id) {
  Principal who;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    const pqxx::result rows = Run(tx, kTokensSql, "find", Bytes(hash), id, nullptr);
    if (rows.empty()) return absl::UnauthenticatedError("the hive does not know this token");
    who = ToPrincipal(rows[0]);
    return absl::OkStatus();
  }));
  if (who.token.revoked()) return absl::UnauthenticatedError("this token has been revoked");
  return who;
}

// Project names go into addresses and commands as they are.
bool IsProjectName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  };
  return !name.empty() && name.size() <= kMaxNameLength && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, allowed);
}

// Exactly one of `token` and `tester` is given.
absl::Status Revoke(Database& database, int64_t project, std::optional<int64_t> token,
                    std::optional<int64_t> tester, bool withdraw) {
  const std::string_view kind = token ? "token" : "tester";
  return database.Transact([&](Transaction& tx) {
    if (withdraw) {
      Run(tx, kProjectsSql, "lock", project);
      Run(tx, kTokensSql, "lock_builds", project);
    }
    if (Run(tx, kTokensSql, absl::StrCat("revoke_", kind), project, token ? token : tester,
            withdraw)
            .affected_rows() == 0) {
      return absl::NotFoundError(absl::StrCat("the project has no such ", kind));
    }
    if (withdraw) Run(tx, kTokensSql, "mark_stale", project, token, tester);
    return absl::OkStatus();
  });
}

}  // namespace

std::string Describe(const Principal& who) {
  return absl::StrCat("token ", who.token.id(), " (", who.token.name(), ")");
}

absl::StatusOr<Principal> Authenticate(Database& database, std::string_view token) {
  return Find(database, Sha256(token), 0);
}

absl::StatusOr<Principal> FindPrincipal(Database& database, int64_t token) {
  return Find(database, "", token);
}

absl::Status CheckRight(const Principal& who, Right right) {
  const Role role = who.token.role();
  const auto require = [&](bool allowed, std::string_view action) {
    if (allowed || role == ADMIN) return absl::OkStatus();
    return absl::PermissionDeniedError(
        absl::StrCat("a ", FormatRole(role), " token may not ", action));
  };
  switch (right) {
    case Right::kTest:
      return require(role == TESTER || role == CI, "fetch tasks or send evidence");
    case Right::kPublish:
      return require(role == CI, "publish");
    case Right::kRead:
      return require(role == VIEWER || role == CI, "read verdicts or sources");
    case Right::kAdminister:
      break;
  }
  return require(false, "administer a project");
}

absl::StatusOr<int64_t> Authorize(Database& database, const Principal& who, Right right,
                                  std::string_view project) {
  RH_RETURN_IF_ERROR(CheckRight(who, right));
  if (who.project != 0) {
    if (project.empty() || project == who.token.project()) return who.project;
    return absl::PermissionDeniedError(
        absl::StrCat("this token is only for the project '", who.token.project(), "'"));
  }
  if (project.empty()) {
    return absl::InvalidArgumentError(
        "this token is for the whole hive: name a project, or use one of its tokens");
  }
  int64_t id = 0;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    const pqxx::result rows = Run(tx, kTokensSql, "find_project", project);
    if (rows.empty()) {
      return absl::NotFoundError(absl::StrCat("the hive has no project '", project,
                                              "'; a project begins with its first token"));
    }
    id = rows[0][0].as<int64_t>();
    return absl::OkStatus();
  }));
  return id;
}

absl::StatusOr<std::string> CreateToken(Database& database, std::string_view project, Role role,
                                        std::string_view name) {
  if (!IsProjectName(project)) {
    return absl::InvalidArgumentError(
        "a project's name is a letter or digit, then up to 99 letters, digits, '-', '_' or '.'");
  }
  if (name.empty() || name.size() > kMaxNameLength ||
      std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError("a token's name is one line of 1 to 100 bytes");
  }
  if (role == NO_ROLE || !Role_IsValid(role)) {
    return absl::InvalidArgumentError("a token's role is admin, ci, tester or viewer");
  }
  std::string token;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    token = NewToken(Run(tx, kTokensSql, "create_project", project)[0][0].view());
    Run(tx, kTokensSql, "create", project, Role_Name(role), name, Bytes(Sha256(token)));
    return absl::OkStatus();
  }));
  return token;
}

absl::Status EnsureAdmin(Database& database, const std::filesystem::path& file) {
  return database.Transact([&](Transaction& tx) -> absl::Status {
    Run(tx, kSchemaSql, "lock");
    if (access(file.c_str(), F_OK) != 0) {
      if (Run(tx, kTokensSql, "has_admin").one_field().as<bool>()) return absl::OkStatus();
      RH_RETURN_IF_ERROR(CreatePrivateFolder(std::filesystem::absolute(file).parent_path()));
      RH_RETURN_IF_ERROR(WriteFile(file, NewToken("admin") + "\n", 0600));
    }
    RH_ASSIGN_OR_RETURN(const std::string token, ReadTokenFile(file));
    if (token.size() < kMinAdminTokenLength) {
      return absl::InvalidArgumentError(absl::StrCat(file.string(), ": a token needs at least ",
                                                     kMinAdminTokenLength, " characters"));
    }
    Run(tx, kTokensSql, "create", nullptr, Role_Name(ADMIN), "admin", Bytes(Sha256(token)));
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<TokenInfo>> ListTokens(Database& database, int64_t project) {
  std::vector<TokenInfo> tokens;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    for (const pqxx::row_ref row : Run(tx, kTokensSql, "find", nullptr, nullptr, project)) {
      tokens.push_back(ToPrincipal(row).token);
    }
    return absl::OkStatus();
  }));
  return tokens;
}

absl::Status RevokeToken(Database& database, int64_t project, int64_t token, bool withdraw) {
  return Revoke(database, project, token, std::nullopt, withdraw);
}

absl::Status RevokeTester(Database& database, int64_t project, uint64_t tester, bool withdraw) {
  return Revoke(database, project, std::nullopt, Signed(tester), withdraw);
}

}  // namespace racehive
