#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/fingerprint.h"
#include "google/protobuf/arena.h"
#include "proto/summary.pb.h"

namespace racehive::analysis {

using SymbolId = uint32_t;
using BodyId = uint32_t;
// A variable of some body, numbered across the program. Zero holds no pointer.
using Node = uint32_t;

// Stands for every string and other constant that holds no pointer.
inline constexpr SymbolId kPlainConstant = 0;
// The lists and strings that `main` is given, which a program may change.
inline constexpr SymbolId kArguments = 1;

// A function or a global variable.
struct Symbol {
  // Without its body. Of several definitions, this is the first, with the pointers of all.
  summary::Symbol facts;
  // The unit of that definition.
  uint32_t unit = 0;
  // Definitions that differ, of which the linker may choose any. They share their parameters.
  std::vector<BodyId> bodies;
  uint32_t parameters = 0;
  bool reads_variadic = false;
  bool returns_view = false;
  // Followed by the nodes of the parameters, that of the arguments after them, and that of the
  // integer in a view that it returns.
  Node result = 0;

  Node Parameter(uint32_t position) const { return result + 1 + position; }
  Node Variadic() const { return Parameter(parameters); }
  Node IntegerResult() const { return Variadic() + 1; }
};

struct Body {
  const summary::Body* code = nullptr;
  SymbolId symbol = 0;
  Node first_parameter = 0;
  Node first_variable = 0;

  Node NodeOf(uint32_t variable) const {
    if (variable == 0) return 0;
    return variable <= code->parameters() ? first_parameter + variable - 1
                                          : first_variable + variable;
  }
  const std::string& Text(uint32_t position) const {
    return code->strings(static_cast<int>(position));
  }
  const summary::SourcePlace& PlaceOf(const summary::Statement& statement) const {
    return code->places(static_cast<int>(statement.place()));
  }
};

// A statement and the body that holds it.
struct Position {
  const Body* body = nullptr;
  const summary::Statement* statement = nullptr;
};

inline bool Has(const summary::Statement& statement, summary::Flag flag) {
  return (statement.flags() & flag) != 0;
}

// The summaries of all units, linked. Add each, and then call `Link` once.
class Program {
 public:
  struct Unit {
    uint64_t id;
    std::string file;
    std::vector<SymbolId> exported_functions;
  };
  struct Version {
    uint64_t function;
    uint32_t accesses;
  };

  Program();

  void Add(summary::Unit unit);
  // Its code counts as unknown, and may use whatever the other units export.
  void AddFailedUnit(std::string file) { failed_units_.push_back(std::move(file)); }
  // Unknown code may call this function, if it is one of the program's.
  void AddCalledByName(std::string_view name) { called_by_name_.push_back(Fingerprint(name)); }
  void Link();

  // Follows aliases. A symbol that no unit knows is `kPlainConstant`.
  SymbolId Find(uint64_t id) const;
  const std::vector<Symbol>& symbols() const { return symbols_; }
  const std::vector<Body>& bodies() const { return bodies_; }
  const std::vector<Unit>& units() const { return units_; }
  const std::vector<std::string>& failed_units() const { return failed_units_; }
  const std::vector<uint64_t>& called_by_name() const { return called_by_name_; }
  Node node_count() const { return node_count_; }

  // `kPlainConstant` if there is no `main`.
  SymbolId main() const { return main_; }
  const std::vector<uint64_t>& constructors() const { return constructors_; }
  const std::vector<uint64_t>& destructors() const { return destructors_; }
  const absl::flat_hash_map<uint64_t, Version>& versions() const { return versions_; }
  // Zero where several units define the function.
  const std::map<uint64_t, uint64_t>& defining_units() const { return defining_units_; }
  // The user's files by absolute path, with their fingerprints.
  const std::map<std::string, uint64_t>& files() const { return files_; }

 private:
  void AddSymbol(summary::Symbol added);

  google::protobuf::Arena arena_;
  absl::flat_hash_map<uint64_t, SymbolId> by_id_;
  absl::flat_hash_set<uint64_t> known_definitions_;
  std::vector<Symbol> symbols_;
  std::vector<Body> bodies_;
  std::vector<Unit> units_;
  std::vector<std::string> failed_units_;
  std::vector<uint64_t> called_by_name_;
  std::vector<uint64_t> constructors_;
  std::vector<uint64_t> destructors_;
  absl::flat_hash_map<uint64_t, Version> versions_;
  std::map<uint64_t, uint64_t> defining_units_;
  std::map<std::string, uint64_t> files_;
  SymbolId main_ = kPlainConstant;
  Node node_count_ = 1;
};

}  // namespace racehive::analysis
