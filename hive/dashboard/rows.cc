#include "hive/dashboard/rows.h"

#include <span>

#include "base/status_macros.h"
#include "hive/store/sql.h"

namespace racehive::dashboard {
namespace {

// From PostgreSQL's catalog/pg_type_d.h.
constexpr pqxx::oid kBool = 16;
constexpr pqxx::oid kBytea = 17;
constexpr pqxx::oid kInt8 = 20;
constexpr pqxx::oid kInt4 = 23;
constexpr pqxx::oid kJson = 114;
constexpr pqxx::oid kNumeric = 1700;

Json ToJson(pqxx::field_ref field) {
  if (field.is_null()) return nullptr;
  switch (field.type()) {
    case kBool:
      return field.as<bool>();
    case kBytea: {
      const std::string bytes = BytesOf(field);
      return Json::binary({bytes.begin(), bytes.end()});
    }
    case kInt4:
    case kInt8:
      return field.as<int64_t>();
    case kNumeric:
      return field.as<double>();
    case kJson:
      return Json::parse(field.view());
    default:
      return field.view();
  }
}

}  // namespace

Json Rows(Transaction& tx, std::string_view file, std::string_view name,
          const std::vector<Json>& arguments) {
  pqxx::params params(tx);
  for (const Json& argument : arguments) {
    if (argument.is_null()) {
      params.append();
    } else if (argument.is_binary()) {
      params.append(pqxx::bytes_view(std::as_bytes(std::span(argument.get_binary()))));
    } else {
      params.append(argument.is_string() ? argument.get<std::string>() : Dump(argument));
    }
  }
  const pqxx::result result = tx.exec(Statement(file, name), params);
  Json rows = Json::array();
  for (const pqxx::row_ref row : result) {
    Json& object = rows.emplace_back(Json::object());
    for (const pqxx::field_ref field : row) object[field.name()] = ToJson(field);
  }
  return rows;
}

absl::StatusOr<Json> Rows(Database& database, std::string_view file, std::string_view name,
                          const std::vector<Json>& arguments) {
  Json rows;
  RH_RETURN_IF_ERROR(database.Transact([&](Transaction& tx) {
    rows = Rows(tx, file, name, arguments);
    return absl::OkStatus();
  }));
  return rows;
}

std::string Dump(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace racehive::dashboard
