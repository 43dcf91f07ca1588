#pragma once

namespace racehive {

inline constexpr char kVersion[] = "0.1.0";

}  // namespace racehive
