#pragma once

#include <string>
#include <string_view>

namespace racehive {

// The 32 bytes of the digest.
std::string Sha256(std::string_view data);

// 192 random bits, as 48 hexadecimal digits.
std::string RandomSecret();

}  // namespace racehive
