#include "static-analyzer/frontend/ast_facts.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DeclCXX.h"
#include "clang/AST/ExprCXX.h"
#include "clang/AST/RecordLayout.h"
#include "clang/Basic/SourceManager.h"
#include "clang/CodeGen/CodeGenABITypes.h"
#include "clang/CodeGen/ModuleBuilder.h"

namespace racehive::frontend {
namespace {

// A variable with more fields than this names the rest after the last.
constexpr size_t kMaxFields = 1024;

std::string RecordName(const clang::RecordDecl& record) {
  const auto* outer = llvm::dyn_cast<clang::RecordDecl>(record.getDeclContext());
  const auto* alias = record.getTypedefNameForAnonDecl();
  std::string own = alias != nullptr ? alias->getNameAsString() : record.getNameAsString();
  if (outer == nullptr) return own;
  return own.empty() ? RecordName(*outer) : RecordName(*outer) + "::" + own;
}

class AstFacts : public SourceFacts {
 public:
  AstFacts(clang::ASTContext& context, clang::CodeGenerator& generator,
           const std::vector<const clang::RecordDecl*>& records)
      : context_(context), generator_(generator) {
    for (const clang::RecordDecl* record : records) {
      const clang::QualType type = context.getCanonicalTagType(record);
      records_[clang::CodeGen::convertTypeForMemory(generator.CGM(), type)] = record;
    }
  }

  bool IsLibrary(const llvm::Function& function) override {
    const clang::FunctionDecl* declaration = DefinitionOf(function);
    return declaration != nullptr && InSystemHeader(*declaration);
  }

  bool IsUnsanitized(const llvm::Function& function) override {
    const clang::FunctionDecl* declaration = DefinitionOf(function);
    if (declaration == nullptr) return false;
    return declaration->hasAttr<clang::DisableSanitizerInstrumentationAttr>() ||
           llvm::any_of(declaration->specific_attrs<clang::NoSanitizeAttr>(), [](const auto* one) {
             return static_cast<bool>(one->getMask() & clang::SanitizerKind::Thread);
           });
  }

  std::string FieldName(const llvm::StructType& type, uint64_t offset) override {
    const clang::RecordDecl* record = records_.lookup(&type);
    if (record == nullptr) return "";
    const auto [names, is_new] = field_names_.try_emplace(record);
    if (is_new) {
      const std::string owner = RecordName(*record);
      for (const clang::FieldDecl* field : record->fields()) {
        if (field->getName().empty() || field->isZeroSize(context_)) continue;
        names->second.try_emplace(OffsetOf(*field),
                                  (owner.empty() ? "" : owner + "::") + field->getNameAsString());
      }
    }
    return names->second.lookup(offset);
  }

  VariableLayout LayoutOf(const llvm::GlobalVariable& variable) override {
    const auto* declaration = llvm::dyn_cast_or_null<clang::VarDecl>(
        generator_.GetDeclForMangledName(variable.getName()));
    VariableLayout layout;
    if (declaration == nullptr) return layout;
    const clang::QualType element = context_.getBaseElementType(declaration->getType());
    if (element->isIncompleteType()) return layout;
    if (declaration->getType()->isArrayType()) {
      layout.element_size = context_.getTypeSizeInChars(element).getQuantity();
    }
    AddFields(element, 0, "", layout);
    return layout;
  }

  Declaration WhereDeclared(const llvm::GlobalVariable& variable) override {
    const clang::Decl* declaration = generator_.GetDeclForMangledName(variable.getName());
    if (declaration == nullptr || InSystemHeader(*declaration)) return {};
    const clang::PresumedLoc place =
        context_.getSourceManager().getPresumedLoc(declaration->getLocation());
    return place.isValid() ? Declaration{place.getFilename(), place.getLine()} : Declaration{};
  }

  llvm::SmallVector<SyncEffect, 1> AnnotatedEffects(const llvm::Function& function) override {
    llvm::SmallVector<SyncEffect, 1> effects;
    const clang::FunctionDecl* declaration = DeclarationOf(function);
    if (declaration == nullptr || !declaration->hasAttrs()) return effects;
    // A guard's body says which lock it holds.
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(declaration);
    if (method != nullptr && method->getParent()->hasAttr<clang::ScopedLockableAttr>()) return {};
    const auto add = [&](const auto& attribute, SyncRole role, Success success) {
      const auto add_one = [&](const clang::Expr* lock) {
        effects.push_back(
            {.role = role, .object = OperandFor(lock, *declaration, function), .success = success});
      };
      if (attribute.args_size() == 0) add_one(nullptr);
      for (const clang::Expr* lock : attribute.args()) add_one(lock);
    };
    const auto mode = [](bool shared) { return shared ? SyncRole::kLockShared : SyncRole::kLock; };
    for (const auto* acquire : declaration->specific_attrs<clang::AcquireCapabilityAttr>()) {
      add(*acquire, mode(acquire->isShared()), Success::kAlways);
    }
    for (const auto* attempt : declaration->specific_attrs<clang::TryAcquireCapabilityAttr>()) {
      bool nonzero = true;
      if (!attempt->getSuccessValue()->EvaluateAsBooleanCondition(nonzero, context_)) continue;
      add(*attempt, mode(attempt->isShared()), nonzero ? Success::kNonZero : Success::kZero);
    }
    for (const auto* release : declaration->specific_attrs<clang::ReleaseCapabilityAttr>()) {
      add(*release, SyncRole::kUnlock, Success::kAlways);
    }
    // The effects stand in for the body, so they must name every lock that it gives up.
    const auto is_unnamed = [](const SyncEffect& effect) {
      return effect.object.index == Operand::kNone;
    };
    for (const SyncEffect& effect : effects) {
      if (is_unnamed(effect) && effect.role == SyncRole::kUnlock) return {};
    }
    llvm::erase_if(effects, is_unnamed);
    return effects;
  }

