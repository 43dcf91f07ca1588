#include "agent/runtime/control_mapping.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "base/fingerprint.h"

namespace racehive::runtime {
namespace {

int64_t OpenControlFile(uint32_t user) {
  char standard[64];
  const char* path = getenv(control::kPathVariable);
  if (path == nullptr) {
    char* end =
        std::copy_n(control::kDefaultPathStart, sizeof(control::kDefaultPathStart) - 1, standard);
    end = std::to_chars(end, end + 10, user).ptr;
    std::copy_n(control::kDefaultPathEnd, sizeof(control::kDefaultPathEnd), end);
    path = standard;
  }
  return SystemCall(SYS_openat, AT_FDCWD, path,
                    O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

uint32_t AdmitsOneIn(const control::Header& header) {
  return header.allowed_ticks.load() > 0 ? 1 : std::max(header.admit_one_in.load(), 1U);
}

// Reads the header first, since mapping is the dear part. `one_in` is the chance that it had.
control::File* MapControlFile(uint64_t identity, uint32_t& one_in) {
  const auto user = static_cast<uint32_t>(SystemCall(SYS_geteuid));
  const int64_t descriptor = OpenControlFile(user);
  if (descriptor < 0) return nullptr;
  struct stat status{};
  control::Header header{};
  int64_t address = -1;
  if (SystemCall(SYS_fstat, descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
      status.st_uid == user && (status.st_mode & (S_IRWXG | S_IRWXO)) == 0 &&
      status.st_size == sizeof(control::File) &&
      SystemCall(SYS_pread64, descriptor, &header, sizeof(header), 0) > 0 &&
      header.magic == control::kMagic) {
    one_in = AdmitsOneIn(header);
    if (identity % one_in == 0) {
      address = SystemCall(SYS_mmap, nullptr, sizeof(control::File), PROT_READ | PROT_WRITE,
                           MAP_SHARED, descriptor, 0);
    }
  }
  SystemCall(SYS_close, descriptor);
  if (address < 0) return nullptr;
  // Dumping would fill the unallocated slots, and put other processes' evidence in the core.
  SystemCall(SYS_madvise, address, sizeof(control::File), MADV_DONTDUMP);
  return reinterpret_cast<control::File*>(address);
}

std::span<control::Slot> UsableSlots(control::File& file) {
  return {file.slots, std::min(file.header.usable_slots.load(), control::kSlots)};
}

// Differs after each exec. The bytes behind it also seed the stack protector, so it must not give
// them away: half of the hash is dropped.
uint64_t Identity() {
  const auto* random = reinterpret_cast<const char*>(getauxval(AT_RANDOM));
  return (Fingerprint({random, 16}) >> 32) + (uint64_t{kStateVersion} << 32);
}

Process* FindEarlierState(control::File& file, uint64_t identity) {
  const int64_t pid = SystemCall(SYS_getpid);
  for (const control::Slot& slot : UsableSlots(file)) {
    if (slot.owner.load() != pid || slot.identity.load() != identity) continue;
    const uint64_t address = slot.state_address.load();
    // Fails unless the page is mapped and readable.
    constexpr int kPopulateRead = 22;
    if (SystemCall(SYS_madvise, address, control::kPageSize, kPopulateRead) != 0) continue;
    auto* process = reinterpret_cast<Process*>(address);
    if (process->identity == identity) return process;
  }
  return nullptr;
}

Process* MapState() {
  auto* process = static_cast<Process*>(MapSparse(sizeof(Process)));
  if (process == nullptr) return nullptr;
  if (SystemCall(SYS_madvise, &process->life, sizeof(Life), MADV_WIPEONFORK) == 0) return process;
  SystemCall(SYS_munmap, process, sizeof(Process));
  return nullptr;
}

}  // namespace

Process* OpenProcess() {
  if (getauxval(AT_SECURE) != 0) return nullptr;
  const uint64_t identity = Identity();
  uint32_t one_in = 1;
  control::File* file = MapControlFile(identity, one_in);
  if (file == nullptr) return nullptr;
  Process* process = FindEarlierState(*file, identity);
  if (process == nullptr && (process = MapState()) != nullptr) {
    process->identity = identity;
    process->file = file;
    process->stands_for = one_in;
  } else {
    SystemCall(SYS_munmap, file, sizeof(control::File));
  }
  return process;
}

bool ClaimSlot(Process& process) {
  const auto pid = static_cast<int32_t>(SystemCall(SYS_getpid));
  for (control::Slot& slot : UsableSlots(*process.file)) {
    int32_t nobody = 0;
    if (slot.owner.load() != 0 || !slot.owner.compare_exchange_strong(nobody, pid)) continue;
    slot.identity.store(process.identity);
    slot.stands_for.store(std::exchange(process.stands_for, 1));
    slot.state_address.store(reinterpret_cast<uint64_t>(&process));
    process.life.pid = pid;
    process.life.slot.store(&slot, std::memory_order_release);
    for (uint32_t index = 0; index < process.module_count.load(); ++index) {
      ShowModule(process, index);
    }
    return true;
  }
  return false;
}

void ShowModule(Process& process, uint32_t index) {
  control::Slot& slot = process.slot();
  slot.modules[index] = process.names[index];
  slot.module_count.store(std::max(index + 1, slot.module_count.load()));
  const LoadedModule& module = process.modules[index];
  if (module.size.get() == 0) return;
  const uint32_t pages = module.flag_bytes / control::kPageSize;
  const uint32_t bytes =
      std::min<uint32_t>(pages * control::kPageSize, control::kFlagBytes - module.flag_offset);
  // With an old size of zero, mremap makes a second mapping of shared pages.
  if (bytes != 0) {
    SystemCall(SYS_mremap, slot.flags + module.flag_offset, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
               module.flags);
  }
  slot.flag_bytes.store(process.flag_bytes);
}

}  // namespace racehive::runtime
