#include "static-analyzer/frontend/front_end.h"

#include <atomic>
#include <cstdlib>
#include <map>

#include "absl/synchronization/mutex.h"
#include "base/fingerprint.h"
#include "llvm/Support/Threading.h"
#include "llvm/Support/thread.h"
#include "static-analyzer/frontend/summary_cache.h"
#include "static-analyzer/frontend/unit_summary.h"
#include "static-analyzer/path_from_root.h"

namespace racehive::frontend {
namespace {

// Clang recurses as deeply as the source nests.
constexpr std::optional<unsigned> kStackSize = 64 << 20;

uint64_t CacheKey(const UnitCommand& unit, const FrontEndOptions& options) {
  uint64_t key = Combine(Fingerprint(options.root.string()), Fingerprint(options.user_models));
  key = Combine(key, Fingerprint(unit.folder.string()));
  for (const std::string& word : unit.words) key = Combine(key, Fingerprint(word));
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const char* value = std::getenv(variable);
    key = Combine(key, Fingerprint(value != nullptr ? value : ""));
  }
  return key;
}

UnitResult Summarise(const UnitCommand& unit, const FrontEndOptions& options,
                     const LibraryModel& model, SummaryCache& cache) {
  UnitResult result{.file = PathFromRoot(unit.source, options.root),
                    .summary = absl::InvalidArgumentError(unit.error)};
  if (!unit.error.empty()) return result;
  const uint64_t key = CacheKey(unit, options);
  if (std::optional<summary::Unit> known = cache.Find(key)) {
    result.summary = *std::move(known);
    result.cached = true;
    return result;
  }
  const absl::Status parsed = ParseUnit(unit.words, unit.folder, [&](ParsedUnit& parsed_unit) {
    result.summary = SummariseUnit(parsed_unit, model, options.root);
  });
  if (!parsed.ok()) result.summary = parsed;
  if (result.summary.ok()) cache.Keep(key, *result.summary);
  return result;
}

}  // namespace

absl::Status SummariseUnits(const std::vector<UnitCommand>& units, const FrontEndOptions& options,
                            absl::FunctionRef<void(UnitResult)> deliver) {
  auto model = LibraryModel::Create(options.user_models);
  if (!model) return absl::InvalidArgumentError(llvm::toString(model.takeError()));
  SummaryCache cache(options.cache);
  std::atomic<size_t> next = 0;
  absl::Mutex mutex;
  std::map<size_t, UnitResult> finished;
  size_t delivered = 0;
  const auto work = [&] {
    for (size_t unit = next++; unit < units.size(); unit = next++) {
      UnitResult result = Summarise(units[unit], options, **model, cache);
      const absl::MutexLock lock(mutex);
      finished.emplace(unit, std::move(result));
      while (auto ready = finished.extract(delivered)) {
        deliver(std::move(ready.mapped()));
        ++delivered;
      }
    }
  };
  std::vector<llvm::thread> workers;
  const size_t jobs = llvm::hardware_concurrency(options.jobs).compute_thread_count();
  while (workers.size() < std::min(jobs, units.size())) workers.emplace_back(kStackSize, work);
  for (llvm::thread& worker : workers) worker.join();
  return absl::OkStatus();
}

}  // namespace racehive::frontend
