// Tokens, and what each may do.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hive/store/database.h"
#include "proto/project.pb.h"

namespace racehive {

// The bearer of a token that is not revoked.
struct Principal {
  TokenInfo token;
  // projects.id, or zero for an admin of the whole hive.
  int64_t project = 0;
};

// For the log: "token 2 (builds)".
std::string Describe(const Principal& who);

enum class Right {
  // Fetch tasks and send evidence.
  kTest,
  kPublish,
  // Read verdicts and sources.
  kRead,
  kAdminister,
};

// Unauthenticated if the token is unknown or revoked.
absl::StatusOr<Principal> Authenticate(Database& database, std::string_view token);

// The same by `TokenInfo.id`, for one who has shown the token before.
absl::StatusOr<Principal> FindPrincipal(Database& database, int64_t token);

// PermissionDenied unless the role has the right.
absl::Status CheckRight(const Principal& who, Right right);

// Checks the right, and returns the id of the named project; an empty name means the token's own.
// Another project's token is refused alike whether or not the project exists.
absl::StatusOr<int64_t> Authorize(Database& database, const Principal& who, Right right,
                                  std::string_view project);

// Returns the token, which is stored only as a hash. Creates the project if it is new.
absl::StatusOr<std::string> CreateToken(Database& database, std::string_view project, Role role,
                                        std::string_view name);

// Makes the token in `file` an admin of the whole hive. If there is no such file and no such admin,
// writes a new token there first.
absl::Status EnsureAdmin(Database& database, const std::filesystem::path& file);

// Oldest first. Project zero has the admins of the whole hive.
absl::StatusOr<std::vector<TokenInfo>> ListTokens(Database& database, int64_t project);

// With `withdraw`, the builds that the token or tester sent evidence on become stale, and the next
// fold works out their verdicts without it.
absl::Status RevokeToken(Database& database, int64_t project, int64_t token, bool withdraw);
absl::Status RevokeTester(Database& database, int64_t project, uint64_t tester, bool withdraw);

}  // namespace racehive
