#include "agent/identifiers.h"

#include <sys/random.h>

#include "absl/log/absl_check.h"
#include "absl/time/clock.h"

namespace racehive {

std::string NewInstallationId() {
  std::string id(16, '\0');
  ABSL_CHECK_EQ(getentropy(id.data(), id.size()), 0);
  return id;
}

std::string NewReportId() {
  std::string id = NewInstallationId();
  int64_t millis = absl::ToUnixMillis(absl::Now());
  for (int i = 5; i >= 0; --i, millis >>= 8) id[i] = static_cast<char>(millis);
  return id;
}

}  // namespace racehive
