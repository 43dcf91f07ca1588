#include "static-analyzer/analysis/terms.h"

namespace racehive::analysis {
namespace {

// Longer chains of definitions are cut, which keeps recursion from making ever longer terms.
constexpr int kMaxDefinitionDepth = 32;
constexpr int kMaxLoads = 4;

int32_t Sum(int32_t a, int32_t b) { return static_cast<int32_t>(int64_t{a} + b); }

}  // namespace

Terms::Terms(const Program& program, IsStable is_stable)
    : program_(program),
      is_stable_(std::move(is_stable)),
      terms_(1),
      definitions_(program.node_count()),
      addresses_(program.node_count()) {
  for (const Body& body : program.bodies()) {
    for (const summary::Statement& definition : body.code->definitions()) {
      definitions_[body.NodeOf(definition.result())] = &definition;
    }
  }
}

TermId Terms::Intern(Term term) {
  int loads = 0;
  for (const Term* inner = &term; inner->kind == Term::kLoad; inner = &terms_[inner->subject]) {
    if (++loads > kMaxLoads || inner->subject == 0) return 0;
  }
  const auto [entry, is_new] =
      ids_.try_emplace({term.kind, term.subject, term.offset}, terms_.size());
  if (is_new) terms_.push_back(term);
  return entry->second;
}

Address Terms::AddressOf(const Body& body, uint32_t variable) { return Resolve(body, variable, 0); }

Address Terms::Resolve(const Body& body, uint32_t variable, int depth) {
  const Node node = body.NodeOf(variable);
  if (variable == 0 || addresses_[node].term != 0) return addresses_[node];
  if (variable <= body.code->parameters())
    return addresses_[node] = {Intern({Term::kParameter, variable - 1})};
  const summary::Statement* definition = depth < kMaxDefinitionDepth ? definitions_[node] : nullptr;
  const summary::Op op = definition != nullptr ? definition->op() : summary::UNKNOWN;
  Address address;
  if (op == summary::ADDRESS) {
    address.term = Intern({Term::kGlobal, program_.Find(definition->id())});
  } else if (op == summary::SHIFT) {
    address = Resolve(body, definition->base(), depth + 1);
    address.offset = Sum(address.offset, definition->offset());
  } else if (op == summary::LOAD && definition->size() == sizeof(void*) &&
             is_stable_({&body, definition})) {
    const Address source = Resolve(body, definition->base(), depth + 1);
    address.term = Intern({Term::kLoad, source.term, Sum(source.offset, definition->offset())});
  }
  if (address.term == 0) address = {Intern({Term::kVariable, node})};
  return addresses_[node] = address;
}

Address Terms::ToCaller(Address address, absl::Span<const Address> arguments) {
  const Term term = terms_[address.term];
  if (term.kind == Term::kGlobal) return address;
  if (term.kind == Term::kParameter && term.subject < arguments.size() &&
      arguments[term.subject].term != 0) {
    return {arguments[term.subject].term, Sum(arguments[term.subject].offset, address.offset)};
  }
  if (term.kind != Term::kLoad) return {};
  const Address source = ToCaller({term.subject, term.offset}, arguments);
  const TermId loaded = Intern({Term::kLoad, source.term, source.offset});
  return loaded != 0 ? Address{loaded, address.offset} : Address{};
}

Address Terms::ToCallee(Address address, absl::Span<const Address> arguments) {
  const Term term = terms_[address.term];
  if (term.kind == Term::kNone || term.kind == Term::kGlobal) return address;
  for (uint32_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].term != address.term) continue;
    return {Intern({Term::kParameter, i}), Sum(address.offset, -arguments[i].offset)};
  }
  if (term.kind != Term::kLoad) return {};
  const Address source = ToCallee({term.subject, term.offset}, arguments);
  const TermId loaded = Intern({Term::kLoad, source.term, source.offset});
  return loaded != 0 ? Address{loaded, address.offset} : Address{};
}

}  // namespace racehive::analysis
