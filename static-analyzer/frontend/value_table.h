#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/Operator.h"
#include "proto/summary.pb.h"
#include "static-analyzer/frontend/markers.h"

namespace racehive::frontend {

// Gives a global's id, and notes that the unit's summary needs its symbol.
using SymbolUse = absl::FunctionRef<uint64_t(const llvm::GlobalValue&)>;

// Numbers the values of one function that may hold pointers, and writes their definitions. Only
// values that are asked for get any.
class ValueTable {
 public:
  struct Address {
    uint32_t base = 0;
    int32_t offset = 0;
  };

  ValueTable(const llvm::Function& function, Markers& markers, SymbolUse use_symbol,
             summary::Body& body);

  // Pointers travel in integers as wide as they are, and in aggregates of either.
  static bool MayHoldPointer(const llvm::Type& type);

  // Whether it is a pointer and an integer, as a view or a span is when it is returned. The two are
  // kept apart, or every length would seem to point somewhere.
  static bool IsView(const llvm::Type& type);
  // The pointer or the integer of such a value.
  uint32_t PartOf(const llvm::Value& view, bool integer);

  // Zero for a value that holds no pointer.
  uint32_t VariableOf(const llvm::Value& value);
  Address AddressOf(const llvm::Value& pointer);
  // A number for any instruction, whether or not it may hold a pointer.
  uint32_t NumberOf(const llvm::Value& value);

  uint32_t NewVariable() { return next_variable_++; }
  uint32_t Copy(llvm::ArrayRef<uint32_t> sources);
  uint32_t Load(Address address, uint64_t size);
  uint32_t Index(uint32_t base, uint64_t stride, const llvm::Value* index = nullptr);
  uint32_t Unknown();
  summary::Statement& Define(summary::Op op, uint32_t result);

  uint32_t StringIndex(llvm::StringRef text);

  // Writes the definitions that are still owed.
  void Finish();

 private:
  uint32_t VariableAt(Address address, uint64_t stride = 0, uint64_t size = 0);
  bool IsCallThatReturnsView(const llvm::Value& value);
  uint32_t VariableOfConstant(const llvm::Constant& constant);
  Address AddressOfElement(const llvm::GEPOperator& element);
  void DefineInstruction(const llvm::Instruction& instruction, uint32_t result);

  const llvm::DataLayout& layout_;
  Markers& markers_;
  SymbolUse use_symbol_;
  summary::Body& body_;
  uint32_t next_variable_ = 1;
  uint32_t unknown_ = 0;
  llvm::DenseMap<const llvm::Value*, uint32_t> numbers_;
  llvm::DenseMap<const llvm::Value*, Address> elements_;
  // Equal computations get one variable, so that a lock and its data are seen to share a base.
  llvm::DenseMap<std::tuple<uint32_t, int32_t, uint64_t, uint64_t>, uint32_t> shifts_;
  llvm::DenseMap<std::tuple<uint32_t, uint64_t, const llvm::Value*>, uint32_t> indexes_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, uint32_t> parts_;
  llvm::StringMap<uint32_t> strings_;
  std::vector<const llvm::Instruction*> owed_;
};

// Whether programs may index past the declared end of this array field.
bool MayBeFlexible(const llvm::StructType& record, unsigned field);

// Sizes and offsets beyond this count as unbounded.
inline constexpr uint64_t kMaxSize = 1 << 30;
inline uint32_t SizeOrZero(uint64_t size) { return size < kMaxSize ? size : 0; }

}  // namespace racehive::frontend
