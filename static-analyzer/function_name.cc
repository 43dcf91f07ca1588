#include "static-analyzer/function_name.h"

#include <cstdlib>

#include "llvm/Demangle/ItaniumDemangle.h"
#include "llvm/Support/Allocator.h"

namespace racehive {
namespace {

namespace demangle = llvm::itanium_demangle;
using demangle::Node;

class NodeAllocator {
 public:
  void reset() { memory_.Reset(); }

  template <typename T, typename... Arguments>
  T* makeNode(Arguments&&... arguments) {
    return new (memory_.Allocate<T>()) T(std::forward<Arguments>(arguments)...);
  }

  void* allocateNodeArray(size_t size) { return static_cast<void*>(memory_.Allocate<Node*>(size)); }

 private:
  llvm::BumpPtrAllocator memory_;
};

std::string Printed(const Node& node) {
  demangle::OutputBuffer buffer;
  node.print(buffer);
  std::string text{std::string_view(buffer)};
  std::free(buffer.getBuffer());
  return text;
}

// Walks the tree, because printing a name with its template arguments can take kilobytes.
void AppendName(const Node& node, FunctionName& name) {
  const auto push = [&](std::string part) {
    const bool is_inline_namespace = name.base == "__cxx11" || name.base == "_V2" ||
                                     name.base == "__1" ||
                                     (name.scope == "absl" && name.base.starts_with("lts_"));
    if (!is_inline_namespace) {
      name.scope = name.Qualified();
    }
    name.base = std::move(part);
    name.is_constructor = name.is_destructor = false;
  };
  switch (node.getKind()) {
    case Node::KNestedName:
      AppendName(*static_cast<const demangle::NestedName&>(node).Qual, name);
      return AppendName(*static_cast<const demangle::NestedName&>(node).Name, name);
    case Node::KLocalName:
      AppendName(*static_cast<const demangle::LocalName&>(node).Encoding, name);
      return AppendName(*static_cast<const demangle::LocalName&>(node).Entity, name);
    case Node::KFunctionEncoding:
      return AppendName(*static_cast<const demangle::FunctionEncoding&>(node).getName(), name);
    case Node::KNameWithTemplateArgs:
      return AppendName(*static_cast<const demangle::NameWithTemplateArgs&>(node).Name, name);
    case Node::KAbiTagAttr:
      return AppendName(*static_cast<const demangle::AbiTagAttr&>(node).Base, name);
    case Node::KSpecialSubstitution:
    case Node::KExpandedSpecialSubstitution:
      push("std");
      return static_cast<const demangle::ExpandedSpecialSubstitution&>(node).match(
          [&](demangle::SpecialSubKind kind) {
            const demangle::ExpandedSpecialSubstitution expanded(kind);
            push(std::string(static_cast<const Node&>(expanded).getBaseName()));
          });
    case Node::KCtorDtorName:
      return static_cast<const demangle::CtorDtorName&>(node).match(
          [&](const Node*, bool is_destructor, int) {
            push((is_destructor ? "~" : "") + name.base);
            name.is_destructor = is_destructor;
            name.is_constructor = !is_destructor;
          });
    case Node::KClosureTypeName:
      return push("(lambda)");
    case Node::KNameType: {
      const std::string_view text = static_cast<const demangle::NameType&>(node).getName();
      if (text == "(anonymous namespace)") return;
      return push(text.starts_with("$_") ? "(lambda)" : std::string(text));
    }
    default:
      return push(Printed(node));
  }
}

ReferenceParameter DescribeReference(const demangle::ReferenceType& reference) {
  ReferenceParameter parameter;
  const Node* type = &reference;
  parameter.is_rvalue = true;
  // `T&&` collapses to an lvalue reference when T is one.
  while (type->getKind() == Node::KReferenceType) {
    static_cast<const demangle::ReferenceType*>(type)->match(
        [&](const Node* pointee, demangle::ReferenceKind kind) {
          type = pointee;
          parameter.is_rvalue &= kind == demangle::ReferenceKind::RValue;
        });
  }
  while (type->getKind() == Node::KQualType) {
    const auto* qualified = static_cast<const demangle::QualType*>(type);
    parameter.is_const |= (qualified->getQuals() & demangle::QualConst) != 0;
    type = qualified->getChild();
  }
  switch (type->getKind()) {
    case Node::KNestedName:
    case Node::KNameWithTemplateArgs:
    case Node::KSpecialSubstitution:
    case Node::KNameType: {
      FunctionName name;
      AppendName(*type, name);
      parameter.type = name.Qualified();
      break;
    }
    default:
      break;
  }
  return parameter;
}

}  // namespace

FunctionName ParseFunctionName(llvm::StringRef symbol) {
  symbol.consume_front("\01");
  if (!symbol.starts_with("_Z")) return {.base = symbol.str()};
  const llvm::StringRef mangled = symbol.split('.').first;
  demangle::ManglingParser<NodeAllocator> parser(mangled.begin(), mangled.end());
  const Node* root = parser.parse();
  if (root == nullptr) return {.base = symbol.str()};
  FunctionName name;
  AppendName(*root, name);
  if (root->getKind() != Node::KFunctionEncoding) return name;
  const auto& encoding = *static_cast<const demangle::FunctionEncoding*>(root);
  name.is_template = encoding.getName()->getKind() == Node::KNameWithTemplateArgs;
  name.is_const = (encoding.getCVQuals() & demangle::QualConst) != 0;
  for (const Node* parameter : encoding.getParams()) {
    if (parameter->getKind() == Node::KParameterPackExpansion) break;
    if (parameter->getKind() != Node::KReferenceType) continue;
    name.references.push_back(
        DescribeReference(*static_cast<const demangle::ReferenceType*>(parameter)));
  }
  return name;
}

}  // namespace racehive
