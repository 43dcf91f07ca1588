#include "static-analyzer/frontend/summary_cache.h"

#include <algorithm>
#include <chrono>

#include "absl/strings/str_format.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "base/layout.h"
#include "base/user_folders.h"
#include "llvm/Support/xxhash.h"

namespace racehive::frontend {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days kMaxIdleTime{14};
constexpr std::string_view kExtension = ".summary";
constexpr size_t kChecksumDigits = 16;

std::string Checksum(std::string_view bytes) {
  return absl::StrFormat("%016x", llvm::xxh3_64bits(bytes));
}

}  // namespace

SummaryCache::SummaryCache(fs::path folder) : folder_(std::move(folder)) {
  if (folder_.empty()) return;
  // The executable stands for the format's version and for the built-in models.
  executable_ = llvm::xxh3_64bits(ReadFile(layout::Self()).value_or(""));
  CreatePrivateFolder(folder_).IgnoreError();
  std::error_code error;
  const auto oldest = fs::file_time_type::clock::now() - kMaxIdleTime;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    if (entry.path().extension() == kExtension && entry.last_write_time(error) < oldest) {
      fs::remove(entry.path(), error);
    }
  }
}

fs::path SummaryCache::DefaultFolder() { return CacheFolder("summaries"); }

fs::path SummaryCache::PathOf(uint64_t key) const {
  return folder_ / absl::StrFormat("%016x%s", Combine(executable_, key), kExtension);
}

bool SummaryCache::IsCurrent(const summary::FileRead& file) {
  const absl::MutexLock lock(mutex_);
  const auto [known, is_new] = fingerprints_.try_emplace(file.path());
  if (is_new) {
    const absl::StatusOr<std::string> contents = ReadFile(file.path());
    if (contents.ok()) known->second = Fingerprint(*contents);
  }
  return known->second == file.fingerprint();
}

std::optional<summary::Unit> SummaryCache::Find(uint64_t key) {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = ReadFile(PathOf(key)).value_or("");
  if (entry.size() < kChecksumDigits) return std::nullopt;
  const std::string_view bytes = std::string_view(entry).substr(kChecksumDigits);
  summary::Unit unit;
  const auto is_current = [&](const summary::FileRead& file) { return IsCurrent(file); };
  if (!entry.starts_with(Checksum(bytes)) || !unit.ParseFromString(bytes) ||
      !std::ranges::all_of(unit.user_files(), is_current) ||
      !std::ranges::all_of(unit.system_files(), is_current)) {
    return std::nullopt;
  }
  std::error_code ignored;
  fs::last_write_time(PathOf(key), fs::file_time_type::clock::now(), ignored);
  return unit;
}

void SummaryCache::Keep(uint64_t key, const summary::Unit& unit) const {
  if (folder_.empty()) return;
  const std::string bytes = unit.SerializeAsString();
  WriteFile(PathOf(key), Checksum(bytes) + bytes).IgnoreError();
}

}  // namespace racehive::frontend
