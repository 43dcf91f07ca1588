#include "static-analyzer/analysis/points_to.h"

#include <algorithm>
#include <deque>

#include "absl/algorithm/container.h"
#include "absl/container/btree_set.h"

namespace racehive::analysis {
namespace {

using summary::Statement;

constexpr uint32_t kWord = sizeof(void*);
// A pointer with this many cells in one object may point anywhere in it.
constexpr size_t kMaxCellsInObject = 12;

// What follows from each cell that a node gains.
struct Use {
  enum Kind : uint8_t {
    kCopy,
    kShift,
    kToSentinel,
    kToElement,
    kIndex,
    kBucket,
    kLoad,
    kStore,
    kEscape,
    kCall,      // The cell is a callee of the call numbered `target`.
    kReceiver,  // The cell is `this` of a virtual call to the slot `offset`, as parameter `size`.
    kMethod,    // The cell is a function whose parameter `size` gets the cell `target`.
  };

  Kind kind;
  uint32_t target = 0;
  int32_t offset = 0;
  uint32_t size = 0;
  uint32_t stride = 0;
  uint32_t next = 0;
};

class Solver {
 public:
  Solver(const Program& program, PointsTo& result)
      : program_(program), result_(result), memory_(result.memory), states_(program.node_count()) {
    uses_.emplace_back();
  }

  void Solve() {
    for (SymbolId id = 0; id < program_.symbols().size(); ++id) Initialise(id);
    for (const uint64_t id : program_.constructors()) Reach(program_.Find(id));
    for (const uint64_t id : program_.destructors()) Reach(program_.Find(id));
    const Symbol& main = program_.symbols()[program_.main()];
    Reach(program_.main());
    for (uint32_t i = 1; i < main.parameters; ++i) Add(main.Parameter(i), CellOfSymbol(kArguments));
    Propagate();
    AddCallsByName();
    result_.unknown_functions.assign(unknown_functions_.begin(), unknown_functions_.end());
  }

 private:
  struct NodeState {
    uint32_t first_use = 0;
    // How many of its cells its uses have seen.
    uint16_t done = 0;
    bool queued : 1 = false;
    bool has_unknown : 1 = false;
    bool has_data : 1 = false;
    bool saturated : 1 = false;
    bool escapes : 1 = false;
  };

  CellId CellOfSymbol(SymbolId symbol) { return memory_.Intern(memory_.ObjectOfSymbol(symbol)); }

  void Initialise(SymbolId id) {
    const summary::Symbol& symbol = program_.symbols()[id].facts;
    const ObjectId object = memory_.ObjectOfSymbol(id);
    if (!symbol.defined() && !symbol.is_function()) Escape(object);
    for (const summary::InitialPointer& pointer : symbol.pointers()) {
      const ObjectId target = memory_.ObjectOfSymbol(program_.Find(pointer.target()));
      Add(Slot(object, Offsets::Exactly(static_cast<int32_t>(pointer.offset())), kWord, true),
          memory_.Intern(target, Offsets::Exactly(static_cast<int32_t>(pointer.target_offset()))));
    }
  }

  // Code outside the analysis can call what the program exports. With a `main`, that is assumed
  // only of functions that the program does not call itself, and only if there is code that could.
  // The link checks the rest.
  void AddCallsByName() {
    const bool is_library = program_.main() == kPlainConstant || !program_.failed_units().empty();
    const auto expose = [&](SymbolId id) {
      if (id != program_.main()) Escape(memory_.ObjectOfSymbol(id));
    };
    for (const uint64_t function : program_.called_by_name()) expose(program_.Find(function));
    for (const Program::Unit& unit : program_.units()) {
      const auto is_reached = [&](SymbolId id) { return bool{result_.reachable[id]}; };
      if (absl::c_none_of(unit.exported_functions, is_reached)) {
        absl::c_for_each(unit.exported_functions, expose);
      }
    }
    Propagate();
    result_.has_foreign_code =
        !program_.called_by_name().empty() || absl::c_any_of(unknown_functions_, [&](SymbolId id) {
          return !program_.symbols()[id].facts.in_system_library();
        });
    for (SymbolId id = 0; id < program_.symbols().size(); ++id) {
      const summary::Symbol& symbol = program_.symbols()[id].facts;
      // A plugin may export nothing but a table of its functions.
      const bool is_unread_table =
          !symbol.pointers().empty() && memory_.object(memory_.ObjectOfSymbol(id)).loads.empty();
      const bool only_others_use =
          result_.has_foreign_code && (symbol.is_function() ? !symbol.used() : is_unread_table);
      if (symbol.exported() && (is_library || only_others_use)) expose(id);
    }
    Propagate();
  }

