#include "static-analyzer/analysis/memory.h"

namespace racehive::analysis {

Memory::Memory(const Program& program) {
  objects_.push_back({.escaped = true});
  Intern(kUnknownObject);
  for (SymbolId id = 0; id < program.symbols().size(); ++id) {
    const summary::Symbol& symbol = program.symbols()[id].facts;
    objects_.push_back({.kind = symbol.is_function() ? Object::kFunction : Object::kGlobal,
                        .constant = symbol.is_function() || symbol.constant(),
                        .size = symbol.size(),
                        .symbol = id});
  }
}

ObjectId Memory::Add(Object::Kind kind, Position origin, uint32_t size) {
  objects_.push_back(
      {.kind = kind, .constant = kind == Object::kThread, .size = size, .origin = origin});
  return objects_.size() - 1;
}

bool Memory::IsOpaque(ObjectId id) const {
  const Object::Kind kind = objects_[id].kind;
  return kind == Object::kUnknown || kind == Object::kFunction || kind == Object::kThread ||
         id == ObjectOfSymbol(kPlainConstant);
}

CellId Memory::Intern(ObjectId object, Offsets offsets, bool sentinel) {
  if (IsOpaque(object)) std::tie(offsets, sentinel) = std::pair(Offsets(), false);
  const auto [entry, is_new] = cell_ids_.try_emplace({object, offsets, sentinel}, cells_.size());
  if (is_new) cells_.push_back({object, offsets, sentinel});
  return entry->second;
}

std::optional<Offsets> Memory::Shifted(CellId id, int32_t bytes) const {
  const Cell& from = cells_[id];
  if (bytes == 0 || IsOpaque(from.object)) return from.offsets;
  return from.offsets.Shifted(bytes, objects_[from.object].size);
}

}  // namespace racehive::analysis
