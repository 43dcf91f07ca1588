#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "static-analyzer/analysis/offsets.h"
#include "static-analyzer/analysis/program.h"

namespace racehive::analysis {

using ObjectId = uint32_t;
using CellId = uint32_t;

// All memory that unknown code can reach, and the pointer that may point to any of it.
inline constexpr ObjectId kUnknownObject = 0;
inline constexpr CellId kUnknownCell = 0;

// What a pointer can point into. One object stands for all that its statement creates.
struct Object {
  enum Kind : uint8_t { kUnknown, kGlobal, kFunction, kStack, kHeap, kThread };

  // Some bytes that pointers are stored in or loaded from, and the node that holds those.
  struct Slot {
    Offsets offsets;
    uint32_t size;
    Node node;
  };

  Kind kind = kUnknown;
  bool constant = false;
  // Unknown code can reach it, so it is also a part of `kUnknownObject`.
  bool escaped = false;
  // Zero for any size.
  uint32_t size = 0;
  // Of a global or a function.
  SymbolId symbol = 0;
  // Of the others.
  Position origin;
  std::vector<Slot> stores;
  std::vector<Slot> loads;
};

// What a pointer may be.
struct Cell {
  ObjectId object;
  Offsets offsets;
  // It is the node that marks the end of a tree or a list.
  bool sentinel = false;
};

// The program's objects, and a number for each cell in use.
class Memory {
 public:
  explicit Memory(const Program& program);

  ObjectId ObjectOfSymbol(SymbolId symbol) const { return symbol + 1; }
  ObjectId Add(Object::Kind kind, Position origin, uint32_t size);

  Object& object(ObjectId id) { return objects_[id]; }
  const Object& object(ObjectId id) const { return objects_[id]; }
  ObjectId object_count() const { return objects_.size(); }

  CellId Intern(ObjectId object, Offsets offsets = {}, bool sentinel = false);
  const Cell& cell(CellId id) const { return cells_[id]; }
  const Object& ObjectOf(CellId id) const { return objects_[cells_[id].object]; }

  // Whether a pointer to the object is the same wherever it points.
  bool IsOpaque(ObjectId id) const;
  // Empty if the result lies outside the object.
  std::optional<Offsets> Shifted(CellId id, int32_t bytes) const;

 private:
  std::vector<Object> objects_;
  std::vector<Cell> cells_;
  absl::flat_hash_map<std::tuple<ObjectId, Offsets, bool>, CellId> cell_ids_;
};

}  // namespace racehive::analysis