  Node NewNode() {
    states_.emplace_back();
    result_.cells.emplace_back();
    return states_.size() - 1;
  }

  void Add(Node node, CellId cell) {
    if (node == 0) return;
    NodeState& state = states_[node];
    auto& cells = result_.cells[node];
    const ObjectId object = memory_.cell(cell).object;
    if (state.has_unknown && memory_.object(object).escaped) return;
    if (state.saturated) return Escape(object);
    // Counting is vectorised, and searching is not.
    if (absl::c_count(cells, cell) != 0) return;
    if (cells.size() >= kMaxCellsInObject && HasManyCells(object, cell) &&
        CellsIn(cells, object) >= kMaxCellsInObject) {
      cell = memory_.Intern(object, Offsets::Anywhere());
      if (absl::c_linear_search(cells, cell)) return;
    }
    state.has_data |= !memory_.object(object).constant;
    if (cells.size() >= (state.has_data ? kMaxCells : kMaxConstantCells) && cell != kUnknownCell) {
      ++result_.saturated;
      state.saturated = true;
      Escape(object);
      for (const CellId held : cells) Escape(memory_.cell(held).object);
      if (state.has_unknown) return;
      cell = kUnknownCell;
    }
    state.has_unknown |= cell == kUnknownCell;
    cells.push_back(cell);
    if (!state.queued) changed_.push_back(node);
    state.queued = true;
  }

  // Most objects have few cells in the whole program, which saves searching a node for them.
  bool HasManyCells(ObjectId object, CellId newest) {
    cell_counts_.resize(memory_.object_count());
    while (counted_cells_ <= newest) ++cell_counts_[memory_.cell(counted_cells_++).object];
    return cell_counts_[object] >= kMaxCellsInObject;
  }

  size_t CellsIn(absl::Span<const CellId> cells, ObjectId object) const {
    return absl::c_count_if(cells,
                            [&](CellId cell) { return memory_.cell(cell).object == object; });
  }

  // The use meets the node's earlier cells later, which keeps the stack shallow.
  void Watch(Node node, Use use) {
    if (node == 0) return;
    use.next = states_[node].first_use;
    states_[node].first_use = uses_.size();
    if (states_[node].done != 0)
      late_uses_.push_back({node, states_[node].first_use, states_[node].done});
    uses_.push_back(use);
  }

  void Flow(Node from, Node to) {
    if (to != 0 && from != to) Watch(from, {.kind = Use::kCopy, .target = to});
  }

  void EscapeAll(Node node) {
    if (node == 0 || states_[node].escapes) return;
    states_[node].escapes = true;
    Watch(node, {.kind = Use::kEscape});
  }

  void Escape(ObjectId object) {
    if (!std::exchange(memory_.object(object).escaped, true)) escaping_.push_back(object);
  }

  void FollowEscape(ObjectId id) {
    const Object& object = memory_.object(id);
    for (const Object::Slot& slot : object.stores) EscapeAll(slot.node);
    if (HoldsAnything(object)) {
      for (const Object::Slot& slot : object.loads) Add(slot.node, kUnknownCell);
    }
    if (object.kind != Object::kFunction) return;
    const Symbol& function = program_.symbols()[object.symbol];
    if (function.bodies.empty()) return NoteUnknownFunction(object.symbol);
    Reach(object.symbol);
    for (uint32_t i = 0; i <= function.parameters; ++i) Add(function.Parameter(i), kUnknownCell);
    EscapeAll(function.result);
    EscapeAll(function.IntegerResult());
  }

  bool HoldsAnything(const Object& object) const {
    if (object.kind == Object::kFunction || object.kind == Object::kThread) return false;
    return object.escaped &&
           (!object.constant || !program_.symbols()[object.symbol].facts.defined());
  }

