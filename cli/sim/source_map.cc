#include "cli/sim/source_map.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "cli/symbols/read_symbols.h"
#include "hive/core/report_words.h"

namespace racehive::sim {
namespace {

std::vector<SymbolTable> ReadTables(const std::map<uint64_t, SeenModule>& seen, const Run& run) {
  std::vector<SymbolTable> tables;
  for (const uint64_t id : run.modules) {
    if (!seen.contains(id)) continue;
    if (auto table = ReadSymbolsOf(seen.at(id).path); table.ok())
      tables.push_back(*std::move(table));
  }
  return tables;
}

}  // namespace

SourceMap::SourceMap(const CandidateList& list, const std::map<uint64_t, SeenModule>& seen,
                     const Run& run)
    : list_(list), modules_(run.modules), symbolizer_(list, ReadTables(seen, run)) {}

void SourceMap::Locate(const Event& event, Row& row) {
  const std::vector<control::Frame> key(event.frames, std::ranges::find(event.frames, 0));
  const auto [known, is_new] = places_.try_emplace(key);
  if (is_new) known->second = Resolve(key);
  row.place = known->second.place;
  row.function = known->second.function;
  row.source = known->second.source;
}

Row SourceMap::Resolve(const std::vector<control::Frame>& stack) {
  Frames frames;
  for (const control::Frame packed : stack) {
    if (control::ModuleOf(packed) >= modules_.size()) continue;
    Frame& frame = *frames.Add();
    frame.set_module(modules_[control::ModuleOf(packed)]);
    frame.set_offset(control::OffsetOf(packed));
  }
  const Places places = symbolizer_.Resolve(frames);
  // A build with no analysis does not list the user's files.
  const auto outside_system = std::ranges::find_if(places, [](const Place& place) {
    return place.line() != 0 && !words::IsLibrary(place.file());
  });
  const Place* own = list_.files().empty() ? nullptr : symbolizer_.InnermostOwn(places);
  if (own == nullptr && outside_system == places.end()) return {};
  const Place& place = own != nullptr ? *own : *outside_system;
  const std::filesystem::path file = std::filesystem::path(list_.root()) / place.file();
  const std::string near = file.lexically_proximate(std::filesystem::current_path());
  return {.place = absl::StrCat(near.starts_with("..") ? place.file() : near, ":", place.line()),
          .function = place.function(),
          .source = lines_.At(file, place.line())};
}

}  // namespace racehive::sim
