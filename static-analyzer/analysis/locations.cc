#include "static-analyzer/analysis/locations.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"

namespace racehive::analysis {

std::string Locations::CommonestPointer(ObjectId object) const {
  std::map<std::string_view, size_t> counts;
  for (const Part& part : accesses_.parts[object]) {
    for (const ClassId id : part.classes) {
      for (const Position& access : accesses_.classes[id].accesses) {
        // A helper that serves many objects may have been given another's name.
        const auto cells =
            graph_.points_to().CellsOf(access.body->NodeOf(access.statement->base()));
        if (!Has(*access.statement, summary::INDIRECT_LABEL)) continue;
        const size_t certainty = kMaxCells / std::max<size_t>(cells.size(), 1);
        counts[access.body->Text(access.statement->label())] += certainty * certainty;
      }
    }
  }
  const auto best =
      absl::c_max_element(counts, [](const auto& a, const auto& b) { return a.second < b.second; });
  // What many pointers lead to, such as every string that one helper makes, is named after none.
  size_t total = 0;
  for (const auto& [pointer, count] : counts) total += count;
  return best == counts.end() || 2 * best->second < total ? "" : std::string(best->first);
}

std::string Locations::UserFunction(Position position) const {
  constexpr int kMaxDepth = 32;
  const auto is_users = [](Position at) { return !at.body->PlaceOf(*at.statement).in_library(); };
  for (int depth = 0; depth < kMaxDepth && !is_users(position); ++depth) {
    const std::vector<Position>& callers = graph_.CallersOf(position.body->symbol);
    if (callers.empty()) break;
    const auto user = absl::c_find_if(callers, is_users);
    position = user != callers.end() ? *user : callers.front();
  }
  return position.body->Text(position.body->PlaceOf(*position.statement).function());
}

Location Locations::OfObject(ObjectId id) const {
  const auto [entry, is_new] = objects_.try_emplace(id);
  Location& location = entry->second;
  if (!is_new) return location;
  const Program& program = graph_.program();
  const Object& object = graph_.points_to().memory.object(id);
  if (object.kind == Object::kUnknown)
    return location = {.name = "memory behind untracked pointers", .mixed = true};
  if (object.kind == Object::kGlobal) {
    const Symbol& symbol = program.symbols()[object.symbol];
    return location = {symbol.facts.name(),
                       symbol.facts.is_static() ? program.units()[symbol.unit].file : ""};
  }
  const Body& body = *object.origin.body;
  const std::string& function = program.symbols()[body.symbol].facts.name();
  if (object.kind == Object::kStack) {
    const std::string& variable = body.Text(object.origin.statement->label());
    const bool is_temporary = variable.empty() || variable == "ref" || variable == "agg";
    return location = {
               is_temporary ? "a temporary in " + function : absl::StrCat(function, "::", variable),
               ""};
  }
  if (std::string pointer = CommonestPointer(id); !pointer.empty())
    return location = {std::move(pointer), ""};
  if (const ObjectId holder = sharing_.SoleGlobalHolder(id); holder != kUnknownObject) {
    const std::string& name =
        program.symbols()[graph_.points_to().memory.object(holder).symbol].facts.name();
    return location = {"memory of " + name, ""};
  }
  return location = {"memory allocated in " + UserFunction(object.origin), ""};
}

Location Locations::OfPart(ObjectId id, const Part& part) const {
  const Memory& memory = graph_.points_to().memory;
  const std::string& field = names_[part.field];
  if (field == "vtable pointer") {
    const Location owner = OfObject(id);
    return {absl::StrCat(field, " in ", owner.name), owner.scope};
  }
  if (memory.object(id).kind == Object::kGlobal) {
    const summary::Symbol& variable = graph_.program().symbols()[memory.object(id).symbol].facts;
    std::string name = NameInGlobal(variable, part.offsets, part.size);
    // The variable's own fields are unknown if it is a static local, or a pool of bytes.
    if (name == variable.name() && !field.empty()) return {field, ""};
    return {std::move(name), OfObject(id).scope};
  }
  if (field.empty()) return OfObject(id);
  // An array that only one global leads to is known by that global's name.
  const ObjectId holder = sharing_.SoleGlobalHolder(id);
  if (holder != kUnknownObject && part.offsets.period != 0 &&
      graph_.program().symbols()[memory.object(holder).symbol].facts.fields().empty()) {
    const Location array = OfObject(holder);
    return {absl::StrCat(array.name, "[].", field.substr(field.rfind(':') + 1)), array.scope};
  }
  return {field, ""};
}

Location Locations::OfWhole(ObjectId id) const {
  Location location = OfObject(id);
  if (id != kUnknownObject) location.name = "any part of " + location.name;
  location.mixed = true;
  return location;
}

std::string Locations::OfAccess(Position access) const {
  const summary::Statement& statement = *access.statement;
  const Memory& memory = graph_.points_to().memory;
  const std::string& label = access.body->Text(statement.label());
  const auto cells = graph_.points_to().CellsOf(access.body->NodeOf(statement.base()));
  if (cells.size() != 1 || cells[0] == kUnknownCell) return label;
  if (!label.empty() && memory.ObjectOf(cells[0]).kind != Object::kGlobal) return label;
  const std::optional<Offsets> offsets = memory.Shifted(cells[0], statement.offset());
  if (!offsets) return label;
  return OfPart(memory.cell(cells[0]).object, {*offsets, statement.size(), 0}).name;
}

}  // namespace racehive::analysis
