#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "hive/core/report.h"
#include "hive/store/builds.h"

namespace racehive::dashboard {

struct LoadedBuild {
  LoadedBuild(std::shared_ptr<const BuildIndex> build, const std::vector<SymbolTable>& symbols)
      : index(std::move(build)), modules(symbols.size()), reporter(*index, symbols) {}

  std::shared_ptr<const BuildIndex> index;
  size_t modules;
  Reporter reporter;
};

// Keeps the reporters of the few builds that were used last. Thread-safe.
class Reporters {
 public:
  explicit Reporters(BuildCache& builds) : builds_(builds) {}

  // Loads the build again if it has gained symbol tables beyond the `modules` that it had.
  absl::StatusOr<std::shared_ptr<const LoadedBuild>> Get(int64_t build, size_t modules);

 private:
  BuildCache& builds_;
  absl::Mutex mutex_;
  // The most recently used first.
  std::list<std::pair<int64_t, std::shared_ptr<const LoadedBuild>>> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace racehive::dashboard
