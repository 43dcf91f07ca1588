#include "base/address.h"

#include <arpa/inet.h>

#include <algorithm>
#include <limits>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace racehive {
namespace {

bool IsHost(std::string_view& host) {
  if (absl::ConsumePrefix(&host, "[")) {
    in6_addr number;
    return absl::ConsumeSuffix(&host, "]") &&
           inet_pton(AF_INET6, std::string(host).c_str(), &number) == 1;
  }
  return !host.empty() && std::ranges::all_of(host, [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  });
}

}  // namespace

absl::StatusOr<Address> Address::Parse(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const size_t colon = text.rfind(':');
  std::string_view host = text.substr(0, colon);
  uint32_t port = 0;
  if (colon == std::string_view::npos || !IsHost(host) ||
      !absl::SimpleAtoi(text.substr(colon + 1), &port) ||
      port > std::numeric_limits<uint16_t>::max()) {
    return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not of the form HOST:PORT"));
  }
  return Address{absl::AsciiStrToLower(host), static_cast<uint16_t>(port)};
}

bool Address::IsLoopback() const {
  if (in_addr v4; inet_pton(AF_INET, host.c_str(), &v4) == 1) {
    return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  in6_addr v6;
  return inet_pton(AF_INET6, host.c_str(), &v6) == 1 ? IN6_IS_ADDR_LOOPBACK(&v6)
                                                     : host == "localhost";
}

std::string Address::ToString() const {
  const bool v6 = host.contains(':');
  return absl::StrCat(v6 ? "[" : "", host, v6 ? "]:" : ":", port);
}

}  // namespace racehive
