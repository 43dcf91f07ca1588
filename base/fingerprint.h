#pragma once

#include <cstdint>
#include <string_view>

namespace racehive {

// Hashes that are stored or sent, so they never change between releases. Not cryptographic.

constexpr uint64_t Mix(uint64_t value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

// Depends on the order of its arguments.
constexpr uint64_t Combine(uint64_t seed, uint64_t value) {
  return Mix(Mix(seed + 0x9e3779b97f4a7c15) ^ value);
}

constexpr uint64_t Fingerprint(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return Mix(hash);
}

}  // namespace racehive
