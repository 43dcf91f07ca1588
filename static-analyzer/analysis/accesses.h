// The accesses to each shared object, gathered into classes that behave alike.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "static-analyzer/analysis/contexts.h"
#include "static-analyzer/analysis/counters.h"
#include "static-analyzer/analysis/sharing.h"

namespace racehive::analysis {

// A lock that is held at an access. Two accesses to the same bytes whose guards have equal keys
// hold the same lock.
struct Guard {
  enum Kind : uint8_t {
    kUncertain,  // Only its label is known.
    kSingle,     // At `offset` of the single object `subject`.
    kInObject,   // At `offset` of the object that is accessed.
    kBeside,     // `offset` bytes from an access of `subject` bytes.
    kPointedTo,  // At `offset` from the pointer that lies `subject` bytes into the object.
  };

  Kind kind = kUncertain;
  int64_t subject = 0;
  int32_t offset = 0;
  bool shared = false;
  bool once = false;
  NameId label = 0;

  bool SameLockAs(const Guard& other) const {
    return kind != kUncertain && kind == other.kind && subject == other.subject &&
           offset == other.offset;
  }
  auto operator<=>(const Guard&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Guard& guard) {
    return Hash::combine(std::move(hash), guard.kind, guard.subject, guard.offset, guard.label);
  }
};

// The element that a ticket selects, from an array that starts at `start` of the accessed object.
struct OwnElement {
  CounterId counter = 0;
  int32_t start = 0;
  uint32_t size = 0;

  bool operator==(const OwnElement&) const = default;
};

// All that decides whether two accesses to the same bytes race, and how likely that is.
struct Behaviour {
  AccessKind kind = READ;
  ThreadSet threads = 0;
  ThreadSet concurrent = 0;
  ThreadSet probably_over = 0;
  absl::InlinedVector<Guard, 2> guards;
  OwnElement element{};
  bool unpublished = false;
  // It constructs or destroys the object.
  bool lifetime = false;
  bool exiting = false;

  // Its pointer may be to any of several places in the object.
  bool one_of_several = false;
  bool in_library = false;
  bool thread_own = false;
  // It uses a mutex or the like, which only a range or a call on it can otherwise touch.
  bool opaque_object = false;
  bool scalar = false;
  // It is in a function that only the main thread calls, and only once.
  bool single = false;
  // Among the accesses to `kUnknownObject`, this one is to a known object that has escaped.
  bool to_known_object = false;

  bool writes() const { return kind != READ && kind != ATOMIC_READ; }
  bool atomic() const { return kind == ATOMIC_READ || kind == ATOMIC_WRITE; }

  bool operator==(const Behaviour&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Behaviour& b) {
    return Hash::combine(std::move(hash), b.kind, b.threads, b.concurrent, b.guards, b.unpublished,
                         b.lifetime, b.exiting, b.probably_over, b.thread_own, b.scalar, b.single,
                         b.in_library, b.to_known_object, b.element.counter, b.one_of_several);
  }
};

using BehaviourId = uint32_t;
using ClassId = uint32_t;

// Accesses to the same part of one object, with the same behaviour.
struct AccessClass {
  BehaviourId behaviour;
  std::vector<Position> accesses;
};

// Some bytes of an object, as one field or as nameless memory.
struct Part {
  // What is loaded or stored. A call or an atomic operation may be on any type.
  enum Type : uint8_t { kAny, kInteger, kPointer, kFloat };

  Offsets offsets;
  // Zero for any size.
  uint32_t size;
  NameId field;
  // It is a container, of which a call touches only the first byte.
  bool is_container = false;
  Type type = kAny;
  std::vector<ClassId> classes{};
};

struct Accesses {
  std::vector<Behaviour> behaviours;
  std::vector<AccessClass> classes;
  // By object. Empty for one that is constant or not shared.
  std::vector<std::vector<Part>> parts;
  // By object: pointers may pass through it with no order.
  std::vector<bool> relaxed;

  const Behaviour& BehaviourOf(ClassId id) const { return behaviours[classes[id].behaviour]; }
};

// Leaves out what happens while the main thread is alone.
Accesses GatherAccesses(const CallGraph& graph, const Contexts& contexts, const Locks& locks,
                        const Sharing& sharing, const Counters& counters, Terms& terms,
                        Names& names);

}  // namespace racehive::analysis
