#include "hive/core/report_fixture.h"

#include <algorithm>
#include <filesystem>

#include "base/fingerprint.h"
#include "hive/core/report.h"

namespace racehive {

Place MakePlace(std::string_view file, uint32_t line, std::string_view function) {
  Place place;
  place.set_file(file);
  place.set_line(line);
  place.set_column(3);
  place.set_function(function);
  return place;
}

ReportFixture::ReportFixture() {
  list.set_build_id(0xb1d);
  list.set_root("/project");
  symbols.set_module(7);
  symbols.set_name("server");
}

Site& ReportFixture::AddSite(AccessKind kind, const Place& place, std::string_view text) {
  Site& site = *list.add_sites();
  site.set_id(list.sites_size());
  site.set_kind(kind);
  site.set_text(text);
  *site.add_places() = place;
  site.mutable_places(0)->set_text(text);
  if (files.emplace(place.file()).second) list.add_files()->set_path(place.file());
  return site;
}

Candidate& ReportFixture::AddCandidate(std::string_view location,
                                       std::initializer_list<const Site*> sites) {
  Candidate& candidate = *list.add_candidates();
  candidate.set_id(Fingerprint(location));
  candidate.set_location(location);
  candidate.set_score(0.9F);
  for (const Site* site : sites) candidate.add_sites(site->id());
  return candidate;
}

Frame ReportFixture::AddCall(std::initializer_list<Place> inlined) {
  constexpr uint32_t kCallBytes = 5;
  const uint32_t start = symbols.offsets_size() * kCallBytes;
  symbols.add_offsets(start);
  symbols.add_frames(symbols.lines_size() + 1);
  for (const Place& place : inlined) {
    symbols.add_files(symbols.strings_size());
    symbols.add_strings((std::filesystem::path(list.root()) / place.file()).string());
    symbols.add_functions(symbols.strings_size());
    symbols.add_strings(place.function());
    symbols.add_lines(place.line());
    symbols.add_columns(place.column());
    symbols.add_callers(&place == &*std::rbegin(inlined) ? 0 : symbols.lines_size() + 1);
  }
  Frame frame;
  frame.set_module(symbols.module());
  frame.set_offset(start + kCallBytes);
  return frame;
}

RaceTally& ReportFixture::Prove(const Candidate& candidate, const Site& first, const Site& second) {
  tally.mutable_executions()->set_executions(tally.executions().executions() + 1);
  RaceTally& race = *(*tally.mutable_candidates())[candidate.id()].add_races();
  race.set_low(std::min(first.id(), second.id()));
  race.set_high(std::max(first.id(), second.id()));
  race.set_occurrences(1);
  race.mutable_sightings()->set_trials(1);
  race.mutable_sightings()->add_testers(1);
  const auto record = [this](const Site& site, uint32_t thread, AccessRecord& access) {
    access.set_site(site.id());
    access.set_kind(site.kind());
    access.set_size(4);
    access.set_thread(thread);
    access.set_main_thread(thread == 1);
    *access.add_stack() = AddCall({site.places(0)});
  };
  RaceRecord& example = *race.add_examples();
  example.set_proof(COLLISION);
  record(first, 1, *example.mutable_first());
  record(second, 2, *example.mutable_second());
  return race;
}

void ReportFixture::MakeCrash(RaceTally& race) {
  OrderTally& order = *race.add_orders();
  order.set_winner(race.low());
  order.set_paused(race.high());
  order.mutable_alone()->set_observed(5);
  order.mutable_alone()->set_crashes(5);
  tally.mutable_executions()->mutable_unsteered()->set_observed(20);
}

Report ReportFixture::MakeReport() const {
  const BuildIndex build(list);
  return Reporter(build, {symbols}).MakeReport(tally, kOneMachineRules);
}

}  // namespace racehive
