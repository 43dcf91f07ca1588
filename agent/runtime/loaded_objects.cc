#include "agent/runtime/loaded_objects.h"

#include <elf.h>
#include <link.h>

#include <algorithm>
#include <span>

// The note's type is the state's version, and its body is the offset to this module's `Module`.
asm(R"(
  .pushsection .note.racehive, "a", @note
  .balign 4
  .long 9, 4, 1
  .asciz "Racehive"
  .balign 4
  .long __racehive_module - .
  .popsection
)");

namespace racehive::runtime {
namespace {

static_assert(kStateVersion == 1, "the note above holds the version too");

std::span<const Elf64_Phdr> Segments(const dl_phdr_info& object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

// The body of a note, or null.
template <size_t kNameSize>
const char* FindNote(const dl_phdr_info& object, const char (&name)[kNameSize], uint32_t type,
                     uint32_t least_size) {
  for (const Elf64_Phdr& segment : Segments(object)) {
    if (segment.p_type != PT_NOTE) continue;
    const uintptr_t unit = std::max<uintptr_t>(segment.p_align, 4);
    const auto align = [&](uintptr_t address) { return (address + unit - 1) & -unit; };
    uintptr_t next = object.dlpi_addr + segment.p_vaddr;
    for (const uintptr_t end = next + segment.p_memsz; next + sizeof(Elf64_Nhdr) <= end;) {
      const auto* note = reinterpret_cast<const Elf64_Nhdr*>(next);
      const uintptr_t body = align(next + sizeof(*note) + note->n_namesz);
      next = align(body + note->n_descsz);
      if (next <= end && note->n_type == type && note->n_namesz == kNameSize &&
          note->n_descsz >= least_size && __builtin_memcmp(note + 1, name, kNameSize) == 0) {
        return reinterpret_cast<const char*>(body);
      }
    }
  }
  return nullptr;
}

LoadedObject Describe(const dl_phdr_info& info) {
  LoadedObject object = {.path = info.dlpi_name};
  for (const Elf64_Phdr& segment : Segments(info)) {
    const uintptr_t start = info.dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) {
      object.unwind_index = reinterpret_cast<const uint8_t*>(start);
    } else if (segment.p_type == PT_LOAD) {
      if (object.size == 0) object.base = start - segment.p_offset;
      object.size = start + segment.p_memsz - object.base;
    }
  }
  if (const char* id = FindNote(info, "GNU", NT_GNU_BUILD_ID, sizeof(object.id))) {
    __builtin_memcpy(&object.id, id, sizeof(object.id));
  }
  return object;
}

// Stops at the first object for which `visit` returns true.
template <typename Visit>
void ForEachObject(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* info, size_t,
                     void* state) -> int { return (*static_cast<Visit*>(state))(*info); },
                  &visit);
}

}  // namespace

LoadedObject ObjectAt(const void* address) {
  LoadedObject found;
  ForEachObject([&](const dl_phdr_info& info) {
    const LoadedObject object = Describe(info);
    if (reinterpret_cast<uintptr_t>(address) - object.base >= object.size) return false;
    found = object;
    return true;
  });
  return found;
}

const Module* FindStartedModule() {
  const Module* found = nullptr;
  ForEachObject([&](const dl_phdr_info& info) {
    const char* body = FindNote(info, "Racehive", kStateVersion, sizeof(int32_t));
    if (body == nullptr) return false;
    const auto* module =
        reinterpret_cast<const Module*>(body + *reinterpret_cast<const int32_t*>(body));
    if (module->started) found = module;
    return module->started;
  });
  return found;
}

}  // namespace racehive::runtime
