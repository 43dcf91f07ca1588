#include "static-analyzer/model_parser.h"

#include <array>
#include <utility>

#include "base/byte_order_mark.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace racehive {
namespace {

using llvm::StringRef;
using Words = llvm::SmallVector<StringRef, 4>;

template <typename Value>
struct Keyword {
  StringRef word;
  Value value;
};

constexpr Keyword<SyncRole> kSyncRoles[] = {
    {"lock", SyncRole::kLock},       {"lock_shared", SyncRole::kLockShared},
    {"unlock", SyncRole::kUnlock},   {"wait", SyncRole::kWait},
    {"release", SyncRole::kRelease}, {"acquire", SyncRole::kAcquire},
    {"spawn", SyncRole::kSpawn},     {"thread_entry", SyncRole::kThreadEntry},
    {"join", SyncRole::kJoin},       {"cancel", SyncRole::kCancel},
    {"once", SyncRole::kOnce},
};
constexpr Keyword<SyncRole> kSyncRolesWithoutObject[] = {
    {"send", SyncRole::kSend},
    {"receive", SyncRole::kReceive},
    {"posix_create", SyncRole::kPosixCreate},
    {"c11_create", SyncRole::kC11Create},
    {"sleep", SyncRole::kSleep},
};
constexpr Keyword<AccessMode> kRangeModes[] = {{"read", AccessMode::kRead},
                                               {"write", AccessMode::kWrite}};
constexpr Keyword<AccessMode> kObjectModes[] = {{"use", AccessMode::kAtomicWrite},
                                                {"destroy", AccessMode::kFree}};
constexpr Keyword<FlowRole> kUnaryFlows[] = {{"returns", FlowRole::kReturns},
                                             {"fresh", FlowRole::kFresh},
                                             {"keeps", FlowRole::kKeeps},
                                             {"calls", FlowRole::kCalls}};
constexpr Keyword<FlowRole> kBinaryFlows[] = {
    {"copies", FlowRole::kCopies}, {"stores", FlowRole::kStores}, {"shares", FlowRole::kShares}};
constexpr Keyword<Extent> kScans[] = {{"compared_with", Extent::kCompared},
                                      {"up_to", Extent::kSearched},
                                      {"string_up_to", Extent::kSearchedString}};
constexpr Keyword<FlowRole> kCallbackFlows[] = {{"at_exit", FlowRole::kAtExit},
                                                {"starts_thread", FlowRole::kStarts},
                                                {"handles_signal", FlowRole::kHandlesSignal}};
constexpr Keyword<TypeRole> kTypeRoles[] = {{"not_thread_safe", TypeRole::kContainer},
                                            {"thread_safe", TypeRole::kThreadSafe},
                                            {"internal", TypeRole::kInternal},
                                            {"operator", TypeRole::kOperator}};
constexpr Keyword<Success> kConditions[] = {{"if_zero", Success::kZero},
                                            {"if_nonzero", Success::kNonZero}};

template <typename Value, size_t kSize>
std::optional<Value> Meaning(const Keyword<Value> (&keywords)[kSize], StringRef word) {
  for (const Keyword<Value>& keyword : keywords) {
    if (keyword.word == word) return keyword.value;
  }
  return std::nullopt;
}

Words SplitWords(StringRef text) {
  Words words;
  llvm::SplitString(text, words, ", \t");
  return words;
}

// The effects of one entry.
class EntryParser {
 public:
  explicit EntryParser(StringRef effects) {
    if (effects.trim().empty()) error_ = "no effect follows the colon; write `nothing` for none";
    while (error_.empty() && !(effects = effects.ltrim(", \t")).empty()) {
      effect_ = effects.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
      if (effect_.empty()) effect_ = effects.take_front();
      effects = effects.drop_front(effect_.size()).ltrim();
      operands_.clear();
      if (effects.consume_front("(")) {
        if (!effects.contains(')')) Fail("lacks a closing parenthesis");
        operands_ = SplitWords(effects.split(')').first);
        effects = effects.split(')').second;
      }
      ParseEffect();
      if (!operands_.empty()) Fail("does not take '" + operands_.front() + "'");
    }
    if (type_ && describes_function_ && error_.empty()) {
      error_ = "an entry describes either functions or types";
    }
  }

  const std::string& error() const { return error_; }
  const FunctionModel& function() const { return function_; }
  const std::optional<TypeModel>& type() const { return type_; }

 private:
  void Fail(const llvm::Twine& problem) {
    if (error_.empty()) error_ = ("'" + effect_ + "' " + problem).str();
  }

