#include "static-analyzer/analysis/confinement.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <string_view>

#include "absl/algorithm/container.h"
#include "absl/container/flat_hash_map.h"
#include "static-analyzer/probe_table.h"

namespace racehive::analysis {
namespace {

// Some bytes of an object, which one of the declarations may be about.
struct Declared {
  Offsets offsets;
  uint32_t size;
  size_t declaration;
};

bool IsDeclaration(Position site) { return DeclaresOwner(site.body->Text(site.statement->call())); }

// "Cache::hits_", or empty.
std::string_view FieldOf(Position site) {
  if (Has(*site.statement, summary::INDIRECT_LABEL)) return {};
  return site.body->Text(site.statement->label());
}

// "Cache" for "Cache::hits_".
std::string_view ScopeOf(std::string_view name) {
  const size_t end = name.rfind("::");
  return name.substr(0, end == name.npos ? 0 : end);
}

class Finder {
 public:
  Finder(const CallGraph& graph, const Locations& locations)
      : graph_(graph), memory_(graph.points_to().memory), locations_(locations) {}

  Confinements Find() && {
    ForEachAccess([&](Position site) {
      if (IsDeclaration(site)) AddDeclaration(site);
    });
    if (declarations_.empty()) return {};
    GroupDeclarations();
    std::map<size_t, std::vector<Position>> groups;
    ForEachAccess([&](Position site) {
      ForEachOverlap(site, [&](size_t declaration) {
        std::vector<Position>& sites = groups[GroupOf(declaration)];
        if (sites.empty() || sites.back().statement != site.statement) sites.push_back(site);
      });
    });
    for (const auto& [group, sites] : groups) {
      absl::c_copy(sites, std::back_inserter(result_.sites[NameOf(sites)]));
    }
    return std::move(result_);
  }

 private:
  void ForEachAccess(absl::FunctionRef<void(Position)> visit) const {
    for (const SymbolId function : graph_.bottom_up()) {
      graph_.ForEachEvent(function, [&](Position event) {
        if (event.statement->op() == summary::ACCESS) visit(event);
      });
    }
  }

  void ForEachTarget(Position site, absl::FunctionRef<void(ObjectId, Offsets)> visit) const {
    for (const CellId cell : graph_.points_to().TargetsOf(site)) {
      if (cell == kUnknownCell) {
        visit(kUnknownObject, Offsets::Anywhere());
      } else if (const std::optional<Offsets> offsets =
                     memory_.Shifted(cell, site.statement->offset())) {
        visit(memory_.cell(cell).object, *offsets);
      }
    }
  }

  void AddDeclaration(Position site) {
    ForEachTarget(site, [&](ObjectId id, Offsets offsets) {
      const Object& object = memory_.object(id);
      declared_[id].push_back({offsets, site.statement->size(), declarations_.size()});
      result_.may_be_local |= id == kUnknownObject || object.kind == Object::kStack;
      if (object.escaped && id != kUnknownObject) escaped_.push_back(declarations_.size());
    });
    declarations_.push_back(site);
  }

  // Visits each declaration that may be about some of the site's bytes, perhaps more than once.
  void ForEachOverlap(Position site, absl::FunctionRef<void(size_t)> visit) const {
    const auto within = [&](ObjectId id, Offsets offsets) {
      const auto found = declared_.find(id);
      if (found == declared_.end()) return;
      for (const Declared& bytes : found->second) {
        if (MayOverlap(offsets, site.statement->size(), bytes.offsets, bytes.size)) {
          visit(bytes.declaration);
        }
      }
    };
    ForEachTarget(site, [&](ObjectId id, Offsets offsets) {
      within(id, offsets);
      if (id == kUnknownObject) {
        absl::c_for_each(escaped_, visit);
      } else if (memory_.object(id).escaped) {
        within(kUnknownObject, Offsets::Anywhere());
      }
    });
  }

  // Those that may be about the same bytes belong together, and so do inlined copies of one site.
  void GroupDeclarations() {
    groups_.resize(declarations_.size());
    std::iota(groups_.begin(), groups_.end(), 0);
    absl::flat_hash_map<uint64_t, size_t> by_site;
    for (size_t i = 0; i < declarations_.size(); ++i) {
      const auto join = [&](size_t other) {
        const size_t group = GroupOf(i);
        groups_[GroupOf(other)] = group;
      };
      ForEachOverlap(declarations_[i], join);
      join(by_site.try_emplace(declarations_[i].statement->id(), i).first->second);
    }
  }

  size_t GroupOf(size_t declaration) {
    while (groups_[declaration] != declaration) {
      declaration = groups_[declaration] = groups_[groups_[declaration]];
    }
    return declaration;
  }

  // Empty unless it is a variable or a field.
  std::string OwnName(Position declaration) const {
    bool variable = false;
    ForEachTarget(declaration, [&](ObjectId id, Offsets) {
      const Object::Kind kind = memory_.object(id).kind;
      variable |= kind == Object::kGlobal || kind == Object::kStack;
    });
    return variable || !FieldOf(declaration).empty() ? locations_.OfAccess(declaration) : "";
  }

  // Any other object is named after its type: the class that declares it, if its fields are
  // accessed, or else the one whose fields are accessed most.
  std::string NameOf(const std::vector<Position>& sites) const {
    std::set<std::string> own_names;
    std::set<std::string> vague_names;
    std::set<std::string_view> declarers;
    std::map<std::string_view, size_t> types;
    for (const Position site : sites) {
      if (IsDeclaration(site)) {
        own_names.insert(OwnName(site));
        vague_names.insert(locations_.OfAccess(site));
        declarers.insert(ScopeOf(site.body->Text(site.body->PlaceOf(*site.statement).function())));
      } else if (const std::string_view type = ScopeOf(FieldOf(site)); !type.empty()) {
        ++types[type];
      }
    }
    if (!own_names.rbegin()->empty()) return *own_names.upper_bound("");
    const auto type = std::ranges::max_element(types, {}, [&](const auto& entry) {
      return std::pair(declarers.contains(entry.first), entry.second);
    });
    if (type != types.end()) return std::string(type->first);
    return vague_names.rbegin()->empty() ? "a confined object" : *vague_names.upper_bound("");
  }

  const CallGraph& graph_;
  const Memory& memory_;
  const Locations& locations_;
  std::vector<Position> declarations_;
  absl::flat_hash_map<ObjectId, std::vector<Declared>> declared_;
  // The declarations of objects that an unknown pointer may reach.
  std::vector<size_t> escaped_;
  // A union-find forest over the declarations.
  std::vector<size_t> groups_;
  Confinements result_;
};

}  // namespace

Confinements FindConfinements(const CallGraph& graph, const Locations& locations) {
  return Finder(graph, locations).Find();
}

}  // namespace racehive::analysis