  // The node that takes what is stored at some bytes, or the one that gives what is loaded there.
  Node Slot(ObjectId id, Offsets offsets, uint32_t size, bool is_store) {
    const auto [entry, is_new] = slots_.try_emplace({id, offsets, size, is_store});
    if (!is_new) return entry->second;
    const Node node = entry->second = NewNode();
    Object& object = memory_.object(id);
    for (const Object::Slot& other : is_store ? object.loads : object.stores) {
      if (!MayOverlap(offsets, size, other.offsets, other.size)) continue;
      Flow(is_store ? node : other.node, is_store ? other.node : node);
    }
    (is_store ? object.stores : object.loads).push_back({offsets, size, node});
    return node;
  }

  static Offsets EnterArray(const Object& object, const Offsets& start, const Use& shift) {
    if (shift.stride == 0) return start;
    // An array of records that fills its object needs no bounds, so the arrays in those keep
    // theirs.
    const bool fills = start == Offsets::Exactly(0) && shift.size != 0 && shift.size == object.size;
    return fills && shift.stride > kWord ? start.Indexed(shift.stride)
                                         : start.Elements(shift.stride, shift.size);
  }

  void Apply(const Use& use, CellId id) {
    const Cell cell = memory_.cell(id);
    const Object& object = memory_.object(cell.object);
    switch (use.kind) {
      case Use::kCopy:
        return Add(use.target, id);
      case Use::kBucket:
        if (object.kind != Object::kHeap || cell.offsets.first != 0) return Add(use.target, id);
        [[fallthrough]];
      case Use::kIndex:
        return Add(use.target, memory_.Intern(cell.object, cell.offsets.Indexed(use.stride)));
      case Use::kEscape:
        return Escape(cell.object);
      case Use::kCall:
        return Bind(calls_[use.target], cell.object);
      case Use::kReceiver:
        return Dispatch(use, id);
      case Use::kMethod:
        if (object.kind == Object::kFunction &&
            use.size < program_.symbols()[object.symbol].parameters) {
          Add(program_.symbols()[object.symbol].Parameter(use.size), use.target);
        }
        return;
      default:
        break;
    }
    const std::optional<Offsets> offsets = memory_.Shifted(id, use.offset);
    if (!offsets) return;
    if (use.kind == Use::kToSentinel) {
      Add(use.target, memory_.Intern(cell.object, *offsets, true));
    } else if (use.kind == Use::kToElement) {
      if (!cell.sentinel || use.offset != 0) Add(use.target, memory_.Intern(cell.object, *offsets));
    } else if (use.kind == Use::kShift) {
      Add(use.target, memory_.Intern(cell.object, EnterArray(object, *offsets, use)));
    } else if (use.kind == Use::kLoad) {
      if (HoldsAnything(object)) return Add(use.target, kUnknownCell);
      Flow(Slot(cell.object, *offsets, use.size, false), use.target);
    } else if (!object.constant) {
      if (object.escaped) return EscapeAll(use.target);
      Flow(use.target, Slot(cell.object, *offsets, use.size, true));
    }
  }

  // Gives a receiver only to the overriders in its own table.
  void Dispatch(const Use& call, CellId receiver) {
    if (!dispatched_.insert({receiver, call.offset, call.size}).second) return;
    const Node table = NewNode();
    const Node method = NewNode();
    Apply({.kind = Use::kLoad, .target = table, .size = kWord}, receiver);
    Watch(table, {.kind = Use::kLoad, .target = method, .offset = call.offset, .size = kWord});
    Watch(method, {.kind = Use::kMethod, .target = receiver, .size = call.size});
  }

  void NoteUnknownFunction(SymbolId function) { unknown_functions_.insert(function); }

  // The values that a call, or the start of a thread or of an exit handler, passes.
  static absl::InlinedVector<uint32_t, 8> ArgumentsOf(const Statement& call) {
    if (call.op() != summary::CALL) return {call.value()};
    return {call.arguments().begin(), call.arguments().end()};
  }