  bool IsLockMember(const llvm::Function& function) override {
    const auto* method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(DeclarationOf(function));
    return method != nullptr && method->isInstance() &&
           method->getParent()->hasAttr<clang::CapabilityAttr>();
  }

 private:
  const clang::FunctionDecl* DeclarationOf(const llvm::Function& function) {
    return llvm::dyn_cast_or_null<clang::FunctionDecl>(
        generator_.GetDeclForMangledName(function.getName()));
  }

  // Its declaration, if the unit does not define it.
  const clang::FunctionDecl* DefinitionOf(const llvm::Function& function) {
    const clang::FunctionDecl* declaration = DeclarationOf(function);
    const clang::FunctionDecl* body = declaration ? declaration->getDefinition() : nullptr;
    return body != nullptr ? body : declaration;
  }

  bool InSystemHeader(const clang::Decl& declaration) const {
    return context_.getSourceManager().isInSystemHeader(declaration.getLocation());
  }

  uint64_t OffsetOf(const clang::FieldDecl& field) const {
    return context_.getFieldOffset(&field) / context_.getCharWidth();
  }

  void AddFields(clang::QualType type, uint64_t offset, const std::string& path,
                 VariableLayout& layout) const {
    if (layout.fields.size() >= kMaxFields) return;
    const clang::RecordDecl* record = type->getAsRecordDecl();
    if (record == nullptr || InSystemHeader(*record) || record->isUnion()) {
      if (path.empty()) return;
      layout.fields.push_back({offset, type->isArrayType() ? path + "[]" : path});
      return;
    }
    if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(record)) {
      for (const clang::CXXBaseSpecifier& base : derived->bases()) {
        if (base.isVirtual()) continue;
        const clang::CharUnits base_offset =
            context_.getASTRecordLayout(derived).getBaseClassOffset(
                base.getType()->getAsCXXRecordDecl());
        AddFields(base.getType(), offset + base_offset.getQuantity(), path, layout);
      }
    }
    for (const clang::FieldDecl* field : record->fields()) {
      AddFields(field->getType(), offset + OffsetOf(*field),
                field->getName().empty() ? path : path + "." + field->getNameAsString(), layout);
    }
  }

  // Only `this` and parameters can be told here. For any other lock, the function's body counts.
  static Operand OperandFor(const clang::Expr* lock, const clang::FunctionDecl& declaration,
                            const llvm::Function& function) {
    const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&declaration);
    const bool has_this = method != nullptr && method->isInstance();
    const int first = function.hasStructRetAttr() ? 1 : 0;
    if (lock != nullptr) lock = lock->IgnoreParenImpCasts();
    if (const auto* unary = llvm::dyn_cast_or_null<clang::UnaryOperator>(lock)) {
      lock = unary->getSubExpr()->IgnoreParenImpCasts();
    }
    if (lock == nullptr || llvm::isa<clang::CXXThisExpr>(lock)) {
      return has_this ? Operand{.index = first} : Operand{};
    }
    const auto* name = llvm::dyn_cast<clang::DeclRefExpr>(lock);
    const auto* parameter = name ? llvm::dyn_cast<clang::ParmVarDecl>(name->getDecl()) : nullptr;
    const int before = first + (has_this ? 1 : 0);
    if (parameter == nullptr || function.arg_size() != before + declaration.getNumParams())
      return {};
    return {.index = before + static_cast<int>(parameter->getFunctionScopeIndex())};
  }

  clang::ASTContext& context_;
  clang::CodeGenerator& generator_;
  llvm::DenseMap<const llvm::Type*, const clang::RecordDecl*> records_;
  llvm::DenseMap<const clang::RecordDecl*, llvm::DenseMap<uint64_t, std::string>> field_names_;
};

}  // namespace

std::unique_ptr<SourceFacts> MakeAstFacts(clang::ASTContext& context,
                                          clang::CodeGenerator& generator,
                                          const std::vector<const clang::RecordDecl*>& records) {
  return std::make_unique<AstFacts>(context, generator, records);
}

}  // namespace racehive::frontend
