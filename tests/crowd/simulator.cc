// The crowd simulator. Each command prints its figures as one JSON object.
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "agent/client.h"
#include "agent/spool.h"
#include "agent/state.h"
#include "base/status_macros.h"
#include "cli/command.h"
#include "cli/hive_options.h"
#include "proto/synthetic.h"
#include "tests/crowd/load.h"

namespace racehive {
namespace {

using Job = std::function<absl::StatusOr<Figures>(const HiveAccess&, const CrowdShape&)>;

Action Declare(CLI::App& app, Job job) {
  const auto hive = std::make_shared<HiveOptions>();
  const auto shape = std::make_shared<CrowdShape>();
  DeclareHiveOptions(app, *hive);
  app.add_option("--build", shape->build_id);
  app.add_option("--candidates", shape->candidates);
  app.add_option("--agents", shape->agents);
  app.add_option("--first-agent", shape->first_agent);
  return [=, job = std::move(job)](const std::vector<std::string>&) -> absl::StatusOr<int> {
    RH_ASSIGN_OR_RETURN(const HiveAccess access, ResolveHiveAccess(*hive));
    RH_ASSIGN_OR_RETURN(const Figures figures, job(access, *shape));
    const auto format = [](std::string* out, const auto& figure) {
      absl::StrAppendFormat(out, "\"%s\": %f", figure.first, figure.second);
    };
    std::cout << '{' << absl::StrJoin(figures, ", ", format) << "}\n";
    return kExitClean;
  };
}

Action DeclarePublish(CLI::App& app) {
  app.description("Publish the synthetic build.");
  return Declare(
      app, [](const HiveAccess& hive, const CrowdShape& shape) -> absl::StatusOr<Figures> {
        RH_RETURN_IF_ERROR(
            HiveClient(hive).Publish(SyntheticPublication(shape.build_id, shape.candidates)));
        return Figures();
      });
}

Action DeclareSpool(CLI::App& app) {
  app.description("Add reports to the real agent's spool, as executions would.");
  const auto seeds = std::make_shared<std::vector<uint64_t>>();
  const auto count = std::make_shared<int>(1);
  app.add_option("SEEDS", *seeds);
  app.add_option("--reports", *count, "For each seed");
  return Declare(app, [=](const HiveAccess& hive, const CrowdShape& shape) {
    Spool spool(CreateStateFolder(hive.token));
    for (const uint64_t seed : *seeds) {
      std::mt19937_64 random(seed);
      for (int i = 0; i < *count; ++i) {
        spool.Add(RandomEvidence(shape.build_id, shape.candidates, shape.observations, random));
      }
    }
    return Figures{{"dropped", static_cast<double>(spool.TakeDropped())}};
  });
}

Action DeclareSteady(CLI::App& app) {
  app.description("Upload, and fetch tasks, for a while.");
  const auto load = std::make_shared<SteadyLoad>();
  app.add_option_function<double>("--seconds",
                                  [=](double seconds) { load->length = absl::Seconds(seconds); });
  app.add_option("--batch", load->reports_per_upload);
  app.add_option("--concurrency", load->concurrency);
  app.add_option("--rate", load->rate);
  app.add_flag("--reconnect", load->reconnect);
  app.add_flag("--then-fetch", load->then_fetch);
  return Declare(app, [=](const HiveAccess& hive, const CrowdShape& shape) {
    return RunSteady(hive, shape, *load);
  });
}

Action DeclareStorm(CLI::App& app) {
  app.description("Reconnect all at once with full spools.");
  const auto reports = std::make_shared<int64_t>();
  app.add_option("--reports", *reports, "Stop after this many")->required();
  return Declare(app, [=](const HiveAccess& hive, const CrowdShape& shape) {
    return RunStorm(hive, shape, *reports);
  });
}

}  // namespace
}  // namespace racehive

int main(int argc, char** argv) {
  return racehive::RunCommand({{"publish", racehive::DeclarePublish},
                               {"spool", racehive::DeclareSpool},
                               {"steady", racehive::DeclareSteady},
                               {"storm", racehive::DeclareStorm}},
                              argc, argv);
}
