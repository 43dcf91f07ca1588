// What the source itself says of its races, which every view of them heeds.
#pragma once

#include <string_view>

#include "proto/report.pb.h"

namespace racehive {

// The annotation that suppresses the race, as it is written, or empty. None excuses a violation.
std::string_view SuppressingAnnotation(const RaceReport& race);
// The same for a candidate with no proof.
std::string_view SuppressingAnnotation(const CandidateReport& candidate);

}  // namespace racehive
