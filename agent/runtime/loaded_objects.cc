#include "agent/runtime/loaded_objects.h"

#include <elf.h>
#include <link.h>

#include <algorithm>
#include <span>
#include <utility>

#include "agent/runtime/link_check.h"
#include "base/fingerprint.h"
#include "base/loader_calls.h"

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

// Null for an object that was linked without the runtime.
const Module* RuntimeOf(const dl_phdr_info& object) {
  const char* body = FindNote(object, "Racehive", kStateVersion, sizeof(int32_t));
  if (body == nullptr) return nullptr;
  return reinterpret_cast<const Module*>(body + *reinterpret_cast<const int32_t*>(body));
}

uintptr_t DynamicValue(const dl_phdr_info& object, Elf64_Sxword tag) {
  for (const Elf64_Phdr& segment : Segments(object)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    const auto* entry = reinterpret_cast<const Elf64_Dyn*>(object.dlpi_addr + segment.p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

template <typename Entry>
const Entry* DynamicTable(const dl_phdr_info& object, Elf64_Sxword tag) {
  const uintptr_t address = DynamicValue(object, tag);
  // The loader leaves the addresses in a read-only dynamic section as they are.
  return reinterpret_cast<const Entry*>(address < object.dlpi_addr ? address + object.dlpi_addr
                                                                   : address);
}

// The dynamic symbols, with all that the object defines. Only a hash table tells their number.
std::span<const Elf64_Sym> DynamicSymbols(const dl_phdr_info& object) {
  const auto* symbols = DynamicTable<Elf64_Sym>(object, DT_SYMTAB);
  if (DynamicValue(object, DT_HASH) != 0)
    return {symbols, DynamicTable<uint32_t>(object, DT_HASH)[1]};
  if (DynamicValue(object, DT_GNU_HASH) == 0) return {};
  struct Header {
    uint32_t buckets, first_hashed, filter_words, filter_shift;
  };
  const auto* header = DynamicTable<Header>(object, DT_GNU_HASH);
  const auto* filter = reinterpret_cast<const uint64_t*>(header + 1);
  const std::span buckets(reinterpret_cast<const uint32_t*>(filter + header->filter_words),
                          header->buckets);
  uint32_t last = buckets.empty() ? 0 : std::ranges::max(buckets);
  if (last == 0) return {};
  // The lowest bit of a hash ends its chain.
  while (buckets.data()[buckets.size() + last - header->first_hashed] % 2 == 0) ++last;
  return {symbols, last + 1};
}

// Whether the loader binds a name for the object that `matches` accepts.
template <typename Matches>
bool Imports(const dl_phdr_info& object, Matches matches) {
  const auto* symbols = DynamicTable<Elf64_Sym>(object, DT_SYMTAB);
  const auto* strings = DynamicTable<char>(object, DT_STRTAB);
  const auto binds_one = [&](Elf64_Sxword table, Elf64_Sxword size) {
    const std::span relocations(DynamicTable<Elf64_Rela>(object, table),
                                DynamicValue(object, size) / sizeof(Elf64_Rela));
    return std::ranges::any_of(relocations, [&](const Elf64_Rela& relocation) {
      const uint32_t symbol = ELF64_R_SYM(relocation.r_info);
      return symbol != 0 && matches(strings + symbols[symbol].st_name);
    });
  };
  return binds_one(DT_JMPREL, DT_PLTRELSZ) || binds_one(DT_RELA, DT_RELASZ);
}

bool Holds(const dl_phdr_info& info, const void* address) {
  const LoadedObject object = Describe(info);
  return reinterpret_cast<uintptr_t>(address) - object.base < object.size;
}

template <typename Matches>
bool AnyModule(Matches matches) {
  const Process& process = TheProcess();
  return std::any_of(
      process.modules, process.modules + process.module_count.load(),
      [&](const LoadedModule& module) { return module.size.get() != 0 && matches(module); });
}

bool NamesTrusting(const char* name) {
  const uint64_t wanted = Fingerprint(name);
  return AnyModule([&](const LoadedModule& module) {
    return std::ranges::binary_search(module.trusting, wanted);
  });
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
    if (!Holds(info, address)) return false;
    found = Describe(info);
    return true;
  });
  return found;
}

const Module* FindStartedModule() {
  const Module* found = nullptr;
  ForEachObject([&](const dl_phdr_info& info) {
    const Module* module = RuntimeOf(info);
    if (module != nullptr && module->started) found = module;
    return found != nullptr;
  });
  return found;
}

std::span<const uint64_t> IfAnyExported(const void* address, std::span<uint64_t> names) {
  bool sorted = false;
  bool exported = false;
  ForEachObject([&](const dl_phdr_info& info) {
    if (!Holds(info, address)) return false;
    const auto* strings = DynamicTable<char>(info, DT_STRTAB);
    exported = std::ranges::any_of(DynamicSymbols(info), [&](const Elf64_Sym& symbol) {
      if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC) return false;
      // Most executables export no function, and are spared this.
      if (!std::exchange(sorted, true)) std::ranges::sort(names);
      return std::ranges::binary_search(names, Fingerprint(strings + symbol.st_name));
    });
    return true;
  });
  return exported ? names : std::span<uint64_t>();
}

// In both of these, the loader's lock keeps the modules mapped.
bool IsTrusting(const char* name) {
  bool found = false;
  ForEachObject([&](const dl_phdr_info&) {
    found = NamesTrusting(name);
    return true;
  });
  return found;
}

bool HasUnseenCaller(const void* first) {
  if (!AnyModule([](const LoadedModule& module) { return !module.trusting.empty(); })) return false;
  bool checks = first == nullptr;
  bool found = false;
  ForEachObject([&](const dl_phdr_info& info) {
    checks = checks || info.dlpi_addr == static_cast<const link_map*>(first)->l_addr;
    if (!checks || RuntimeOf(info) != nullptr || abi::IsSystemLibrary(info.dlpi_name)) return false;
    found =
        Imports(info, [](const char* name) { return IsLoaderCall(name) || NamesTrusting(name); });
    return found;
  });
  return found;
}

}  // namespace racehive::runtime
