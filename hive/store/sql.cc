#include "hive/store/sql.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "google/protobuf/message_lite.h"

namespace racehive {

std::string_view Statement(std::string_view file, std::string_view name) {
  constexpr std::string_view kMark = "-- name: ";
  const size_t start = file.find(absl::StrCat(kMark, name, "\n"));
  if (start == std::string_view::npos) {
    throw std::logic_error(absl::StrCat("no statement is named ", name));
  }
  file.remove_prefix(start);
  return file.substr(0, file.find(kMark, 1));
}

std::string Argument(const std::vector<int64_t>& numbers) {
  return absl::StrCat("{", absl::StrJoin(numbers, ","), "}");
}

pqxx::bytes Serialize(const google::protobuf::MessageLite& message) {
  pqxx::bytes bytes(message.ByteSizeLong());
  // libpq takes a null pointer for NULL, and an empty vector has one.
  bytes.reserve(1);
  if (!message.SerializeToArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw std::length_error(absl::StrCat("a ", message.GetTypeName(), " is too large"));
  }
  return bytes;
}

std::string BytesOf(pqxx::field_ref field) {
  const auto bytes = field.as<pqxx::bytes>();
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

void Parse(pqxx::field_ref field, google::protobuf::MessageLite& message) {
  if (!message.ParseFromString(BytesOf(field))) {
    throw std::runtime_error(absl::StrCat("a stored ", message.GetTypeName(), " is damaged"));
  }
}

}  // namespace racehive
