#include "static-analyzer/analysis/user_places.h"

#include "base/utf8.h"

namespace racehive::analysis {
namespace {

constexpr size_t kMaxPlaces = 64;
constexpr size_t kMaxLibraryFunctions = 500;

bool InLibrary(Position position) {
  return position.body->PlaceOf(*position.statement).in_library();
}

}  // namespace

UserPlaces::UserPlaces(const CallGraph& graph, const Contexts& contexts, std::filesystem::path root)
    : graph_(graph), root_(std::move(root)) {
  for (const SymbolId function : graph.bottom_up()) {
    const summary::Statement* concurrent = nullptr;
    contexts.ForEach(function, summary::CALL, [&](Position call, const Context& context) {
      if (!context.alone()) {
        concurrent = call.statement;
        lone_calls_.erase(concurrent);
      } else if (call.statement != concurrent) {
        lone_calls_.insert(call.statement);
      }
    });
  }
}

const std::vector<Position>& UserPlaces::CallsTo(SymbolId function) {
  const auto [entry, is_new] = calls_.try_emplace(function);
  std::vector<Position>& calls = entry->second;
  if (!is_new) return calls;
  std::vector<SymbolId> queue = {function};
  absl::flat_hash_set<SymbolId> seen = {function};
  for (size_t next = 0; next < queue.size() && next < kMaxLibraryFunctions; ++next) {
    for (const Position& call : graph_.CallersOf(queue[next])) {
      if (calls.size() == kMaxPlaces) return calls;
      if (lone_calls_.contains(call.statement)) continue;
      if (!InLibrary(call)) {
        calls.push_back(call);
      } else if (seen.insert(call.body->symbol).second) {
        queue.push_back(call.body->symbol);
      }
    }
  }
  return calls;
}

std::vector<Position> UserPlaces::Of(Position access) {
  if (!InLibrary(access) || CallsTo(access.body->symbol).empty()) return {access};
  return CallsTo(access.body->symbol);
}

Place UserPlaces::Describe(Position position) {
  const summary::SourcePlace& source = position.body->PlaceOf(*position.statement);
  const std::string& file = position.body->Text(source.file());
  Place place;
  place.set_file(ValidUtf8(file));
  place.set_line(source.line());
  place.set_column(source.column());
  place.set_function(ValidUtf8(position.body->Text(source.function())));
  place.set_text(lines_.At(root_ / file, source.line()));
  return place;
}

}  // namespace racehive::analysis
