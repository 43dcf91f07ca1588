// A ticket is what a thread reads from a counter as it increments it. No other thread gets the same
// one, so the elements that it selects are that thread's own.
#pragma once

#include <cstdint>
#include <optional>

#include "llvm/IR/Instructions.h"
#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {

// Whether it adds a positive constant to memory, with nothing that orders threads between its read
// and its write.
bool Increments(const llvm::Instruction& instruction, Markers& markers);

// Whether the value is what a counter held just before it was incremented.
bool IsTicket(const llvm::Value& value, Markers& markers);

// Strips the conversions that keep different tickets apart.
const llvm::Value& WithoutConversions(const llvm::Value& number);

struct Element {
  const llvm::Value* array;
  const llvm::Value* index;
  uint64_t size;
};

// The element of the outermost array that holds all `size` bytes at `address`.
std::optional<Element> EnclosingElement(const llvm::Value& address, uint64_t size,
                                        const llvm::DataLayout& layout);

}  // namespace racehive::frontend
