#include "hive/core/report_stacks.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace racehive {
namespace {

// Bounds the walk through a table whose callers form a cycle.
constexpr int kMaxInlineDepth = 256;

uint32_t At(const google::protobuf::RepeatedField<uint32_t>& values, uint32_t index) {
  return std::cmp_less(index, values.size()) ? values[static_cast<int>(index)] : 0;
}

std::string_view StringAt(const SymbolTable& table, uint32_t index) {
  if (std::cmp_greater_equal(index, table.strings_size())) return {};
  return table.strings(static_cast<int>(index));
}

// The number of the innermost frame of the call that returns to `offset`, or 0.
uint32_t FrameOfCall(const SymbolTable& table, uint32_t offset) {
  if (offset == 0) return 0;
  const auto after = std::ranges::upper_bound(table.offsets(), offset - 1);
  if (after == table.offsets().begin()) return 0;
  return At(table.frames(), after - table.offsets().begin() - 1);
}

const Place* FindLine(const Site& site, const Place& line) {
  const auto found = std::ranges::find_if(site.places(), [&](const Place& place) {
    return place.line() == line.line() && place.file() == line.file();
  });
  return found == site.places().end() ? nullptr : &*found;
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): its elements are moved.
Symbolizer::Symbolizer(const CandidateList& list, std::vector<SymbolTable> tables)
    : root_((std::filesystem::path(list.root()) / "").lexically_normal()) {
  for (const SourceFile& file : list.files()) own_files_.insert(file.path());
  for (SymbolTable& table : tables) {
    const uint64_t module = table.module();
    tables_.emplace(module, std::move(table));
  }
}

Places Symbolizer::Resolve(const Frames& frames) const {
  Places stack;
  for (const Frame& frame : frames) Expand(frame, stack);
  return stack;
}

std::string_view Symbolizer::ModuleName(const Frame& frame) const {
  const auto found = tables_.find(frame.module());
  return found == tables_.end() ? std::string_view() : found->second.name();
}

const Place* Symbolizer::InnermostOwn(const Places& stack) const {
  const auto own = std::ranges::find_if(stack, [this](const Place& place) {
    return place.line() != 0 && own_files_.contains(place.file());
  });
  return own == stack.end() ? nullptr : &*own;
}

Place Symbolizer::Locate(const Site* site, const Places& stack, const Places& thread_origin) const {
  const Place* const own = InnermostOwn(stack);
  if (site == nullptr || site->places().empty()) {
    if (own != nullptr) return *own;
    return stack.empty() ? Place() : stack[0];
  }
  const bool in_library =
      !stack.empty() && !stack[0].file().empty() && !own_files_.contains(stack[0].file());
  if (own != nullptr) {
    if (const Place* const listed = FindLine(*site, *own)) return *listed;
    // The analysis need not have listed every line that reaches a library's site.
    if (in_library) return *own;
  }
  for (const Places* frames : {&stack, &thread_origin}) {
    for (const Place& frame : *frames) {
      if (const Place* const listed = FindLine(*site, frame)) return *listed;
    }
  }
  // No line of the user's leads to the destructor of a global container, which `exit` calls. Any
  // other stack without one has been cut short.
  const bool destroys = std::ranges::any_of(
      stack, [](const Place& frame) { return absl::StrContains(frame.function(), '~'); });
  if (!in_library || !destroys) return site->places(0);
  // The analysis lists such a destructor at the global's declaration, with no column.
  const auto declares = [](const Place& place) { return place.column() == 0; };
  return std::ranges::count_if(site->places(), declares) == 1
             ? *std::ranges::find_if(site->places(), declares)
             : stack[0];
}

void Symbolizer::Expand(const Frame& frame, Places& stack) const {
  const auto found = tables_.find(frame.module());
  const SymbolTable& table =
      found == tables_.end() ? SymbolTable::default_instance() : found->second;
  uint32_t number = FrameOfCall(table, frame.offset());
  if (number == 0 || std::cmp_greater(number, table.lines_size())) {
    const std::string module = table.name().empty() ? "<unknown module>" : table.name();
    stack.Add()->set_function(absl::StrFormat("%s+0x%x", module, frame.offset()));
    return;
  }
  for (int depth = 0; number != 0 && depth < kMaxInlineDepth; ++depth) {
    const uint32_t index = number - 1;
    Place& place = *stack.Add();
    place.set_file(Relative(StringAt(table, At(table.files(), index))));
    place.set_function(StringAt(table, At(table.functions(), index)));
    place.set_line(At(table.lines(), index));
    place.set_column(At(table.columns(), index));
    number = At(table.callers(), index);
  }
}

std::string Symbolizer::Relative(std::string_view path) const {
  if (own_files_.contains(path)) return std::string(path);
  const std::string normal = std::filesystem::path(path).lexically_normal();
  return std::string(absl::StripPrefix(normal, root_));
}

}  // namespace racehive
