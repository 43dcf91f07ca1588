#include "agent/pass.h"

#include <unistd.h>

#include <cstdlib>
#include <ctime>
#include <fstream>
#include <optional>
#include <string>

#include "agent/state_roots.h"
#include "base/fingerprint.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kVersion = 1;
// After that the agent runs anyway, to send what waits in its spool and to learn of new builds.
constexpr uint64_t kLifeSeconds = 3600;

struct Terms {
  uint64_t version = kVersion;
  uint64_t issued = 0;
  uint64_t executions = 0;
  uint64_t used = 0;
  uint64_t cpu_micros = 0;
};

uint64_t Now() { return std::time(nullptr); }

std::optional<Terms> Read(const fs::path& path) {
  Terms terms;
  std::ifstream file(path, std::ios::binary);
  const bool whole = file.read(reinterpret_cast<char*>(&terms), sizeof(terms)).good();
  return whole && terms.version == kVersion ? std::optional(terms) : std::nullopt;
}

bool Write(const fs::path& path, const Terms& terms, std::ios::openmode mode) {
  std::fstream file(path, mode | std::ios::out | std::ios::binary);
  return file.write(reinterpret_cast<const char*>(&terms), sizeof(terms)).flush().good();
}

}  // namespace

Pass::Pass() {
  std::ifstream command("/proc/self/cmdline");
  std::string word;
  // The first word differs between `racehive` and the agent.
  std::getline(command, word, '\0');
  for (bool last = false; !last;) {
    last = word == "--";
    if (!std::getline(command, word, '\0')) break;
    key_ = Combine(key_, Fingerprint(word));
  }
  if (const char* token = std::getenv("RACEHIVE_TOKEN")) key_ = Combine(key_, Fingerprint(token));
}

fs::path Pass::Path() const {
  for (const StateRoot& root : StateRoots()) {
    if (root.Trusted() && access(root.path.c_str(), W_OK) == 0) {
      return root.path / ("pass-" + std::to_string(key_));
    }
  }
  return {};
}

void Pass::Issue(uint64_t executions, std::chrono::microseconds cpu) const {
  const auto micros = static_cast<uint64_t>(cpu.count());
  Write(Path(), {.issued = Now(), .executions = executions, .cpu_micros = micros}, std::ios::trunc);
}

bool Pass::Use() const {
  // The first process of a container must reap orphans, and ignores signals by default.
  if (getpid() == 1) return false;
  const fs::path path = Path();
  std::optional<Terms> terms = Read(path);
  if (!terms || Now() - terms->issued >= kLifeSeconds || terms->used >= terms->executions) {
    return false;
  }
  ++terms->used;
  // In place, so that a pass which has just been redeemed does not come back.
  return Write(path, *terms, std::ios::in);
}

std::chrono::microseconds Pass::Redeem() const {
  const fs::path path = Path();
  const std::optional<Terms> terms = Read(path);
  // Of agents that start together, one gets the earnings.
  const bool ours = terms && unlink(path.c_str()) == 0;
  return std::chrono::microseconds(ours ? terms->used * terms->cpu_micros : 0);
}

}  // namespace racehive