  bool Take(StringRef word) {
    if (operands_.empty() || operands_.front() != word) return false;
    operands_.erase(operands_.begin());
    return true;
  }

  bool TakeNumber(uint64_t& number) {
    return !operands_.empty() && !operands_.front().getAsInteger(10, number) &&
           Take(operands_.front());
  }

  Operand TakeOptionalOperand() {
    if (operands_.empty()) return {};
    StringRef word = operands_.front();
    Operand operand{.indirect = word.consume_front("*")};
    uint8_t index = 0;
    if (word == "result") {
      operand.index = Operand::kResult;
    } else if (word.consume_front("arg") && !word.getAsInteger(10, index)) {
      operand.index = index;
    } else {
      return {};
    }
    operands_.erase(operands_.begin());
    return operand;
  }

  Operand TakeOperand() {
    const Operand operand = TakeOptionalOperand();
    if (operand.index == Operand::kNone) Fail("needs an operand such as arg0, *arg0 or result");
    return operand;
  }

  Operand TakeDirectOperand() {
    const Operand operand = TakeOperand();
    if (operand.indirect) Fail("takes no operand with a star");
    return operand;
  }

  Success TakeCondition() {
    for (const Keyword<Success>& condition : kConditions) {
      if (Take(condition.word)) return condition.value;
    }
    return Success::kAlways;
  }

  void ParseEffect() {
    if (ParseTypeEffect()) return;
    describes_function_ = true;
    if (ParseSyncEffect() || ParseMemoryEffect() || ParseFlowEffect()) return;
    if (effect_ == "opaque") {
      function_.opaque = true;
    } else if (effect_ != "nothing") {
      Fail("is not an effect");
    }
  }

  bool ParseTypeEffect() {
    if (const auto role = Meaning(kTypeRoles, effect_)) {
      type_ = TypeModel{.role = *role};
    } else if (effect_ != "readers" && effect_ != "flat") {
      return false;
    } else if (!type_) {
      Fail("must follow not_thread_safe");
    } else if (effect_ == "flat") {
      type_->flat = true;
    } else {
      for (StringRef name : std::exchange(operands_, {})) type_->readers.push_back(name.str());
    }
    return true;
  }

  bool ParseSyncEffect() {
    if (const auto role = Meaning(kSyncRoles, effect_)) {
      function_.sync.push_back(
          {.role = *role, .object = TakeOperand(), .success = TakeCondition()});
    } else if (const auto bare_role = Meaning(kSyncRolesWithoutObject, effect_)) {
      function_.sync.push_back({.role = *bare_role, .success = TakeCondition()});
    } else if (effect_ == "allocate") {
      ParseAllocate();
    } else if (effect_ == "free") {
      ParseFree();
    } else {
      return false;
    }
    return true;
  }

  void ParseAllocate() {
    SyncEffect effect{.role = SyncRole::kAllocate, .object = TakeOperand()};
    if (!Take("string")) {
      effect.size = TakeDirectOperand();
      effect.count = TakeOptionalOperand();
    }
    effect.success = TakeCondition();
    function_.sync.push_back(effect);
    function_.flow.push_back({.role = FlowRole::kFresh, .first = effect.object});
  }

  void ParseFree() {
    MemoryEffect access{.mode = AccessMode::kFree, .address = TakeDirectOperand()};
    if (Take("block")) {
      access.extent = Extent::kHeapBlock;
    } else if (access.length = TakeOptionalOperand(); access.length.index != Operand::kNone) {
      access.extent = Extent::kValue;
    } else {
      access.bytes = 1;
    }
    function_.memory.push_back(access);
    if (access.extent == Extent::kConstant) return;
    function_.sync.push_back(
        {.role = SyncRole::kFree, .object = access.address, .size = access.length});
  }

  bool ParseMemoryEffect() {
    if (const auto mode = Meaning(kRangeModes, effect_)) {
      function_.memory.push_back(ParseRange(*mode));
    } else if (const auto object_mode = Meaning(kObjectModes, effect_)) {
      function_.memory.push_back(
          {.mode = *object_mode, .address = TakeDirectOperand(), .bytes = 1});
    } else if (effect_ == "hidden_state") {
      function_.memory.push_back({.mode = AccessMode::kWrite, .bytes = 1});
    } else if (effect_ == "format") {
      function_.format = TakeDirectOperand();
    } else if (effect_ == "scan_format") {
      function_.scan_format = TakeDirectOperand();
    } else {
      return false;
    }
    return true;
  }

  void TakeWith(MemoryEffect& effect) {
    if (!TakeNumber(effect.with_number) || effect.with_number == 0)
      effect.with = TakeDirectOperand();
  }