  void Bind(Position position, ObjectId callee) {
    const Statement& call = *position.statement;
    const Body& caller = *position.body;
    const Object::Kind kind = memory_.object(callee).kind;
    if (kind != Object::kFunction && kind != Object::kUnknown) return;
    const SymbolId id = memory_.object(callee).symbol;
    const Symbol& function = program_.symbols()[id];
    const auto arguments = ArgumentsOf(call);
    const bool is_call = call.op() == summary::CALL;
    const Node result =
        is_call && !Has(call, summary::NO_POINTER_RESULT) ? caller.NodeOf(call.result()) : 0;
    const Node integer = caller.NodeOf(call.integer_result());
    if (function.bodies.empty()) {
      Add(result, kUnknownCell);
      Add(integer, kUnknownCell);
      if (Has(call, summary::MODELLED)) return;
      if (kind == Object::kFunction) NoteUnknownFunction(id);
      result_.callees[&call].unknown = true;
      for (const uint32_t argument : arguments) EscapeAll(caller.NodeOf(argument));
      return;
    }
    // A pointer that only imprecision brings here often has too many parameters.
    if (call.id() != 0 && arguments.size() < function.parameters) return;
    Callees& callees = result_.callees[&call];
    if (absl::c_linear_search(callees.functions, id)) return;
    callees.functions.push_back(id);
    Reach(id);
    for (uint32_t i = 0; i < arguments.size(); ++i) {
      if (is_call && i + 1 == call.value()) continue;
      if (i >= function.parameters && !function.reads_variadic) break;
      Flow(caller.NodeOf(arguments[i]), function.Parameter(std::min(i, function.parameters)));
    }
    const auto allocates = [&](BodyId body) { return program_.bodies()[body].code->allocator(); };
    if (result != 0 && absl::c_all_of(function.bodies, allocates)) {
      Add(result, memory_.Intern(memory_.Add(Object::kHeap, position, 0)));
    } else if (call.op() == summary::SPAWN) {
      // Whoever joins the thread gets its result as if from unknown code.
      EscapeAll(function.result);
    } else {
      Flow(function.result, result);
      if (function.returns_view) Flow(function.IntegerResult(), integer != 0 ? integer : result);
      if (!function.returns_view) Flow(function.result, integer);
    }
  }

  void Reach(SymbolId id) {
    if (result_.reachable[id] || program_.symbols()[id].bodies.empty()) return;
    result_.reachable[id] = true;
    reached_.push_back(id);
  }

  void AddBody(const Body& body) {
    const summary::Body& code = *body.code;
    const Symbol& function = program_.symbols()[body.symbol];
    Flow(body.NodeOf(code.returned()), function.result);
    Flow(body.NodeOf(code.returned_integer()), function.IntegerResult());
    Flow(function.Variadic(), body.NodeOf(code.variadic()));
    for (const Statement& definition : code.definitions()) AddStatement({&body, &definition});
    for (const summary::Block& block : code.blocks()) {
      for (const Statement& event : block.events()) AddStatement({&body, &event});
    }
    if (!code.coroutine()) return;
    // Any thread may resume it, and then has whatever it holds.
    Escape(memory_.ObjectOfSymbol(body.symbol));
    for (uint32_t i = 0; i < function.parameters; ++i) EscapeAll(function.Parameter(i));
  }

