#include "cli/sim/write_rules.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace racehive::sim {
namespace {

// From linux/landlock.h, which is newer than the headers that we build with.
constexpr long kCreateRuleset = 444;
constexpr long kAddRule = 445;
constexpr long kRestrictSelf = 446;
constexpr int kAskVersion = 1;
constexpr int kPathBeneath = 1;
constexpr uint64_t kWriteFile = 1 << 1;
constexpr uint64_t kRemoveAndMake = 0x1ff0;
constexpr uint64_t kRefer = 1 << 13;
constexpr uint64_t kTruncate = 1 << 14;

struct [[gnu::packed]] PathRule {
  uint64_t rights;
  int32_t descriptor;
};

}  // namespace

Descriptor AllowWritesOnlyUnder(const std::filesystem::path& folder) {
  const long version = syscall(kCreateRuleset, nullptr, 0, kAskVersion);
  // The first version forbids every rename between folders, also within the overlay.
  if (version < 2) return Descriptor();
  const uint64_t file_rights = kWriteFile | (version >= 3 ? kTruncate : 0);
  const uint64_t rights = file_rights | kRemoveAndMake | kRefer;
  Descriptor rules(static_cast<int>(syscall(kCreateRuleset, &rights, sizeof(rights), 0)));
  const auto allow = [&](const std::filesystem::path& path, uint64_t allowed) {
    if (const auto opened = Descriptor::Open(path, O_PATH); opened.ok()) {
      const PathRule rule = {allowed, opened->get()};
      syscall(kAddRule, rules.get(), kPathBeneath, &rule, 0);
    }
  };
  allow(folder, rights);
  // Named semaphores are made there, by the C library itself.
  allow("/dev/shm", rights);
  for (const char* path : {"/dev", "/proc", "/dev/stdout", "/dev/stderr"}) allow(path, file_rights);
  return rules;
}

void EnforceOnThisThread(const Descriptor& rules) {
  if (rules.get() < 0) return;
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  syscall(kRestrictSelf, rules.get(), 0);
}

}  // namespace racehive::sim
