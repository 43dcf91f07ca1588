// Roles as people read and type them: "admin", "ci", "tester" and "viewer".
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/ascii.h"
#include "proto/project.pb.h"

namespace racehive {

inline std::string FormatRole(Role role) { return absl::AsciiStrToLower(Role_Name(role)); }

// NO_ROLE for any other word.
inline Role ParseRole(std::string_view word) {
  Role role = NO_ROLE;
  return Role_Parse(absl::AsciiStrToUpper(word), &role) ? role : NO_ROLE;
}

}  // namespace racehive
