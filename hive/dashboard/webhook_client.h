#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace racehive::dashboard {

absl::Status CheckWebhookUrl(std::string_view url);

// Posts JSON, signed with HMAC-SHA256, and follows no redirect. OK for a 2xx answer.
absl::Status PostWebhook(std::string_view url, std::string_view secret, const std::string& body);

}  // namespace racehive::dashboard
