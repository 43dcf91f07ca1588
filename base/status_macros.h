#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RH_RETURN_IF_ERROR(expression)                                            \
  do {                                                                            \
    if (absl::Status rh_status = (expression); !rh_status.ok()) return rh_status; \
  } while (false)

#define RH_JOIN_INNER(a, b) a##b
#define RH_JOIN(a, b) RH_JOIN_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define RH_ASSIGN_OR_RETURN(target, expression)                                           \
  auto RH_JOIN(rh_result_, __LINE__) = (expression);                                      \
  if (!RH_JOIN(rh_result_, __LINE__).ok()) return RH_JOIN(rh_result_, __LINE__).status(); \
  target = *std::move(RH_JOIN(rh_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
