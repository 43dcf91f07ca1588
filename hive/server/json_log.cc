#include "hive/server/json_log.h"

#include <cstdio>
#include <string>

#include "absl/base/no_destructor.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "nlohmann/json.hpp"

namespace racehive {
namespace {

class JsonSink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    const nlohmann::ordered_json record = {
        {"time", absl::FormatTime("%FT%H:%M:%E3SZ", entry.timestamp(), absl::UTCTimeZone())},
        {"level", absl::AsciiStrToLower(absl::LogSeverityName(entry.log_severity()))},
        {"message", entry.text_message()},
        {"source", absl::StrCat(entry.source_basename(), ":", entry.source_line())},
    };
    const std::string line = record.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    std::fputs((line + "\n").c_str(), stderr);
  }
};

}  // namespace

void StartJsonLog() {
  static absl::NoDestructor<JsonSink> sink;
  absl::AddLogSink(sink.get());
}

}  // namespace racehive
