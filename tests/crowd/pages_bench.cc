// Times every page of a project with 100,000 candidates and a million reports, through HTTP,
// each on a hive that has just started. It fails if one request takes 200 ms.

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "hive/core/report_ids.h"
#include "hive/dashboard/test_site.h"
#include "hive/server/server.h"
#include "httplib.h"
#include "nlohmann/json.hpp"

namespace racehive {
namespace {

constexpr int kCandidates = 100'000;
constexpr int kFiles = 2'000;
constexpr int kRaces = 1'000;
constexpr int kReports = 1'000'000;
constexpr int kReportsInBatch = 5'000;
constexpr int kTesters = 1'000;
constexpr int kRepeats = 11;
constexpr double kLimitMillis = 200;

ReportFixture MakeProgram(int version) {
  ReportFixture program;
  program.list.set_build_id(version);
  for (int i = 0; i < kCandidates; ++i) {
    const std::string file = absl::StrCat("src/module", i % 40, "/unit", i % kFiles, ".cc");
    const std::string type = absl::StrCat("Component", i % kFiles);
    const std::string field = absl::StrCat("field", i, "_");
    uint32_t line = 10 + (i / kFiles * 20);
    const auto add = [&](AccessKind kind, const char* method, const std::string& text) {
      return &program.AddSite(kind, MakePlace(file, line += 5, type + method), text);
    };
    const Site* const write = add(WRITE, "::Update", field + " = value;");
    const Site* const read = add(READ, "::Get", "return " + field + ";");
    const Site* const check = add(READ, "::Check", "if (" + field + " > limit) {");
    const Candidate& candidate =
        program.AddCandidate(absl::StrCat(type, "::", field), {write, read, check});
    // A tenth of the races differ between the versions.
    if (i >= version * kRaces / 10 && i < (version * kRaces / 10) + kRaces) {
      program.Prove(candidate, *write, *read);
    }
  }
  return program;
}

// Most reports are on a few hot candidates, and a fifth of the candidates are never reached.
void SendReports(const CandidateList& list, TestSite& site) {
  std::mt19937 random(1);
  for (int sent = 0; sent < kReports; sent += kReportsInBatch) {
    std::vector<Evidence> batch;
    for (int i = 0; i < kReportsInBatch; ++i) {
      const int among = i % 2 == 0 ? kCandidates / 10 : kCandidates * 4 / 5;
      batch.push_back(Unshared(list.candidates(static_cast<int>(random() % among))));
    }
    site.Send(batch, kTesters);
    if (sent % (20 * kReportsInBatch) == 0) site.Fold();
  }
  site.Fold();
}

// From connecting to the last byte.
std::vector<double> TimeRequests(const TestSite& site, const std::string& target) {
  const auto database = Database::Open(site.database_url).value();
  const auto server = Server::Start(*database, {}).value();
  std::vector<double> millis;
  for (int i = 0; i < kRepeats; ++i) {
    const absl::Time start = absl::Now();
    httplib::Client client(std::string(absl::StripSuffix(server->http_url(), "/")));
    client.set_bearer_token_auth(site.admin);
    client.set_path_encode(false);
    const httplib::Result answer = client.Get(target);
    millis.push_back(absl::ToDoubleMilliseconds(absl::Now() - start));
    ABSL_CHECK(answer && answer->status == 200) << target;
  }
  return millis;
}

int Run() {
  TestSite site;
  std::string source;
  for (int i = 0; i < 1200; ++i) source += "  if (state.count > 100) Log(\"full\");  // Rare.\n";
  site.Publish(MakeProgram(1), "1.0", source);
  const ReportFixture program = MakeProgram(2);
  site.Publish(program, "1.1", source);
  SendReports(program.list, site);

  const auto list = nlohmann::json::parse(site.Ask(site.admin, {.path = "/api/p/shop/races"}).body);
  ABSL_CHECK_GE(list["build"]["reports"].get<int>(), kReports);
  const std::pair<std::string, HttpFields> pages[] = {
      {"", {}},
      {"/races", {}},
      {"/races", {{"page", "2000"}}},
      {"/races", {{"verdict", "LIKELY_FALSE_POSITIVE"}}},
      {"/races", {{"q", "no such name"}}},
      {"/races", {{"file", "no/such/file"}}},
      {"/races", {{"triage", "intended"}}},
      {"/races", {{"triage", "open"}, {"q", "field"}, {"file", "src/"}, {"page", "2000"}}},
      {"/races/" + list["races"][0]["summary"]["id"].get<std::string>(), {}},
      {"/candidates/" + FormatId(program.list.candidates(5000).id()), {}},
      {"/candidates/" + FormatId(program.list.candidates(5000).id()), {{"build", FormatId(1)}}},
      {"/compare", {}},
      {"/testers", {}},
      {"/settings", {}},
  };
  double slowest = 0;
  absl::PrintF("%8s %8s %8s  page\n", "first", "median", "worst");
  for (const auto& [path, params] : pages) {
    const std::string target = absl::StrCat("/p/shop", path, QueryString(params));
    std::vector<double> millis = TimeRequests(site, target);
    const double first = millis.front();
    std::ranges::sort(millis);
    slowest = std::max(slowest, millis.back());
    absl::PrintF("%5.0f ms %5.0f ms %5.0f ms  %s\n", first, millis[kRepeats / 2], millis.back(),
                 target);
  }
  return slowest < kLimitMillis ? 0 : 1;
}

}  // namespace
}  // namespace racehive

int main() { return racehive::Run(); }
