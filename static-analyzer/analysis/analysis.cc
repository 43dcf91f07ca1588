#include "static-analyzer/analysis/analysis.h"

#include <set>

#include "base/fingerprint.h"
#include "base/utf8.h"
#include "static-analyzer/analysis/candidate_list.h"
#include "static-analyzer/analysis/explanation.h"
#include "static-analyzer/analysis/own_elements.h"
#include "static-analyzer/analysis/plugin_facts.h"
#include "static-analyzer/analysis/stability.h"
#include "static-analyzer/path_from_root.h"

namespace racehive::analysis {
namespace {

void Summarise(const Program& program, const PointsTo& points_to, AnalysisSummary& summary) {
  summary.set_units(program.units().size());
  absl::flat_hash_set<uint64_t> functions;
  for (const auto& [id, version] : program.versions()) {
    functions.insert(version.function);
    summary.set_accesses(summary.accesses() + version.accesses);
  }
  summary.set_functions(functions.size());
  summary.set_untracked_pointers(points_to.saturated);
  for (const std::string& file : program.failed_units()) summary.add_failed_units(ValidUtf8(file));
  std::set<std::string> unknown;
  for (const SymbolId id : points_to.unknown_functions)
    unknown.insert(ValidUtf8(program.symbols()[id].facts.name()));
  summary.mutable_unknown_functions()->Add(unknown.begin(), unknown.end());
}

void ListFiles(const Program& program, const std::filesystem::path& root, CandidateList& list) {
  std::map<std::string, uint64_t> files;
  for (const auto& [path, fingerprint] : program.files())
    files[PathFromRoot(path, root)] = fingerprint;
  for (const auto& [path, fingerprint] : files) {
    SourceFile& file = *list.add_files();
    file.set_path(ValidUtf8(path));
    file.set_fingerprint(fingerprint);
  }
}

// It leaves out the root, so that a checkout in another folder is the same build.
uint64_t BuildId(const CandidateList& list, const ProbeTableContents& table) {
  uint64_t id = Combine(Fingerprint(list.SerializeAsString()), Fingerprint(table.user_models));
  for (const auto& [subject, facts] : table.facts) id = Combine(id, subject ^ facts);
  // The smallest ids have meanings of their own.
  return id | uint64_t{1} << 62;
}

}  // namespace

Result Analyse(const Program& program, const Options& options) {
  const PointsTo points_to = SolvePointsTo(program);
  const CallGraph graph(program, points_to);
  const Sharing sharing(graph);
  const Threads threads(graph);
  Names names;
  // Naming locks needs to know which pointers change while threads run, so a pass without locks
  // comes first.
  const Contexts lockless(graph, threads, nullptr);
  Terms terms(program, Stability(graph, lockless));
  const Locks locks(graph, terms, names);
  const Contexts contexts(graph, threads, &locks);
  const Counters counters(graph);
  Accesses accesses = GatherAccesses(graph, contexts, locks, sharing, counters, terms, names);
  KeepOnlyOwnElements(counters, accesses);
  const Locations locations(graph, sharing, accesses, names);
  const Conflicts conflicts = FindConflicts(graph, sharing, accesses, locations);

  Result result;
  UserPlaces places(graph, lockless, options.root);
  const Confinements confinements = FindConfinements(graph, locations);
  ListCandidates(conflicts, confinements, accesses, sharing, names, locations, places, result.list);
  Summarise(program, points_to, *result.list.mutable_summary());
  ListFiles(program, options.root, result.list);
  result.table = CollectPluginFacts(graph, sharing, result.list);
  if (!confinements.sites.empty()) {
    result.table.facts[kWholeProgram] |=
        kConfines | (confinements.may_be_local ? uint64_t{kConfinesLocals} : 0);
  }
  result.table.user_models = options.user_models;
  result.list.set_build_id(BuildId(result.list, result.table));
  result.list.set_root(ValidUtf8(options.root.string()));
  for (const SourceLine& line : options.explain) {
    result.explanations.push_back(
        ExplainLine(line, graph, sharing, accesses, conflicts, locations, names, result.list));
  }
  return result;
}

}  // namespace racehive::analysis
