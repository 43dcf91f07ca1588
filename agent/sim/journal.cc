#include "agent/sim/journal.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include <algorithm>
#include <iterator>
#include <span>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "base/fingerprint.h"

namespace racehive::sim::journal {
namespace {

using runtime::SystemCall;

constexpr uint32_t kSiteFrames = 5;
constexpr uint32_t kLongestWalk = 24;

// What is known of one return address.
struct Code {
  uintptr_t address;
  // Zero outside the instrumented modules.
  control::Frame frame;
  runtime::UnwindRule rule;
};

char folder[PATH_MAX / 2];
char output_path[PATH_MAX];
Settings* shared_settings;
Record* record;
uint32_t process_number;
uintptr_t module_bases[control::kModules];
Code known_code[1021];

// Null on failure.
void* Map(const char* path, int flags, size_t size) {
  const int64_t descriptor = SystemCall(SYS_openat, AT_FDCWD, path, O_RDWR | flags, 0600);
  if (descriptor < 0) return nullptr;
  int64_t address = SystemCall(SYS_lseek, descriptor, 0, SEEK_END);
  if (address != static_cast<int64_t>(size)) address = SystemCall(SYS_ftruncate, descriptor, size);
  if (address >= 0) {
    address =
        SystemCall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  }
  SystemCall(SYS_close, descriptor);
  if (address < 0) return nullptr;
  // Otherwise the first touch reads ahead, through megabytes that a short run never uses.
  SystemCall(SYS_madvise, address, size, MADV_RANDOM);
  return reinterpret_cast<void*>(address);
}

// A debugger starts the program by another name, so the first word does not count.
uint64_t HashArguments() {
  char words[4096];
  const int64_t descriptor = SystemCall(SYS_openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY);
  const int64_t size = SystemCall(SYS_read, descriptor, words, sizeof(words));
  SystemCall(SYS_close, descriptor);
  char* end = words + std::max<int64_t>(size, 0);
  return Fingerprint({std::find(words, end, '\0'), end});
}

int DescribeIfInside(dl_phdr_info* object, size_t, void* argument) {
  Code& code = *static_cast<Code*>(argument);
  uintptr_t base = 0;
  const uint8_t* unwind_index = nullptr;
  bool inside = false;
  for (const Elf64_Phdr& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) unwind_index = reinterpret_cast<const uint8_t*>(start);
    if (segment.p_type != PT_LOAD) continue;
    if (base == 0) base = start - segment.p_offset;
    inside |= code.address - start < segment.p_memsz;
  }
  if (!inside) return 0;
  code.rule = runtime::FindUnwindRule(unwind_index, code.address);
  for (uint32_t index = 0; index < record->summary.module_count; ++index) {
    if (module_bases[index] == base) code.frame = control::MakeFrame(index, code.address - base);
  }
  return 1;
}

const Code& CodeAt(uintptr_t address) {
  Code& code = known_code[address % std::size(known_code)];
  if (code.address != address) {
    code = {.address = address};
    dl_iterate_phdr(DescribeIfInside, &code);
  }
  return code;
}

}  // namespace

bool Open() {
  char path[PATH_MAX];
  if (shared_settings == nullptr) {
    const char* named = getenv(kFolderVariable);
    if (named == nullptr) return false;
    snprintf(folder, sizeof(folder), "%s", named);
    snprintf(output_path, sizeof(output_path), "%s/%s", folder, kOutputFile);
    snprintf(path, sizeof(path), "%s/%s", folder, kSettingsFile);
    shared_settings = static_cast<Settings*>(Map(path, 0, sizeof(Settings)));
  }
  if (shared_settings == nullptr || shared_settings->magic != kMagic) return false;
  process_number = shared_settings->processes.fetch_add(1);
  snprintf(path, sizeof(path), "%s/%s%u", folder, kRecordFile, process_number);
  void* memory = process_number < kRecordedProcesses ? Map(path, O_CREAT, sizeof(Record)) : nullptr;
  if (memory == nullptr) {
    memory =
        mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
  }
  Record* parents = record;
  record = static_cast<Record*>(memory);
  record->summary = {.identity = HashArguments()};
  if (parents != nullptr) {
    record->summary.module_count = parents->summary.module_count;
    std::ranges::copy(parents->modules, record->modules);
    munmap(parents, sizeof(Record));
  }
  return true;
}

void AddModule(uintptr_t base, uint64_t id) {
  Summary& summary = record->summary;
  if (summary.module_count == control::kModules) return;
  // The module may lie where an unloaded one did.
  if (summary.steps != 0) std::ranges::fill(known_code, Code{});
  module_bases[summary.module_count] = base;
  record->modules[summary.module_count++] = id;
  summary.identity = Combine(summary.identity, id);
}

const Settings& settings() { return *shared_settings; }
Summary& summary() { return record->summary; }
bool IsScripted() { return shared_settings->scripted_process == process_number; }

void Locate(runtime::Caller caller, bool shallow, Event& event) {
  uint64_t site = static_cast<uint64_t>(event.kind);
  uint32_t depth = 0;
  for (uint32_t walked = 0; walked < kLongestWalk && depth < (shallow ? 1 : kEventFrames);
       ++walked) {
    const Code& code = CodeAt(caller.return_address);
    if (code.frame != 0) {
      if (depth < kSiteFrames) site = Combine(site, code.frame);
      event.frames[depth++] = code.frame;
    }
    if (!runtime::Unwind(code.rule, caller)) break;
  }
  event.site = static_cast<uint32_t>(site);
}

void Locate(const mcontext_t& machine, Event& event) {
  const auto* registers = reinterpret_cast<const uintptr_t*>(machine.gregs);
  // Frames are return addresses, which lie just past their instruction.
  Locate({registers[REG_RIP] + 1, registers[REG_RSP], registers[REG_RBP]}, false, event);
  event.site = static_cast<uint32_t>(event.kind);
}

Event& Add(const Event& event) {
  Event& added = record->events[record->summary.event_count % kKeptEvents] = event;
  ++record->summary.event_count;
  added.nanos = clock::Now();
  struct stat output{};
  if (shared_settings->detailed && SystemCall(SYS_stat, output_path, &output) == 0) {
    added.output_bytes = output.st_size;
  }
  return added;
}

Event& AddStep(const Event& event) {
  Summary& summary = record->summary;
  summary.digest = Combine(summary.digest, uint64_t{event.thread} << 32 | event.site);
  if (summary.steps < kTrailSteps) record->trail[summary.steps] = summary.digest;
  ++summary.steps;
  return Add(event);
}

void AddSwitch(const Switch& made) {
  if (record->summary.switch_count < kKeptSwitches) {
    record->switches[record->summary.switch_count] = made;
  }
  ++record->summary.switch_count;
}

void CompleteWrite(Thread& thread) {
  if (thread.unread_write == 0) return;
  Event& write = record->events[(thread.unread_write - 1) % kKeptEvents];
  thread.unread_write = 0;
  write.has_value =
      write.size <= sizeof(write.value) && CopySafely(&write.value, write.object, write.size);
}

bool CopySafely(void* to, uint64_t from, uint64_t size) {
  const iovec local = {to, size};
  const iovec remote = {reinterpret_cast<void*>(from), size};
  return SystemCall(SYS_process_vm_readv, SystemCall(SYS_gettid), &local, 1, &remote, 1, 0) ==
         static_cast<int64_t>(size);
}

}  // namespace racehive::sim::journal