  void AddStatement(Position position) {
    const Statement& statement = *position.statement;
    const Body& body = *position.body;
    const Node result = body.NodeOf(statement.result());
    const Node base = body.NodeOf(statement.base());
    const Node value = body.NodeOf(statement.value());
    const auto watch_base = [&](Use::Kind kind, Node target) {
      Watch(base, {kind, target, statement.offset(), statement.size(), statement.stride()});
    };
    const auto create = [&](Object::Kind kind) {
      Add(result, memory_.Intern(memory_.Add(kind, position, statement.size())));
    };
    const auto watch_callee = [&](Node callee) {
      Watch(callee, {.kind = Use::kCall, .target = static_cast<uint32_t>(calls_.size())});
      calls_.push_back(position);
    };
    switch (statement.op()) {
      case summary::ADDRESS:
        return Add(result, CellOfSymbol(program_.Find(statement.id())));
      case summary::UNKNOWN:
        return Add(result, kUnknownCell);
      case summary::STACK:
        return create(Object::kStack);
      case summary::HEAP:
        return create(Object::kHeap);
      case summary::COPY:
        for (const uint32_t source : statement.arguments()) Flow(body.NodeOf(source), result);
        return;
      case summary::SHIFT:
        if (Has(statement, summary::TO_SENTINEL)) return watch_base(Use::kToSentinel, result);
        return watch_base(Has(statement, summary::TO_ELEMENT) ? Use::kToElement : Use::kShift,
                          result);
      case summary::INDEX:
        return watch_base(Has(statement, summary::BUCKET) ? Use::kBucket : Use::kIndex, result);
      case summary::LOAD:
        return watch_base(Use::kLoad, result);
      case summary::STORE:
        if (value != 0) watch_base(Use::kStore, value);
        return;
      case summary::ESCAPE:
        return EscapeAll(value);
      case summary::SPAWN:
        for (const uint32_t entry : statement.arguments()) watch_callee(body.NodeOf(entry));
        return create(Object::kThread);
      case summary::CALL:
        if (statement.value() != 0) {
          Watch(body.NodeOf(statement.arguments(static_cast<int>(statement.value() - 1))),
                {.kind = Use::kReceiver,
                 .offset = statement.offset(),
                 .size = statement.value() - 1});
        }
        [[fallthrough]];
      case summary::AT_EXIT:
      case summary::AT_THREAD_EXIT:
        return watch_callee(base);
      default:
        return;
    }
  }

  void ApplyToCells(uint32_t use, Node node, size_t from, size_t to) {
    const Use copy = uses_[use];
    for (size_t i = from; i < to; ++i) Apply(copy, result_.cells[node][i]);
  }

  template <typename Item>
  static Item Take(std::vector<Item>& items) {
    const Item item = items.back();
    items.pop_back();
    return item;
  }

  void Propagate() {
    for (;;) {
      if (!escaping_.empty()) {
        FollowEscape(Take(escaping_));
      } else if (!late_uses_.empty()) {
        const LateUse late = Take(late_uses_);
        ApplyToCells(late.use, late.node, 0, late.cells);
      } else if (!reached_.empty()) {
        for (const BodyId body : program_.symbols()[Take(reached_)].bodies)
          AddBody(program_.bodies()[body]);
      } else if (!changed_.empty()) {
        const Node node = changed_.front();
        changed_.pop_front();
        const size_t to = result_.cells[node].size();
        const size_t from = std::exchange(states_[node].done, to);
        states_[node].queued = false;
        for (uint32_t use = states_[node].first_use; use != 0; use = uses_[use].next) {
          ApplyToCells(use, node, from, to);
        }
      } else {
        return;
      }
    }
  }

  struct LateUse {
    Node node;
    uint32_t use;
    uint32_t cells;
  };

  const Program& program_;
  PointsTo& result_;
  Memory& memory_;
  std::vector<NodeState> states_;
  std::vector<Use> uses_;
  std::vector<uint32_t> cell_counts_;
  CellId counted_cells_ = 0;
  std::vector<Position> calls_;
  absl::flat_hash_map<std::tuple<ObjectId, Offsets, uint32_t, bool>, Node> slots_;
  absl::flat_hash_set<std::tuple<CellId, int32_t, uint32_t>> dispatched_;
  absl::btree_set<SymbolId> unknown_functions_;
  // The work that is left.
  std::vector<ObjectId> escaping_;
  std::vector<LateUse> late_uses_;
  std::vector<SymbolId> reached_;
  std::deque<Node> changed_;
};

}  // namespace

PointsTo::PointsTo(const Program& program)
    : memory(program), cells(program.node_count()), reachable(program.symbols().size()) {}

absl::Span<const CellId> PointsTo::TargetsOf(Position access) const {
  const Node base = access.body->NodeOf(access.statement->base());
  return base != 0 && cells[base].empty() ? absl::MakeConstSpan(&kUnknownCell, 1) : CellsOf(base);
}

const Callees& PointsTo::CalleesOf(const summary::Statement& statement) const {
  static const Callees kNone;
  const auto found = callees.find(&statement);
  return found == callees.end() ? kNone : found->second;
}

PointsTo SolvePointsTo(const Program& program) {
  PointsTo result(program);
  Solver(program, result).Solve();
  return result;
}

}  // namespace racehive::analysis
