#include "hive/dashboard/test_site.h"

#include <utility>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "hive/store/evidence.h"
#include "hive/store/fold.h"
#include "hive/store/projects.h"
#include "hive/store/test_database.h"

namespace racehive {
namespace {

DashboardOptions InForeground(DashboardOptions options) {
  options.background = false;
  return options;
}

// With `crashes`, the race's order was forced and the program then crashed.
Evidence Proving(uint64_t candidate, const RaceRecord& race, bool crashes) {
  Evidence evidence;
  evidence.set_executions(1);
  evidence.set_exit(crashes ? EXIT_CRASH : EXIT_CLEAN);
  evidence.set_steered(true);
  Observation& seen = *evidence.add_observations();
  seen.set_candidate(candidate);
  *seen.add_races() = race;
  PairObservation& pair = *seen.add_pairs();
  pair.set_first(race.first().site());
  pair.set_second(race.second().site());
  pair.set_raced(1);
  if (crashes) {
    ForcedOrder& order = *evidence.add_forced();
    order.set_candidate(candidate);
    order.set_winner(pair.first());
    order.set_loser(pair.second());
    order.set_paused(pair.first());
  }
  return evidence;
}

}  // namespace

Evidence Unshared(const Candidate& candidate) {
  Evidence evidence;
  evidence.set_executions(1);
  evidence.set_exit(EXIT_CLEAN);
  evidence.set_cpu_micros(1'000'000);
  evidence.set_overhead_micros(4'200);
  Observation& seen = *evidence.add_observations();
  seen.set_candidate(candidate.id());
  for (const uint64_t id : candidate.sites()) {
    SiteObservation& site = *seen.add_sites();
    site.set_site(id);
    site.set_many_threads(true);
  }
  return evidence;
}

TestSite::TestSite(DashboardOptions options)
    : database_url(NewTestDatabaseUrl()),
      database(Database::Open(database_url).value()),
      builds(*database),
      dashboard(*database, builds, InForeground(std::move(options))),
      admin(Token(ADMIN)),
      principal(Authenticate(*database, admin).value()) {}

void TestSite::Publish(const ReportFixture& program, std::string_view version,
                       std::string_view source) {
  Publication publication;
  publication.mutable_release()->set_program("server");
  publication.mutable_release()->set_version(version);
  *publication.mutable_candidates() = program.list;
  *publication.add_symbols() = program.symbols;
  for (const SourceFile& file : program.list.files()) {
    PublishedSource& published = *publication.add_sources();
    published.set_path(file.path());
    published.set_contents(source);
  }
  build_id = program.list.build_id();
  build = PublishBuild(*database, principal.project, std::move(publication)).value();

  std::vector<Evidence> reports;
  for (const auto& [candidate, tally] : program.tally.candidates()) {
    for (const RaceTally& race : tally.races()) {
      reports.push_back(Proving(candidate, race.examples(0), false));
      if (race.orders().empty()) continue;
      reports.insert(reports.end(), 5, Proving(candidate, race.examples(0), true));
      Evidence& control = reports.emplace_back();
      control.set_executions(1);
      control.set_exit(EXIT_CLEAN);
    }
  }
  Send(reports);
  Fold();
}

void TestSite::Send(std::span<const Evidence> reports, int testers) {
  std::vector<std::string> bodies;
  bodies.reserve(reports.size());
  std::vector<IncomingReport> incoming;
  for (Evidence evidence : reports) {
    const std::string id = absl::StrFormat("%016x", ++reports_sent);
    evidence.set_id(id);
    evidence.set_build_id(build_id);
    incoming.push_back({.id = id,
                        .project = principal.project,
                        .build_id = build_id,
                        .tester = 1 + (reports_sent % testers),
                        .token = principal.token.id(),
                        .evidence = bodies.emplace_back(evidence.SerializeAsString())});
  }
  ABSL_CHECK_OK(StoreReports(*database, incoming));
}

void TestSite::Fold() {
  ABSL_CHECK_OK(FoldBuild(*database, build, *builds.Index(build).value()));
  ABSL_CHECK_OK(dashboard.CatchUp());
}

std::string TestSite::Token(Role role) const {
  return CreateToken(*database, "shop", role, Role_Name(role)).value();
}

HttpResponse TestSite::Ask(std::string_view token, HttpRequest request) {
  request.headers["authorization"] = absl::StrCat("Bearer ", token);
  request.headers["host"] = "dashboard.test:8080";
  return dashboard.Handle(request);
}

}  // namespace racehive
