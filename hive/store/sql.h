// What code inside a transaction needs. These functions throw, and `Database` catches.
#pragma once

#include <cstdint>
#include <pqxx/pqxx>
#include <string>
#include <string_view>
#include <vector>

#include "hive/store/database.h"

namespace google::protobuf {
class MessageLite;
}

namespace racehive {

// The part of an SQL file from the line `-- name: NAME` to the next such line.
std::string_view Statement(std::string_view file, std::string_view name);

// libpqxx 8.0 leaves no room for the commas in an array of numbers as long as hashes are.
std::string Argument(const std::vector<int64_t>& numbers);

template <typename Value>
const Value& Argument(const Value& value) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): used within one expression.
  return value;
}

template <typename... Arguments>
pqxx::result Run(Transaction& tx, std::string_view file, std::string_view name,
                 const Arguments&... arguments) {
  return tx.exec(Statement(file, name), pqxx::params(tx, Argument(arguments)...));
}

// PostgreSQL has no unsigned integers, so a hash is stored as the bigint with the same bits.
inline int64_t Signed(uint64_t hash) { return static_cast<int64_t>(hash); }
inline uint64_t Unsigned(pqxx::field_ref field) { return field.as<int64_t>(); }

// A bytea argument, and one that may also be an element of an array.
inline pqxx::bytes_view Bytes(std::string_view data) { return pqxx::binary_cast(data); }
pqxx::bytes Serialize(const google::protobuf::MessageLite& message);

// The contents of a bytea.
std::string BytesOf(pqxx::field_ref field);
void Parse(pqxx::field_ref field, google::protobuf::MessageLite& message);

}  // namespace racehive
