// Places Racehive's steps in Clang's pipeline. RACEHIVE_CANDIDATES names the sites to probe.
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "static-analyzer/instrument/plugin/confinement.h"
#include "static-analyzer/instrument/plugin/knowledge.h"
#include "static-analyzer/instrument/plugin/linkage.h"
#include "static-analyzer/instrument/plugin/lower_markers.h"
#include "static-analyzer/instrument/plugin/mark_sites.h"
#include "static-analyzer/instrument/plugin/markers.h"
#include "static-analyzer/instrument/plugin/probed_copies.h"
#include "static-analyzer/instrument/plugin/prune_markers.h"
#include "static-analyzer/instrument/plugin/sync_hooks.h"

namespace racehive::plugin {
namespace {

using llvm::PreservedAnalyses;

// Shared by the passes of one pipeline. Empty if the unit is not being instrumented.
using SharedKnowledge = std::shared_ptr<std::optional<Knowledge>>;

bool IsLinkTimeOptimised(llvm::ThinOrFullLTOPhase phase) {
  return phase != llvm::ThinOrFullLTOPhase::None;
}

struct MarkPass : llvm::PassInfoMixin<MarkPass> {
  explicit MarkPass(SharedKnowledge knowledge) : knowledge(std::move(knowledge)) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) const {
    // Bitcode that we emitted may be compiled again.
    constexpr llvm::StringLiteral kInstrumented = "racehive.instrumented";
    if (module.getModuleFlag(kInstrumented) != nullptr) return PreservedAnalyses::all();
    auto loaded = Knowledge::Load(std::getenv("RACEHIVE_CANDIDATES"), module);
    if (!loaded) {
      module.getContext().emitError("racehive: " + llvm::toString(loaded.takeError()));
      return PreservedAnalyses::all();
    }
    MarkSites(module, knowledge->emplace(std::move(*loaded)));
    module.addModuleFlag(llvm::Module::Max, kInstrumented, 1);
    return PreservedAnalyses::none();
  }

  SharedKnowledge knowledge;
};

struct PrunePass : llvm::PassInfoMixin<PrunePass> {
  static PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
    PreservedAnalyses preserved;
    preserved.preserveSet<llvm::CFGAnalyses>();
    // Promoting one variable may show where the pointers in it lead.
    while (PruneMarkers(function)) {
      analyses.invalidate(function, preserved);
      llvm::SROAPass(llvm::SROAOptions::PreserveCFG).run(function, analyses);
    }
    return preserved;
  }
};

struct CopyPass : llvm::PassInfoMixin<CopyPass> {
  CopyPass(SharedKnowledge knowledge, llvm::FunctionPassManager simplify,
           llvm::ThinOrFullLTOPhase phase)
      : knowledge(std::move(knowledge)), simplify(std::move(simplify)), phase(phase) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& module_analyses) {
    auto& analyses =
        module_analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager();
    const std::optional<Knowledge>& known = *knowledge;
    if (!known) return PreservedAnalyses::all();
    const Waiting waiting(module, known->model());
    for (llvm::Function& function : module) {
      for (llvm::Function* stripped :
           MakeProbedCopies(function, analyses, waiting, IsLinkTimeOptimised(phase))) {
        if (!analyses.getResult<llvm::LoopAnalysis>(*stripped).empty()) {
          simplify.run(*stripped, analyses);
        }
      }
    }
    return PreservedAnalyses::none();
  }

  SharedKnowledge knowledge;
  // Redoes on the fast copy what its markers prevented. Without loops, the later passes are enough.
  llvm::FunctionPassManager simplify;
  llvm::ThinOrFullLTOPhase phase;
};

struct LowerPass : llvm::PassInfoMixin<LowerPass> {
  LowerPass(SharedKnowledge knowledge, llvm::ThinOrFullLTOPhase phase)
      : knowledge(std::move(knowledge)), phase(phase) {}
  static bool isRequired() { return true; }

  PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager& /*analyses*/) const {
    const std::optional<Knowledge>& known = *knowledge;
    if (!known) return PreservedAnalyses::all();
    SeparateInlineFunctions(module);
    HookSynchronisation(module, *known);
    SignInlineFunctions(module);
    ReportLifetimes(module, *known);
    for (llvm::Function& function : module) {
      if (!function.isDeclaration()) LowerMarkers(function, IsLinkTimeOptimised(phase));
    }
    EraseMarkerDeclarations(module);
    LinkUnits(module, *known);
    return PreservedAnalyses::none();
  }

  SharedKnowledge knowledge;
  llvm::ThinOrFullLTOPhase phase;
};

void Register(llvm::PassBuilder& builder) {
  using llvm::OptimizationLevel;
  auto knowledge = std::make_shared<std::optional<Knowledge>>();
  builder.registerPipelineStartEPCallback([=](llvm::ModulePassManager& passes, OptimizationLevel) {
    passes.addPass(MarkPass(knowledge));
  });
  // Right after inlining, and again as addresses become known.
  builder.registerCGSCCOptimizerLateEPCallback(
      [](llvm::CGSCCPassManager& passes, OptimizationLevel) {
        passes.addPass(llvm::createCGSCCToFunctionPassAdaptor(PrunePass()));
      });
  builder.registerPeepholeEPCallback(
      [](llvm::FunctionPassManager& passes, OptimizationLevel) { passes.addPass(PrunePass()); });
  builder.registerOptimizerEarlyEPCallback([&builder, knowledge](llvm::ModulePassManager& passes,
                                                                 OptimizationLevel level,
                                                                 llvm::ThinOrFullLTOPhase phase) {
    passes.addPass(CopyPass(knowledge,
                            level == OptimizationLevel::O0
                                ? llvm::FunctionPassManager()
                                : builder.buildFunctionSimplificationPipeline(level, phase),
                            phase));
  });
  builder.registerOptimizerLastEPCallback(
      [=](llvm::ModulePassManager& passes, OptimizationLevel, llvm::ThinOrFullLTOPhase phase) {
        passes.addPass(LowerPass(knowledge, phase));
      });
}

}  // namespace
}  // namespace racehive::plugin

extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "racehive", "1", racehive::plugin::Register};
}
