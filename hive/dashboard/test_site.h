// A dashboard over a real database, with one project, "shop", that tests fill as a hive would.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "hive/core/report_fixture.h"
#include "hive/dashboard/dashboard.h"
#include "hive/store/tokens.h"
#include "proto/evidence.pb.h"

namespace racehive {

// The report of an execution that reached every site of `candidate`, and found no byte shared.
Evidence Unshared(const Candidate& candidate);

struct TestSite {
  explicit TestSite(DashboardOptions options = {.grpc_address = "hive.test:7000"});

  // Publishes the program with `source` as each of its files, and sends a report for each proof in
  // its tally.
  void Publish(const ReportFixture& program, std::string_view version,
               std::string_view source = "");

  // Stores the reports as those of `testers` testers in turn.
  void Send(std::span<const Evidence> reports, int testers = 1);

  // Counts what was sent on the build that was published last.
  void Fold();

  std::string Token(Role role) const;
  HttpResponse Ask(std::string_view token, HttpRequest request);

  std::string database_url;
  std::unique_ptr<Database> database;
  BuildCache builds;
  Dashboard dashboard;
  // An admin of the project.
  std::string admin;
  Principal principal;
  int64_t build = 0;
  uint64_t build_id = 0;
  uint64_t reports_sent = 0;
};

}  // namespace racehive
