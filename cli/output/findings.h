// One view of whatever in a report can fail a command, for baselines, SARIF, JUnit and the exit
// status.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/output/options.h"
#include "proto/report.pb.h"

namespace racehive {

struct Rule {
  // In SARIF and in --fail-on.
  std::string_view id;
  // The first word of its lines in a baseline.
  std::string_view entry;
  // A proven finding fails the command unasked.
  bool proven;
  std::string_view name;
  std::string_view summary;
  std::string_view help;
};

inline constexpr Rule kRules[] = {
    {"data-race", "race", true, "DataRace", "Two threads race on the same memory",
     "Racehive proved that two threads accessed the same bytes, one of them writing, with nothing "
     "to order them. That is undefined behaviour. Hold one lock at both accesses, make the "
     "variable atomic, or order the threads."},
    {"spin-flag", "candidate", false, "SpinFlag", "A loop spins on a plain variable",
     "A loop waits for another thread to change a variable that is not atomic. The compiler may "
     "read it only once, and volatile orders nothing else. Use an atomic or a condition variable."},
    {"suspected", "candidate", false, "SuspectedRace", "Only unseen code can order these accesses",
     "Two threads accessed the same bytes, and nothing ordered them unless code that Racehive "
     "cannot see did. Check that the library between them synchronises, or build it with "
     "Racehive."},
    {"candidate", "candidate", false, "RaceCandidate", "No lock protects every access",
     "The analysis found accesses from different threads with no lock in common. This is not a "
     "proof: test it with `racehive run`."},
    {"confinement", "violation", true, "ConfinementViolation",
     "A thread touches an object that it does not own",
     "The program confines this object to one thread, and a thread that did not own it made this "
     "access. A lock makes no difference. Leave the access to the owner, or have the owner hand "
     "the object over first."},
};
inline constexpr const Rule& kRaceRule = kRules[0];
inline constexpr const Rule& kSpinFlagRule = kRules[1];
inline constexpr const Rule& kSuspectedRule = kRules[2];
inline constexpr const Rule& kCandidateRule = kRules[3];
inline constexpr const Rule& kViolationRule = kRules[4];

// It points into its report.
struct Finding {
  const Rule* rule = nullptr;
  std::string id;
  const CandidateReport* candidate = nullptr;
  // Null unless it is a race or a violation.
  const RaceReport* race = nullptr;
  // The ids of the candidates that must all go before it can be called fixed.
  std::vector<std::string> candidates;
  Standing standing = NEW;
  std::string suppressed_by;
  // Names it with no line number, so it reads the same from run to run.
  std::string title;
  std::string message;
  // A write in the user's own code comes first. The order does not depend on which thread did.
  // For a violation: the access, and then the declaration.
  std::vector<AccessReport> accesses;
};

// Gives a standing to each candidate that is a finding without a proof.
void MarkUnprovenFindings(const OutputOptions& options, Report& report);

// Harmful races first, then other races and violations, then the marked candidates.
std::vector<Finding> ListFindings(const Report& report);

bool Fails(const Finding& finding, const OutputOptions& options);

// Whether executions failed that Racehive's own harm trials do not explain.
bool ProgramFailed(const Report& report, const OutputOptions& options);

}  // namespace racehive
