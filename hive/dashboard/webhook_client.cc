#include "hive/dashboard/webhook_client.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <algorithm>
#include <chrono>
#include <exception>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "httplib.h"

namespace racehive::dashboard {
namespace {

constexpr size_t kMaxUrlBytes = 2000;
constexpr size_t kMaxAnswerBytes = size_t{1} << 20;
constexpr std::chrono::seconds kDeadline(5);

std::string Sign(std::string_view secret, std::string_view body) {
  char digest[SHA256_DIGEST_LENGTH];
  HMAC(EVP_sha256(), secret.data(), static_cast<int>(secret.size()),
       reinterpret_cast<const unsigned char*>(body.data()), body.size(),
       reinterpret_cast<unsigned char*>(digest), nullptr);
  return absl::StrCat("sha256=", absl::BytesToHexString({digest, sizeof digest}));
}

// "scheme://host:port"
std::string_view OriginOf(std::string_view url) {
  return url.substr(0, url.find_first_of("/?#", url.find("://") + 3));
}

}  // namespace

absl::Status CheckWebhookUrl(std::string_view url) {
  if ((url.starts_with("http://") || url.starts_with("https://")) && url.size() <= kMaxUrlBytes &&
      std::ranges::all_of(url, absl::ascii_isgraph) && !OriginOf(url).ends_with('/') &&
      !OriginOf(url).contains('@')) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "a webhook is an http:// or https:// address with no spaces and no user name");
}

absl::Status PostWebhook(std::string_view url, std::string_view secret, const std::string& body) {
  const std::string origin(OriginOf(url));
  std::string path(url.substr(origin.size(), url.find('#') - origin.size()));
  if (!path.starts_with('/')) path.insert(0, "/");
  try {
    httplib::Client client(origin);
    if (!client.is_valid()) return absl::InvalidArgumentError("the address is not valid");
    client.set_connection_timeout(kDeadline);
    client.set_max_timeout(kDeadline);
    client.set_payload_max_length(kMaxAnswerBytes);
    client.set_path_encode(false);
    const httplib::Result answer =
        client.Post(path, {{"X-Racehive-Signature", Sign(secret, body)}}, body, "application/json");
    if (!answer) return absl::UnavailableError(httplib::to_string(answer.error()));
    if (answer->status / 100 == 2) return absl::OkStatus();
    return absl::UnavailableError(absl::StrCat("HTTP status ", answer->status));
  } catch (const std::exception& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

}  // namespace racehive::dashboard
