#include "static-analyzer/analysis/confinement.h"

#include <numeric>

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

class Finder {
 public:
  Finder(const CallGraph& graph, const Locations& locations)
      : graph_(graph), memory_(graph.points_to().memory), locations_(locations) {}

  Confinements Find() && {
    ForEachAccess([&](Position site) {
      if (DeclaresOwner(site.body->Text(site.statement->call()))) AddDeclaration(site);
    });
    if (declarations_.empty()) return {};
    GroupDeclarations();
    std::vector<std::string> names(declarations_.size());
    for (size_t i = 0; i < declarations_.size(); ++i) {
      std::string& name = names[GroupOf(i)];
      const std::string own = NameOf(declarations_[i]);
      if (name.empty() || (!own.empty() && own < name)) name = own;
    }
    const auto add = [&](size_t declaration, Position site) {
      const std::string& name = names[GroupOf(declaration)];
      std::vector<Position>& sites = result_.sites[name.empty() ? "a confined object" : name];
      if (sites.empty() || sites.back().statement != site.statement) sites.push_back(site);
    };
    ForEachAccess([&](Position site) {
      ForEachOverlap(site, [&](size_t declaration) { add(declaration, site); });
    });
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
    const summary::Statement& access = *site.statement;
    const auto cells = graph_.points_to().CellsOf(site.body->NodeOf(access.base()));
    // A pointer that came by a route that the analysis does not follow could be anything.
    if (cells.empty() && access.base() != 0) visit(kUnknownObject, Offsets::Anywhere());
    for (const CellId cell : cells) {
      if (cell == kUnknownCell) {
        visit(kUnknownObject, Offsets::Anywhere());
      } else if (const std::optional<Offsets> offsets = memory_.Shifted(cell, access.offset())) {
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

  // Empty if it has none.
  std::string NameOf(Position declaration) const {
    std::string name = locations_.OfAccess(declaration);
    ForEachTarget(declaration, [&](ObjectId id, Offsets offsets) {
      if (!name.empty() || id == kUnknownObject) return;
      name = locations_.OfPart(id, {offsets, declaration.statement->size(), 0}).name;
    });
    return name;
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
