// The formats are those of the Linux Standard Base, "Exception Frames", and DWARF 5, section 6.4.
#include "agent/runtime/unwinder.h"

#include <algorithm>
#include <cstdint>
#include <iterator>

namespace racehive::runtime {
namespace {

constexpr uint64_t kFramePointerRegister = 6;
constexpr uint64_t kStackPointerRegister = 7;
constexpr uint64_t kReturnRegister = 16;
// The only encodings that compilers and linkers for x86-64 use by default.
constexpr uint8_t kUnsigned4 = 0x03;
constexpr uint8_t kRelativeToIndex4 = 0x3b;
constexpr uint8_t kRelativeToSelf4 = 0x1b;

class Reader {
 public:
  explicit Reader(const uint8_t* position) : position_(position) {}

  const uint8_t* position() const { return position_; }
  void Skip(uint64_t bytes) { position_ += bytes; }

  template <typename T>
  T Fixed() {
    T value;
    __builtin_memcpy(&value, position_, sizeof(T));
    position_ += sizeof(T);
    return value;
  }

  uint64_t Unsigned() { return Variable(false); }
  int64_t Signed() { return static_cast<int64_t>(Variable(true)); }

 private:
  uint64_t Variable(bool is_signed) {
    uint64_t value = 0;
    for (int shift = 0; shift < 63; shift += 7) {
      const uint8_t byte = *position_++;
      value |= uint64_t{byte & 0x7fU} << shift;
      if ((byte & 0x80) != 0) continue;
      if (is_signed && (byte & 0x40) != 0) value |= ~uint64_t{0} << (shift + 7);
      break;
    }
    return value;
  }

  const uint8_t* position_;
};

struct Row {
  uint64_t base_register = UINT64_MAX;
  int64_t base_offset = 0;
  int64_t frame_pointer_offset = 0;
  bool outermost = false;
};

// Runs call frame instructions up to an address.
class Interpreter {
 public:
  Interpreter(uint64_t code_unit, int64_t data_unit, uint64_t distance)
      : code_unit_(code_unit), data_unit_(data_unit), distance_(distance) {}

  const Row& row() const { return row_; }

  bool Run(Reader reader, const uint8_t* end) {
    while (reader.position() < end && advanced_ <= distance_) {
      if (!Step(reader)) return false;
    }
    return true;
  }

 private:
  void Save(uint64_t reg, int64_t units) {
    if (reg == kFramePointerRegister) row_.frame_pointer_offset = units * data_unit_;
  }

  bool Step(Reader& reader) {
    const auto opcode = reader.Fixed<uint8_t>();
    const uint8_t operand = opcode & 0x3f;
    switch (opcode & 0xc0) {
      case 0x40:  // advance_loc
        advanced_ += operand * code_unit_;
        return true;
      case 0x80:  // offset
        Save(operand, static_cast<int64_t>(reader.Unsigned()));
        return true;
      case 0xc0:  // restore
        Save(operand, 0);
        return true;
      default:
        return StepExtended(opcode, reader);
    }
  }

  bool StepExtended(uint8_t opcode, Reader& reader) {
    switch (opcode) {
      case 0x00:  // nop
        return true;
      case 0x02:  // advance_loc1
        advanced_ += reader.Fixed<uint8_t>() * code_unit_;
        return true;
      case 0x03:  // advance_loc2
        advanced_ += reader.Fixed<uint16_t>() * code_unit_;
        return true;
      case 0x04:  // advance_loc4
        advanced_ += reader.Fixed<uint32_t>() * code_unit_;
        return true;
      case 0x07:  // undefined
        row_.outermost |= reader.Unsigned() == kReturnRegister;
        return true;
      case 0x06:  // restore_extended
      case 0x08:  // same_value
        Save(reader.Unsigned(), 0);
        return true;
      case 0x0a:  // remember_state
        if (depth_ == std::size(remembered_)) return false;
        remembered_[depth_++] = row_;
        return true;
      case 0x0b:  // restore_state
        if (depth_ == 0) return false;
        row_ = remembered_[--depth_];
        return true;
      case 0x0c:  // def_cfa
        row_.base_register = reader.Unsigned();
        [[fallthrough]];
      case 0x0e:  // def_cfa_offset
        row_.base_offset = static_cast<int64_t>(reader.Unsigned());
        return true;
      case 0x0d:  // def_cfa_register
        row_.base_register = reader.Unsigned();
        return true;
      case 0x2e:  // GNU_args_size
        reader.Unsigned();
        return true;
      default:
        return false;
    }
  }

