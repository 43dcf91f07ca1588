#include "agent/program_file.h"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "agent/runtime/abi.h"
#include "base/descriptor.h"
#include "base/status_macros.h"

namespace racehive {
namespace {

constexpr uint64_t kMaxPartBytes = 16 << 20;

// Empty if the file does not hold that much.
template <typename T>
std::vector<T> ReadArray(const Descriptor& file, uint64_t offset, uint64_t count) {
  if (count > kMaxPartBytes / sizeof(T)) return {};
  std::vector<T> items(count);
  const auto bytes = static_cast<ssize_t>(count * sizeof(T));
  if (pread(file.get(), items.data(), bytes, static_cast<off_t>(offset)) != bytes) items.clear();
  return items;
}

}  // namespace

absl::StatusOr<std::vector<uint64_t>> ReadBuildIds(const std::filesystem::path& file) {
  RH_ASSIGN_OR_RETURN(const Descriptor input, Descriptor::Open(file, O_RDONLY | O_NONBLOCK));
  const auto headers = ReadArray<Elf64_Ehdr>(input, 0, 1);
  if (headers.empty() || std::memcmp(headers[0].e_ident, ELFMAG, SELFMAG) != 0 ||
      headers[0].e_ident[EI_CLASS] != ELFCLASS64) {
    return absl::InvalidArgumentError(
        absl::StrCat(file.string(), " is not an executable or a shared library"));
  }
  const Elf64_Ehdr& header = headers[0];
  const auto sections = ReadArray<Elf64_Shdr>(input, header.e_shoff, header.e_shnum);
  std::vector<uint64_t> builds;
  if (header.e_shstrndx >= sections.size()) return builds;
  const Elf64_Shdr& strings = sections[header.e_shstrndx];
  std::vector<char> names = ReadArray<char>(input, strings.sh_offset, strings.sh_size);
  names.push_back('\0');
  for (const Elf64_Shdr& section : sections) {
    if (section.sh_name < names.size() &&
        &names[section.sh_name] == std::string_view(abi::kBuildSection)) {
      builds = ReadArray<uint64_t>(input, section.sh_offset, section.sh_size / sizeof(uint64_t));
    }
  }
  std::ranges::sort(builds);
  builds.erase(std::ranges::unique(builds).begin(), builds.end());
  std::erase(builds, 0);
  return builds;
}

absl::StatusOr<uint64_t> ReadBuildId(const std::filesystem::path& file) {
  RH_ASSIGN_OR_RETURN(const std::vector<uint64_t> builds, ReadBuildIds(file));
  if (builds.size() == 1) return builds.front();
  return absl::FailedPreconditionError(absl::StrCat(
      file.string(), builds.empty() ? " has no probes" : " mixes the probes of several analyses",
      ": make it with `racehive build`"));
}

}  // namespace racehive
