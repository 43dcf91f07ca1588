// Names for addresses, such that two equal names in one call are certainly the same address.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/types/span.h"
#include "static-analyzer/analysis/program.h"

namespace racehive::analysis {

// Zero has no name.
using TermId = uint32_t;

struct Address {
  TermId term = 0;
  int32_t offset = 0;

  auto operator<=>(const Address&) const = default;
};

struct Term {
  enum Kind : uint8_t {
    kNone,
    kVariable,   // The value of the node `subject`.
    kParameter,  // The parameter at the position `subject`, of whichever function is current.
    kGlobal,     // The address of the symbol `subject`.
    kLoad,       // The pointer at the term `subject` plus `offset`, which does not change.
  };

  Kind kind = kNone;
  uint32_t subject = 0;
  int32_t offset = 0;
};

class Terms {
 public:
  // Tells whether what a LOAD reads stays the same while threads run.
  using IsStable = absl::AnyInvocable<bool(Position load) const>;

  Terms(const Program& program, IsStable is_stable);

  const Term& operator[](TermId id) const { return terms_[id]; }
  Address AddressOf(const Body& body, uint32_t variable);
  // Null for a parameter or the result of an event.
  const summary::Statement* DefinitionOf(const Body& body, uint32_t variable) const {
    return definitions_[body.NodeOf(variable)];
  }

  // Turns an address in a callee's terms into one in its caller's. No term if it has no such name.
  Address ToCaller(Address address, absl::Span<const Address> arguments);
  Address ToCallee(Address address, absl::Span<const Address> arguments);

 private:
  TermId Intern(Term term);
  Address Resolve(const Body& body, uint32_t variable, int depth);

  const Program& program_;
  IsStable is_stable_;
  std::vector<Term> terms_;
  absl::flat_hash_map<std::tuple<Term::Kind, uint32_t, int32_t>, TermId> ids_;
  // By node.
  std::vector<const summary::Statement*> definitions_;
  std::vector<Address> addresses_;
};

}  // namespace racehive::analysis
