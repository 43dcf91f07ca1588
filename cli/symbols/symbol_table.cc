#include "cli/symbols/symbol_table.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "llvm/DebugInfo/DWARF/DWARFCompileUnit.h"
#include "llvm/DebugInfo/DWARF/DWARFContext.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/BuildID.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/JSON.h"
#include "static-analyzer/path_from_root.h"

namespace racehive {
namespace {

using Elf = llvm::object::ELF64LEObjectFile;

// Demangled, without parameters, and without the suffix of a twin or another compiler-made copy.
std::string ReadableName(llvm::StringRef linkage_name) {
  std::string name = linkage_name.split('.').first.str();
  llvm::ItaniumPartialDemangler demangler;
  if (!name.starts_with("_Z") || demangler.partialDemangle(name.c_str())) return name;
  if (char* const readable = demangler.getFunctionName(nullptr, nullptr)) {
    name = readable;
    std::free(readable);
  }
  return name;
}

// Stores each string and each frame once.
class TableBuilder {
 public:
  explicit TableBuilder(SymbolTable& table) : table_(table) {}

  uint32_t AddFrame(const std::string& file, const std::string& linkage_name, uint32_t line,
                    uint32_t column, uint32_t caller) {
    const auto [function, new_function] = functions_.try_emplace(linkage_name);
    if (new_function) function->second = AddString(ReadableName(linkage_name));
    const auto [resolved, new_file] = files_.try_emplace(file);
    // Links are resolved as the analyzer resolves them, so that frames match its places.
    if (new_file) resolved->second = AddString(file.empty() ? file : Resolved(file).native());
    const uint32_t file_index = resolved->second;
    const auto [frame, new_frame] = frames_.try_emplace(
        std::tuple(file_index, function->second, line, column, caller), frames_.size() + 1);
    if (new_frame) {
      table_.add_files(file_index);
      table_.add_functions(function->second);
      table_.add_lines(line);
      table_.add_columns(column);
      table_.add_callers(caller);
    }
    return frame->second;
  }

  // Offsets must rise.
  void AddRange(uint32_t offset, uint32_t frame) {
    if (frame == (table_.frames().empty() ? 0 : *table_.frames().rbegin())) return;
    table_.add_offsets(offset);
    table_.add_frames(frame);
  }

 private:
  uint32_t AddString(const std::string& text) {
    const auto [entry, added] = strings_.try_emplace(text, strings_.size());
    if (added) table_.add_strings(llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text));
    return entry->second;
  }

