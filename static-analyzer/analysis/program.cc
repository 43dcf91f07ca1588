#include "static-analyzer/analysis/program.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "absl/log/absl_check.h"
#include "base/fingerprint.h"

namespace racehive::analysis {

Program::Program() {
  summary::Symbol& constant = symbols_.emplace_back().facts;
  constant.set_defined(true);
  constant.set_constant(true);
  constant.add_pointers();

  summary::Symbol& arguments = symbols_.emplace_back().facts;
  arguments.set_name("the arguments of main");
  arguments.set_id(Fingerprint(arguments.name()));
  arguments.set_defined(true);
  arguments.add_pointers()->set_target(arguments.id());
  by_id_[arguments.id()] = kArguments;
}

void Program::Add(summary::Unit unit) {
  units_.push_back({.id = unit.id(), .file = unit.file()});
  for (summary::Symbol& symbol : *unit.mutable_symbols()) AddSymbol(std::move(symbol));
  constructors_.insert(constructors_.end(), unit.constructors().begin(), unit.constructors().end());
  destructors_.insert(destructors_.end(), unit.destructors().begin(), unit.destructors().end());
  for (const summary::FunctionVersion& version : unit.versions()) {
    versions_[version.version()] = {version.function(), version.accesses()};
    if (!version.strong()) continue;
    const auto [owner, is_new] = defining_units_.try_emplace(version.function(), unit.id());
    if (owner->second != unit.id()) owner->second = 0;
  }
  for (const summary::FileRead& file : unit.user_files()) files_[file.path()] = file.fingerprint();
}

void Program::AddSymbol(summary::Symbol added) {
  const auto [entry, is_new] = by_id_.try_emplace(added.id(), symbols_.size());
  const SymbolId id = entry->second;
  if (is_new) symbols_.emplace_back();
  Symbol& symbol = symbols_[id];
  if (added.exported() && added.is_function()) units_.back().exported_functions.push_back(id);
  const std::string code = std::move(*added.mutable_body());
  added.clear_body();
  const uint64_t definition =
      absl::HashOf(added.id(), code.empty() ? added.SerializeAsString() : code);
  const bool differs = added.defined() && known_definitions_.insert(definition).second;
  if (differs && !code.empty()) {
    auto* body = google::protobuf::Arena::Create<summary::Body>(&arena_);
    ABSL_CHECK(body->ParseFromString(code));
    symbol.bodies.push_back(bodies_.size());
    bodies_.push_back({.code = body, .symbol = id});
  }
  const bool used = added.used() || symbol.facts.used();
  if (is_new || (added.defined() && !symbol.facts.defined())) {
    symbol.facts = std::move(added);
    symbol.unit = units_.size() - 1;
  } else if (differs) {
    symbol.facts.mutable_pointers()->MergeFrom(added.pointers());
    if (symbol.facts.size() != added.size()) symbol.facts.clear_size();
    if (added.alias_of() != 0) symbol.facts.set_alias_of(added.alias_of());
    symbol.facts.set_exported(symbol.facts.exported() || added.exported());
    symbol.facts.set_constant(symbol.facts.constant() && added.constant());
  }
  symbol.facts.set_used(used);
}

void Program::Link() {
  for (SymbolId id = 0; id < symbols_.size(); ++id) {
    Symbol& alias = symbols_[id];
    const SymbolId target_id = Find(alias.facts.alias_of());
    if (target_id == kPlainConstant || target_id == id) continue;
    Symbol& target = symbols_[target_id];
    by_id_[alias.facts.id()] = target_id;
    for (const BodyId body : std::exchange(alias.bodies, {})) {
      bodies_[body].symbol = target_id;
      target.bodies.push_back(body);
    }
    target.facts.set_exported(target.facts.exported() || alias.facts.exported());
    target.facts.set_used(alias.facts.used());
    alias.facts.set_exported(false);
  }
  for (Unit& unit : units_) {
    for (SymbolId& function : unit.exported_functions)
      function = Find(symbols_[function].facts.id());
  }
  for (Symbol& symbol : symbols_) {
    if (symbol.bodies.empty()) continue;
    for (const BodyId body : symbol.bodies) {
      symbol.parameters = std::max(symbol.parameters, bodies_[body].code->parameters());
      symbol.reads_variadic |= bodies_[body].code->variadic() != 0;
      symbol.returns_view |= bodies_[body].code->has_returned_integer();
    }
    symbol.result = node_count_;
    node_count_ = symbol.IntegerResult() + 1;
    for (const BodyId body : symbol.bodies) {
      bodies_[body].first_parameter = symbol.Parameter(0);
      bodies_[body].first_variable = node_count_ - bodies_[body].code->parameters() - 1;
      node_count_ = bodies_[body].first_variable + bodies_[body].code->variables();
    }
  }
  const SymbolId main = Find(Fingerprint("main"));
  if (!symbols_[main].bodies.empty()) main_ = main;
}

SymbolId Program::Find(uint64_t id) const {
  const auto entry = by_id_.find(id);
  return entry == by_id_.end() ? kPlainConstant : entry->second;
}

}  // namespace racehive::analysis
