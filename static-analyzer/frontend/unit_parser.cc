#include "static-analyzer/frontend/unit_parser.h"

#include "base/fingerprint.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Decl.h"
#include "clang/Basic/SourceManager.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendAction.h"
#include "clang/Frontend/MultiplexConsumer.h"
#include "clang/Tooling/Tooling.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/VirtualFileSystem.h"
#include "static-analyzer/frontend/ast_facts.h"

namespace racehive::frontend {
namespace {

class FirstError : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    if (level < clang::DiagnosticsEngine::Error || !message_.empty()) return;
    llvm::raw_svector_ostream out(message_);
    if (diagnostic.hasSourceManager() && diagnostic.getLocation().isValid()) {
      const clang::PresumedLoc place =
          diagnostic.getSourceManager().getPresumedLoc(diagnostic.getLocation());
      if (place.isValid()) out << place.getFilename() << ":" << place.getLine() << ": ";
    }
    diagnostic.FormatDiagnostic(message_);
  }

  std::string message() const { return message_.empty() ? "Clang failed" : message_.str().str(); }

 private:
  llvm::SmallString<128> message_;
};

class RecordCollector : public clang::ASTConsumer {
 public:
  explicit RecordCollector(std::vector<const clang::RecordDecl*>& records) : records_(records) {}

  void HandleTagDeclDefinition(clang::TagDecl* tag) override {
    const auto* record = llvm::dyn_cast<clang::RecordDecl>(tag);
    if (record == nullptr || record->isDependentType() || record->isInvalidDecl()) return;
    if (record->getASTContext().getSourceManager().isInSystemHeader(record->getLocation())) return;
    records_.push_back(record);
  }

 private:
  std::vector<const clang::RecordDecl*>& records_;
};

class EmitAction : public clang::ASTFrontendAction {
 public:
  EmitAction(llvm::LLVMContext& context, std::filesystem::path folder,
             absl::FunctionRef<void(ParsedUnit&)> use)
      : context_(context), folder_(std::move(folder)), use_(use) {}

 private:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    clang::CodeGenOptions& options = compiler.getCodeGenOpts();
    options.setDebugInfo(llvm::codegenoptions::DebugLineTablesOnly);
    options.DebugColumnInfo = true;
    options.DebugPrefixMap.clear();
    options.DebugCompilationDir = folder_.string();
    options.DiscardValueNames = false;
    options.ClearASTBeforeBackend = false;
    // Otherwise Clang prints a count of errors.
    compiler.getDiagnosticOpts().ShowCarets = false;
    std::unique_ptr<clang::CodeGenerator> generator(clang::CreateLLVMCodeGen(
        compiler.getDiagnostics(), file, compiler.getVirtualFileSystemPtr(),
        compiler.getHeaderSearchOpts(), compiler.getPreprocessorOpts(), options, context_));
    generator_ = generator.get();
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::move(generator));
    consumers.push_back(std::make_unique<RecordCollector>(records_));
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  void EndSourceFileAction() override {
    clang::CompilerInstance& compiler = getCompilerInstance();
    if (compiler.getDiagnostics().hasErrorOccurred() || generator_->GetModule() == nullptr) return;
    llvm::Module& module = *generator_->GetModule();
    module.setSourceFileName((folder_ / module.getSourceFileName()).string());
    const auto facts = MakeAstFacts(compiler.getASTContext(), *generator_, records_);
    ParsedUnit unit{module, *facts, FilesRead(compiler.getSourceManager())};
    use_(unit);
  }

  std::vector<ParsedFile> FilesRead(const clang::SourceManager& sources) const {
    std::vector<ParsedFile> files;
    llvm::DenseSet<const clang::SrcMgr::ContentCache*> seen;
    for (unsigned i = 0; i < sources.local_sloc_entry_size(); ++i) {
      const clang::SrcMgr::SLocEntry& entry = sources.getLocalSLocEntry(i);
      if (!entry.isFile()) continue;
      const clang::SrcMgr::ContentCache& content = entry.getFile().getContentCache();
      const std::optional<llvm::StringRef> text = content.getBufferDataIfLoaded();
      if (!content.OrigEntry || !text || !seen.insert(&content).second) continue;
      files.push_back({folder_ / content.OrigEntry->getName().str(), Fingerprint(*text),
                       clang::SrcMgr::isSystem(entry.getFile().getFileCharacteristic())});
    }
    return files;
  }

  llvm::LLVMContext& context_;
  std::filesystem::path folder_;
  absl::FunctionRef<void(ParsedUnit&)> use_;
  clang::CodeGenerator* generator_ = nullptr;
  std::vector<const clang::RecordDecl*> records_;
};

}  // namespace

absl::Status ParseUnit(const std::vector<std::string>& command, const std::filesystem::path& folder,
                       absl::FunctionRef<void(ParsedUnit&)> use) {
  // This file system has a working folder of its own, unlike the process's.
  const llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> disk(llvm::vfs::createPhysicalFileSystem());
  if (const std::error_code error = disk->setCurrentWorkingDirectory(folder.string())) {
    return absl::NotFoundError(folder.string() + ": " + error.message());
  }
  const auto files =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), disk);
  std::vector<std::string> words = command;
  words.insert(words.begin() + 1, {"-fsyntax-only", "-fno-caret-diagnostics"});
  llvm::LLVMContext context;
  clang::tooling::ToolInvocation invocation(
      std::move(words), std::make_unique<EmitAction>(context, folder, use), files.get());
  FirstError errors;
  invocation.setDiagnosticConsumer(&errors);
  if (invocation.run() && errors.getNumErrors() == 0) return absl::OkStatus();
  return absl::InvalidArgumentError(errors.message());
}

}  // namespace racehive::frontend
