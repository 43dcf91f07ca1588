#pragma once

#include <cstdint>

#include "agent/runtime/control_file.h"
#include "agent/runtime/system.h"
#include "base/fingerprint.h"

namespace racehive::runtime {

// Keeps short lists of words, such as stacks, under 32-bit names. A name is a hash of the list, so
// a reader can tell when its list has been overwritten or is being written. Thread-safe.
class Depot {
 public:
  using List = control::Stack;

  // The empty list has the name 0.
  uint32_t Save(const List& list) {
    const uint32_t name = NameOf(list);
    Entry& entry = entries_[name % kEntries];
    if (name != 0 && entry.name.get() != name) {
      entry.name.set(name);
      entry.size.set(list.depth);
      for (uint64_t i = 0; i < list.depth; ++i) entry.words[i].set(list.frames[i]);
    }
    return name;
  }

  // Leaves the list empty if it has been lost.
  void Load(uint32_t name, List& list) const {
    const Entry& entry = entries_[name % kEntries];
    list.depth = name == 0 ? 0 : entry.size.get();
    for (uint64_t i = 0; i < list.depth; ++i) list.frames[i] = entry.words[i].get();
    if (NameOf(list) != name) list.depth = 0;
  }

 private:
  static constexpr uint32_t kEntries = 8191;

  struct Entry {
    Loose<uint32_t> name;
    Loose<uint32_t> size;
    Loose<uint64_t> words[control::kStackDepth];
  };

  static uint32_t NameOf(const List& list) {
    uint64_t hash = 0;
    for (uint64_t i = 0; i < list.depth; ++i) hash = Mix(hash + list.frames[i]);
    return hash >> 32;
  }

  Entry entries_[kEntries];
};

}  // namespace racehive::runtime
