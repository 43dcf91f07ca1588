#pragma once

#include <memory>
#include <vector>

#include "static-analyzer/frontend/source_facts.h"

namespace clang {
class ASTContext;
class CodeGenerator;
class RecordDecl;
}  // namespace clang

namespace racehive::frontend {

// `records` are the definitions outside system headers. The first two must outlive the result.
std::unique_ptr<SourceFacts> MakeAstFacts(clang::ASTContext& context,
                                          clang::CodeGenerator& generator,
                                          const std::vector<const clang::RecordDecl*>& records);

}  // namespace racehive::frontend
