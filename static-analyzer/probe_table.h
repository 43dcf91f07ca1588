// The part of a candidates file that the plugin reads. It is searched in place, so that a compile
// does not pay for the size of the program.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace racehive {

// What the analysis has established about a site, an operation or a function version. The absence
// of a fact is always the safe reading.
enum Fact : uint64_t {
  // Of a site: it serves a candidate.
  kProbe = 1 << 0,
  // Of a site: the read of a spin loop.
  kSpin = 1 << 1,
  // Of a synchronising operation: unknown code cannot reach its object.
  kPrivateSync = 1 << 2,
  // Of an indirect call: every target is defined in an analysed unit.
  kKnownTargets = 1 << 3,
  // Of a function version: it was analysed.
  kAnalysed = 1 << 4,
  // Of a function version: unknown code does not call it. Modelled callers (thread starts, once,
  // start-up and exit, `main`) do not count as unknown.
  kNoUnknownCaller = 1 << 5,
  // Of `kWholeProgram`: it confines some object to a thread, and that may be a local variable.
  kConfines = 1 << 16,
  kConfinesLocals = 1 << 17,
};

inline constexpr uint64_t kWholeProgram = 0;

// Whether a site that calls this function declares who owns its bytes, and touches none of them.
inline bool DeclaresOwner(std::string_view function) {
  return function == "__racehive_confine" || function == "__racehive_hand_over" ||
         function == "__racehive_unconfine";
}

// A view of the bytes of a candidates file, which must outlive it. Thread-safe.
class ProbeTable {
 public:
  // Empty, with `error` set, if the file is damaged or of another version.
  static std::optional<ProbeTable> Open(std::string_view file, std::string& error);

  uint64_t build_id() const;
  std::string_view root() const;
  // The user's library models that the analysis used.
  std::string_view user_models() const;

  // The `Fact` bits of a site id, an operation id or a function version.
  uint64_t Facts(uint64_t id) const;
  // Whether this unit was analysed.
  bool HasUnit(uint64_t unit) const;
  // The unit that holds the only definition of an external function. Zero if there is none, or
  // several.
  uint64_t DefiningUnit(uint64_t function_id) const;

  // The serialized `CandidateList`. Reads all of it, and is empty if it is damaged.
  std::optional<std::string_view> CheckedBody() const;

 private:
  uint64_t build_id_ = 0;
  uint64_t body_fingerprint_ = 0;
  std::string_view root_, user_models_, facts_, units_, definitions_, body_;
};

// What a `ProbeTable` answers from.
struct ProbeTableContents {
  std::string user_models;
  std::map<uint64_t, uint64_t> facts;
  std::set<uint64_t> units;
  std::map<uint64_t, uint64_t> defining_units;
};

// The bytes of a candidates file.
std::string EncodeProbeTable(uint64_t build_id, std::string_view root,
                             const ProbeTableContents& contents, std::string_view body);

}  // namespace racehive
