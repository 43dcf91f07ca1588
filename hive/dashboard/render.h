#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "hive/dashboard/rows.h"

namespace racehive::dashboard {

// Fills in the templates. Every string is escaped, and a template has no way to print one raw.
// Thread-safe.
class Renderer {
 public:
  Renderer();
  ~Renderer();

  absl::StatusOr<std::string> Render(const std::string& page, const Json& data) const;

 private:
  struct Templates;

  std::unique_ptr<Templates> templates_;
};

}  // namespace racehive::dashboard