  MemoryEffect ParseRange(AccessMode mode) {
    MemoryEffect effect{.mode = mode, .address = TakeDirectOperand()};
    if (const auto scan = operands_.empty() ? std::nullopt : Meaning(kScans, operands_.front())) {
      Take(operands_.front());
      effect.extent = *scan;
      effect.with = TakeDirectOperand();
      effect.length = TakeOptionalOperand();
    } else if (Take("string")) {
      effect.extent = Extent::kString;
      effect.after_call = mode == AccessMode::kWrite;
    } else if (Take("number")) {
      effect.extent = Extent::kNumber;
      TakeWith(effect);
    } else if (Take("iovec")) {
      effect.extent = Extent::kIoVector;
      TakeWith(effect);
    } else if (Take("msghdr")) {
      effect.extent = Extent::kMessage;
    } else if (Take("stream")) {
      effect.extent = Extent::kStream;
      effect.bytes = 1;
    } else if (Take("terminator")) {
      effect.extent = Extent::kTerminator;
    } else if (Take("result")) {
      effect.extent = Extent::kResult;
    } else if (Take("result+1")) {
      effect.extent = Extent::kResult;
      effect.bytes = 1;
    } else if (!TakeNumber(effect.bytes)) {
      effect.extent = Extent::kValue;
      effect.length = TakeDirectOperand();
    }
    if (effect.extent == Extent::kString || effect.extent == Extent::kResult) {
      effect.length = TakeOptionalOperand();
      TakeNumber(effect.limit);
    }
    const bool counts = effect.extent == Extent::kValue || effect.extent == Extent::kResult;
    if (counts && Take("times")) TakeWith(effect);
    effect.if_zero = Take("if_zero");
    effect.after_call |= Take("after") || effect.if_zero || effect.extent == Extent::kResult ||
                         effect.address.index == Operand::kResult ||
                         (IsScattered(effect.extent) && mode == AccessMode::kWrite);
    return effect;
  }

  bool ParseFlowEffect() {
    if (const auto unary = Meaning(kUnaryFlows, effect_)) {
      function_.flow.push_back({.role = *unary, .first = TakeOperand()});
    } else if (const auto binary = Meaning(kBinaryFlows, effect_)) {
      function_.flow.push_back({*binary, TakeOperand(), TakeOperand()});
    } else if (const auto callback = Meaning(kCallbackFlows, effect_)) {
      function_.flow.push_back({*callback, TakeOperand(), TakeOptionalOperand()});
      // The runtime does not see such a thread start, nor what ordered it.
      function_.opaque |= *callback == FlowRole::kStarts;
    } else if (effect_ == "buffer") {
      if (operands_.empty()) {
        Fail("needs a name");
      } else {
        function_.buffer = operands_.pop_back_val();
      }
    } else {
      return false;
    }
    return true;
  }

  StringRef effect_;
  Words operands_;
  std::string error_;
  FunctionModel function_;
  bool describes_function_ = false;
  std::optional<TypeModel> type_;
};

// The colon that ends the names: the first that is not half of a `::`.
size_t FindSeparator(StringRef entry) {
  size_t colon = entry.find(':');
  while (colon != StringRef::npos && entry.substr(colon).starts_with("::")) {
    colon = entry.find(':', colon + 2);
  }
  return colon;
}

// Returns the problem, if there is one.
std::string ParseEntry(StringRef entry, bool from_user, ModelEntries& entries) {
  const size_t separator = FindSeparator(entry);
  const Words names = SplitWords(entry.substr(0, separator));
  if (separator == StringRef::npos || names.empty()) return "expected NAME: EFFECT";
  const EntryParser parser(entry.substr(separator + 1));
  if (!parser.error().empty()) return parser.error();
  for (StringRef name : names) {
    name.consume_front("::");
    if (parser.type()) {
      entries.types[name] = *parser.type();
    } else {
      (entries.functions[name] = parser.function()).from_user = from_user;
    }
  }
  return "";
}

}  // namespace

llvm::Error ParseModels(StringRef text, bool from_user, ModelEntries& entries) {
  text = WithoutByteOrderMark(text);
  std::string entry;
  for (int number = 1; !text.empty(); ++number) {
    StringRef line;
    std::tie(line, text) = text.split('\n');
    entry += line.split('#').first.trim();
    if (entry.empty() || (entry.back() == ',' && !text.empty())) continue;
    const std::string problem = ParseEntry(std::exchange(entry, {}), from_user, entries);
    if (!problem.empty()) {
      return llvm::createStringError("line " + llvm::Twine(number) + ": " + problem);
    }
  }
  return llvm::Error::success();
}

}  // namespace racehive
