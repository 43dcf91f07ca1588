#include "hive/server/metrics.h"

#include "prometheus/counter.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "prometheus/text_serializer.h"

namespace racehive {

struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Family<prometheus::Counter>& calls = prometheus::BuildCounter()
                                                       .Name("racehive_calls_total")
                                                       .Help("gRPC calls, by method and status.")
                                                       .Register(registry);
  prometheus::Family<prometheus::Histogram>& seconds = prometheus::BuildHistogram()
                                                           .Name("racehive_call_seconds")
                                                           .Help("Time spent in each method.")
                                                           .Register(registry);
  prometheus::Family<prometheus::Counter>& reports =
      prometheus::BuildCounter()
          .Name("racehive_reports_total")
          .Help("Reports answered, repeated ones included.")
          .Register(registry);
  prometheus::Counter& acknowledged = reports.Add({{"outcome", "acknowledged"}});
  prometheus::Counter& refused = reports.Add({{"outcome", "refused"}});
  prometheus::Gauge& backlog = prometheus::BuildGauge()
                                   .Name("racehive_backlog_bytes")
                                   .Help("Stored reports that the verdicts do not yet count.")
                                   .Register(registry)
                                   .Add({});
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::CountCall(std::string_view method, absl::StatusCode code, absl::Duration took) {
  static const prometheus::Histogram::BucketBoundaries kBuckets = {0.001, 0.005, 0.01, 0.025, 0.05,
                                                                   0.1,   0.25,  1,    5,     30};
  prometheus::Labels labels = {{"method", std::string(method)}};
  families_->seconds.Add(labels, kBuckets).Observe(absl::ToDoubleSeconds(took));
  labels["status"] = absl::StatusCodeToString(code);
  families_->calls.Add(labels).Increment();
}

void Metrics::CountReports(size_t acknowledged, size_t refused) {
  families_->acknowledged.Increment(static_cast<double>(acknowledged));
  families_->refused.Increment(static_cast<double>(refused));
}

void Metrics::SetBacklog(int64_t bytes) { families_->backlog.Set(static_cast<double>(bytes)); }

std::string Metrics::Render() const {
  return prometheus::TextSerializer().Serialize(families_->registry.Collect());
}

}  // namespace racehive