  uint64_t code_unit_;
  int64_t data_unit_;
  uint64_t distance_;
  uint64_t advanced_ = 0;
  Row row_;
  Row remembered_[2];
  uint32_t depth_ = 0;
};

// The description of the last function that starts at or before the address.
const uint8_t* FindDescription(const uint8_t* index, uintptr_t address) {
  struct Entry {
    int32_t start;
    int32_t description;
  };
  if (index == nullptr || index[0] != 1 || index[1] != kRelativeToSelf4 || index[2] != kUnsigned4 ||
      index[3] != kRelativeToIndex4) {
    return nullptr;
  }
  const auto* begin = reinterpret_cast<const Entry*>(index + 12);
  const Entry* end = begin + Reader(index + 8).Fixed<uint32_t>();
  const auto wanted = static_cast<int64_t>(address - reinterpret_cast<uintptr_t>(index));
  const Entry* after =
      std::partition_point(begin, end, [&](const Entry& entry) { return entry.start <= wanted; });
  return after == begin ? nullptr : index + after[-1].description;
}

// Skips a common entry's augmentation data. False unless it describes an ordinary function.
bool SkipAugmentation(const char* letters, Reader& reader) {
  if (letters[0] != 'z') return false;
  const uint64_t size = reader.Unsigned();
  reader.Skip(size);
  // The encoding of addresses, which 'R' announces, comes last.
  while (letters[1] != '\0') ++letters;
  return letters[0] == 'R' && reader.position()[-1] == kRelativeToSelf4;
}

UnwindRule RuleOf(const Row& row) {
  const int64_t frame_words = row.base_offset / 8;
  const int64_t saved_words = -row.frame_pointer_offset / 8;
  const bool by_frame_pointer = row.base_register == kFramePointerRegister;
  if (row.outermost || (!by_frame_pointer && row.base_register != kStackPointerRegister) ||
      frame_words <= 0 || frame_words >= 1 << 18 || saved_words < 0 || saved_words >= 1 << 6) {
    return {};
  }
  return {by_frame_pointer ? UnwindRule::kFramePointer : UnwindRule::kStackPointer,
          static_cast<uint32_t>(saved_words), static_cast<uint32_t>(frame_words)};
}

}  // namespace

UnwindRule FindUnwindRule(const uint8_t* unwind_index, uintptr_t return_address) {
  // A call may be the last instruction of its function.
  const uintptr_t address = return_address - 1;
  const uint8_t* description = FindDescription(unwind_index, address);
  if (description == nullptr) return {};

  Reader function(description);
  const uint8_t* function_end = description + 4 + function.Fixed<uint32_t>();
  const uint8_t* common_start = description + 4 - function.Fixed<uint32_t>();
  const uint64_t distance =
      address - (reinterpret_cast<uintptr_t>(description + 8) + function.Fixed<int32_t>());
  if (distance >= function.Fixed<uint32_t>()) return {};

  Reader common(common_start);
  const uint8_t* common_end = common_start + 4 + common.Fixed<uint32_t>();
  common.Skip(5);
  const auto* letters = reinterpret_cast<const char*>(common.position());
  while (common.Fixed<char>() != '\0') {
  }
  const uint64_t code_unit = common.Unsigned();
  const int64_t data_unit = common.Signed();
  if (common.Unsigned() != kReturnRegister || !SkipAugmentation(letters, common)) return {};
  function.Skip(function.Unsigned());

  Interpreter interpreter(code_unit, data_unit, distance);
  if (!interpreter.Run(common, common_end) || !interpreter.Run(function, function_end)) return {};
  return RuleOf(interpreter.row());
}

bool Unwind(UnwindRule rule, Caller& caller) {
  constexpr uintptr_t kLargestFrame = 8 << 20;
  if (rule.base == UnwindRule::kEnd) return false;
  const uintptr_t base =
      rule.base == UnwindRule::kFramePointer ? caller.frame_pointer : caller.stack_pointer;
  const uintptr_t top = base + 8 * uintptr_t{rule.frame_words};
  if (top <= caller.stack_pointer || top - caller.stack_pointer > kLargestFrame) return false;
  const auto* words = reinterpret_cast<const uintptr_t*>(top);
  if (rule.saved_words != 0) caller.frame_pointer = *(words - rule.saved_words);
  caller.return_address = words[-1];
  caller.stack_pointer = top;
  return true;
}

}  // namespace racehive::runtime
