// Runs the dashboard's statements, with JSON in and out, which is what its pages are made of.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hive/store/database.h"
#include "nlohmann/json.hpp"

namespace racehive::dashboard {

using Json = nlohmann::json;

// An array with an object for each row, keyed by column. Arguments that are arrays or objects are
// passed as JSON text; a bytea is a binary value in both directions. Throws as hive/store/sql.h
// does.
Json Rows(Transaction& tx, std::string_view file, std::string_view name,
          const std::vector<Json>& arguments);

// The same in a transaction of its own.
absl::StatusOr<Json> Rows(Database& database, std::string_view file, std::string_view name,
                          const std::vector<Json>& arguments);

// A hash as the database stores it.
inline Json StoredId(uint64_t id) { return static_cast<int64_t>(id); }

// Sources need not be UTF-8, so bytes that are not become U+FFFD.
std::string Dump(const Json& value, int indent = -1);

}  // namespace racehive::dashboard
