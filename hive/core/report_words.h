// The phrases that the terminal, SARIF and the dashboard share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "proto/report.pb.h"

namespace racehive::words {

// "1 race", "2 races".
std::string Count(uint64_t count, std::string_view noun);

std::string Capitalised(std::string text);

// "true race", "likely false positive".
std::string_view Of(Verdict verdict);
// "write", "atomic read".
std::string_view Of(AccessKind kind);
// "crashes the program"; empty for no harm.
std::string_view Of(Harm harm);
// Why the proof is one, as a clause.
std::string_view Of(Proof proof);

// "the main thread", "thread 3".
std::string Thread(const AccessReport& access);
// What a site's call declares: "confinement", "hand-over". Empty for an access.
std::string_view Declaration(std::string_view call);
// "write of 4 bytes in memcpy".
std::string Access(const AccessReport& access);
// "mutex_ for reading", "lock 2".
std::string Lock(const LockReport& lock);

// Of a violation: "confined to thread 2 at cache.cc:12", "handed over by thread 2 at cache.cc:30".
std::string Ownership(const AccessReport& declaration);

inline bool Writes(AccessKind kind) { return kind != READ && kind != ATOMIC_READ; }

// Whether the path alone shows that a file is the system's or the compiler's, and not the user's.
bool IsLibrary(std::string_view file);

// Leaves of each run of library frames the outermost, which is the function that the user called,
// and none of those that only started the thread.
void FoldLibraryFrames(AccessReport& access);

// Quoted if a shell would not take it as one plain word.
std::string ShellWord(std::string_view word);

// "cache.cc:41", for any message with a file and a line.
template <typename Located>
std::string Line(const Located& place) {
  if (place.file().empty()) return "an unknown place";
  return absl::StrCat(place.file(), ":", place.line());
}

}  // namespace racehive::words
