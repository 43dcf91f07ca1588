// How commands, the wrappers and the plugin name a candidates file to each other.
#pragma once

namespace racehive {

inline constexpr char kCandidatesVariable[] = "RACEHIVE_CANDIDATES";
inline constexpr char kCandidatesFile[] = "racehive.candidates";

// In place of a path: instrument every access that is not plainly local, or nothing at all.
inline constexpr char kAllCandidates[] = "all";
inline constexpr char kNoCandidates[] = "none";

}  // namespace racehive