  SymbolTable& table_;
  absl::flat_hash_map<std::string, uint32_t> strings_;
  absl::flat_hash_map<std::string, uint32_t> functions_;
  absl::flat_hash_map<std::string, uint32_t> files_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, uint32_t>, uint32_t>
      frames_;
};

struct Function {
  uint64_t end;
  std::string linkage_name;
};

std::map<uint64_t, Function> FunctionsByAddress(const Elf& elf) {
  std::map<uint64_t, Function> functions;
  for (const auto& symbols : {elf.symbols(), elf.getDynamicSymbolIterators()}) {
    for (const llvm::object::ELFSymbolRef symbol : symbols) {
      if (symbol.getELFType() != llvm::ELF::STT_FUNC || symbol.getSize() == 0) continue;
      const auto address = llvm::expectedToOptional(symbol.getAddress());
      const auto name = llvm::expectedToOptional(symbol.getName());
      if (address && name) functions.insert({*address, {*address + symbol.getSize(), name->str()}});
    }
  }
  return functions;
}

// Every address at which the stack of source frames may change, in order.
std::vector<uint64_t> Boundaries(llvm::DWARFContext& dwarf,
                                 const std::map<uint64_t, Function>& functions) {
  std::vector<uint64_t> addresses;
  for (const auto& [start, function] : functions) {
    addresses.insert(addresses.end(), {start, function.end});
  }
  for (const auto& unit : dwarf.compile_units()) {
    if (const auto* const lines = dwarf.getLineTableForUnit(unit.get())) {
      for (const auto& row : lines->Rows) addresses.push_back(row.Address.Address);
    }
    // Two inlined calls in a row may share one row of the line table.
    for (const llvm::DWARFDebugInfoEntry& entry : unit->dies()) {
      if (entry.getTag() != llvm::dwarf::DW_TAG_inlined_subroutine) continue;
      auto ranges = llvm::expectedToOptional(llvm::DWARFDie(unit.get(), &entry).getAddressRanges());
      for (const auto& range : ranges.value_or(llvm::DWARFAddressRangesVector())) {
        addresses.insert(addresses.end(), {range.LowPC, range.HighPC});
      }
    }
  }
  std::ranges::sort(addresses);
  addresses.erase(std::ranges::unique(addresses).begin(), addresses.end());
  return addresses;
}

uint32_t FrameAt(uint64_t address, const Function& function, llvm::DWARFContext& dwarf,
                 TableBuilder& builder) {
  const llvm::DIInliningInfo stack = dwarf.getInliningInfoForAddress(
      {address}, {llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                  llvm::DINameKind::LinkageName});
  if (stack.getNumberOfFrames() == 0) return builder.AddFrame("", function.linkage_name, 0, 0, 0);
  uint32_t frame = 0;
  for (uint32_t depth = stack.getNumberOfFrames(); depth-- > 0;) {
    const llvm::DILineInfo& place = stack.getFrame(depth);
    const bool has_file = place.FileName != llvm::DILineInfo::BadString;
    // Line tables alone name a function without its class, and the ELF symbol has both.
    frame = builder.AddFrame(has_file ? place.FileName : "",
                             frame == 0 ? function.linkage_name : place.FunctionName, place.Line,
                             place.Column, frame);
  }
  return frame;
}

// Where the ELF header is loaded: 0, unless the program is not position-independent.
uint64_t BaseAddress(const Elf& elf) {
  const auto segments = llvm::expectedToOptional(elf.getELFFile().program_headers());
  if (!segments) return 0;
  const auto* const first = std::ranges::find_if(
      *segments, [](const auto& segment) { return segment.p_type == llvm::ELF::PT_LOAD; });
  return first == segments->end() ? 0 : first->p_vaddr - first->p_offset;
}

}  // namespace

absl::StatusOr<SymbolTable> ReadSymbolTable(const std::filesystem::path& file) {
  const auto refuse = [&](const std::string& cause) {
    return absl::InvalidArgumentError(absl::StrCat(file.native(), ": ", cause));
  };
  auto binary = llvm::object::ObjectFile::createObjectFile(file.native());
  if (!binary) return refuse(llvm::toString(binary.takeError()));
  const auto* const elf = llvm::dyn_cast<Elf>(binary->getBinary());
  if (elf == nullptr) return refuse("not a 64-bit ELF file");
  const llvm::object::BuildIDRef build_id = llvm::object::getBuildID(elf);
  uint64_t module = 0;
  if (build_id.size() < sizeof module) return refuse("no build id; link it with racehive-cc");
  std::memcpy(&module, build_id.data(), sizeof module);

  SymbolTable table;
  table.set_module(module);
  table.set_name(llvm::json::fixUTF8(file.filename().native()));
  const auto dwarf =
      llvm::DWARFContext::create(*elf, llvm::DWARFContext::ProcessDebugRelocations::Ignore, nullptr,
                                 "", llvm::consumeError, llvm::consumeError);
  const std::map<uint64_t, Function> functions = FunctionsByAddress(*elf);
  const uint64_t base = BaseAddress(*elf);
  TableBuilder builder(table);
  for (const uint64_t address : Boundaries(*dwarf, functions)) {
    if (address < base || address - base > UINT32_MAX) continue;
    // Debug information also describes code that the linker has discarded.
    const auto next = functions.upper_bound(address);
    const bool is_code = next != functions.begin() && address < std::prev(next)->second.end;
    builder.AddRange(address - base,
                     is_code ? FrameAt(address, std::prev(next)->second, *dwarf, builder) : 0);
  }
  return table;
}

}  // namespace racehive
