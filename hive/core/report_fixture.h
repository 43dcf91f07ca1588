// Builds the candidates, symbols and tallies of an imagined program, for tests.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

#include "proto/candidates.pb.h"
#include "proto/report.pb.h"
#include "proto/symbols.pb.h"
#include "proto/tally.pb.h"

namespace racehive {

Place MakePlace(std::string_view file, uint32_t line, std::string_view function);

struct ReportFixture {
  ReportFixture();

  // Also lists the place's file as the user's own.
  Site& AddSite(AccessKind kind, const Place& place, std::string_view text);
  Candidate& AddCandidate(std::string_view location, std::initializer_list<const Site*> sites);

  // A return address whose call has these places, innermost first.
  Frame AddCall(std::initializer_list<Place> inlined);

  // Proves the pair once, by collision, with stacks that hold the sites' first places.
  RaceTally& Prove(const Candidate& candidate, const Site& first, const Site& second);

  // Records that forcing an order of the race always crashed, and that nothing else ever did.
  void MakeCrash(RaceTally& race);

  Report MakeReport() const;

  CandidateList list;
  SymbolTable symbols;
  BuildTally tally;
  std::set<std::string> files;
};

}  // namespace racehive
