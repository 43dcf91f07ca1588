#include "static-analyzer/frontend/body_writer.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "static-analyzer/frontend/block_graph.h"
#include "static-analyzer/frontend/publication.h"
#include "static-analyzer/frontend/thread_loops.h"
#include "static-analyzer/frontend/tickets.h"

namespace racehive::frontend {
namespace {

using summary::Statement;

constexpr int32_t kWord = sizeof(void*);
// A copy of up to this many bytes keeps each word apart.
constexpr uint64_t kMaxWordwiseCopy = 128;
// Where a va_list points to the arguments.
constexpr int32_t kVaListPointers[] = {8, 16};

bool IsThreadsOwn(const llvm::Value& address) {
  const llvm::Value* base = llvm::getUnderlyingObject(&address);
  const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(base);
  const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(base);
  return llvm::isa<llvm::AllocaInst>(base) || (global != nullptr && global->isThreadLocal()) ||
         (intrinsic != nullptr &&
          intrinsic->getIntrinsicID() == llvm::Intrinsic::threadlocal_address);
}

class BodyWriter {
 public:
  BodyWriter(const llvm::Function& function, Markers& markers, const PlaceTable& places,
             SymbolUse use_symbol, summary::Body& body)
      : function_(function),
        markers_(markers),
        places_(places),
        body_(body),
        values_(function, markers, use_symbol, body),
        unpublished_(FindUnpublished(function, markers)),
        thread_loops_(FindThreadLoops(function, markers)) {}

  void Write() {
    body_.set_allocator(OnlyAllocates(function_, markers_));
    body_.set_stands_for_library(Markers::NeedsHooks(function_));
    body_.set_coroutine(function_.isPresplitCoroutine());
    body_.add_places()->set_in_library(true);
    WriteBlockGraph(
        function_, values_,
        [&](const llvm::BasicBlock& block, summary::Block& out) { return WriteEvents(block, out); },
        body_);
    body_.set_returned(values_.Copy(results_));
    if (!integer_results_.empty()) body_.set_returned_integer(values_.Copy(integer_results_));
    values_.Finish();
  }

 private:
  bool WriteEvents(const llvm::BasicBlock& block, summary::Block& out) {
    block_ = &out;
    WriteGroupEvents(summary::JOIN, block, &ThreadLoops::after);
    int events_before = 0;
    for (const llvm::Instruction& instruction : block) {
      if (instruction.isTerminator())
        WriteGroupEvents(summary::BEGIN_GROUP, block, &ThreadLoops::before);
      events_before = out.events_size();
      current_ = &instruction;
      WriteInstruction(instruction);
    }
    return out.events_size() != events_before;
  }

  void WriteGroupEvents(summary::Op op, const llvm::BasicBlock& block,
                        const llvm::BasicBlock* ThreadLoops::* where) {
    for (const ThreadLoops& loops : thread_loops_) {
      if (loops.*where != &block) continue;
      Statement& event = Event(op);
      event.set_value(values_.NumberOf(*loops.spawn));
      event.set_flags(summary::GROUP);
    }
  }

  Statement& Event(summary::Op op) {
    Statement& event = *block_->add_events();
    event.set_op(op);
    if (unpublished_.contains(current_)) event.set_flags(summary::UNPUBLISHED);
    return event;
  }

  Statement& PlacedEvent(summary::Op op) {
    const PlaceTable::Found found = places_.Find(*current_);
    const uint32_t file = values_.StringIndex(found.file);
    const uint32_t function = values_.StringIndex(found.function);
    const auto [position, is_new] = place_positions_.try_emplace(
        {file, function, found.line, found.column}, body_.places_size());
    if (is_new) {
      summary::SourcePlace& place = *body_.add_places();
      place.set_file(file);
      place.set_function(function);
      place.set_line(found.line);
      place.set_column(found.column);
      place.set_in_library(found.in_library);
    }
    Statement& event = Event(op);
    event.set_place(position->second);
    return event;
  }

  // A store of no pointer still counts, since it changes what a lock's address is read from.
  void Store(ValueTable::Address address, uint64_t size, uint32_t value) {
    if (address.base == 0) return;
    Statement& store = Event(summary::STORE);
    store.set_base(address.base);
    store.set_offset(address.offset);
    store.set_size(SizeOrZero(size));
    store.set_value(value);
  }

  void WriteStore(const llvm::Value& pointer, const llvm::Value& value) {
    const uint64_t size =
        function_.getDataLayout().getTypeStoreSize(value.getType()).getKnownMinValue();
    uint32_t stored = values_.VariableOf(value);
    // A loop that copies bytes may be copying pointers.
    const auto* load = llvm::dyn_cast<llvm::LoadInst>(&value);
    if (load != nullptr && size == 1 && block_->in_cycle()) {
      stored = values_.Load(values_.AddressOf(*load->getPointerOperand()), 1);
    }
    if (stored != 0 || value.getType()->isPointerTy())
      Store(values_.AddressOf(pointer), size, stored);
  }

  void WriteCopy(const llvm::Value& destination, const llvm::Value& source, uint64_t size) {
    const ValueTable::Address to = values_.AddressOf(destination);
    const ValueTable::Address from = values_.AddressOf(source);
    if (to.base == 0 || from.base == 0 || (size != 0 && size < kWord)) return;
    const int events_before = block_->events_size();
    if (size == 0 || size > kMaxWordwiseCopy) {
      Store(to, size, values_.Load(from, size));
    } else {
      for (int32_t done = 0; static_cast<uint64_t>(done) < size; done += kWord) {
        const uint64_t part = std::min<uint64_t>(kWord, size - done);
        Store({to.base, to.offset + done}, part,
              values_.Load({from.base, from.offset + done}, part));
      }
    }
    // It may be the source that is unpublished.
    for (int i = events_before; i < block_->events_size(); ++i)
      block_->mutable_events(i)->clear_flags();
  }

  void NoteResult(const llvm::Value& result) {
    if (!ValueTable::IsView(*result.getType()))
      return results_.push_back(values_.VariableOf(result));
    results_.push_back(values_.PartOf(result, false));
    integer_results_.push_back(values_.PartOf(result, true));
  }

  void WriteInstruction(const llvm::Instruction& instruction) {
    if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      WriteStore(*store->getPointerOperand(), *store->getValueOperand());
    } else if (const auto* update = llvm::dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      WriteStore(*update->getPointerOperand(), *update->getValOperand());
    } else if (const auto* exchange = llvm::dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      WriteStore(*exchange->getPointerOperand(), *exchange->getNewValOperand());
    } else if (const auto* exit = llvm::dyn_cast<llvm::ReturnInst>(&instruction)) {
      if (exit->getReturnValue()) NoteResult(*exit->getReturnValue());
    } else if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
      WriteIntrinsic(*intrinsic);
    } else if (const Marker* marker = markers_.Find(instruction)) {
      WriteMarker(*marker, llvm::cast<llvm::CallBase>(instruction));
    } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction)) {
      WriteCall(*call);
    }
  }

  void WriteIntrinsic(const llvm::IntrinsicInst& call) {
    if (const auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      const auto* length = llvm::dyn_cast<llvm::ConstantInt>(copy->getLength());
      WriteCopy(*copy->getRawDest(), *copy->getRawSource(), length ? length->getZExtValue() : 0);
    } else if (const auto* list_copy = llvm::dyn_cast<llvm::VACopyInst>(&call)) {
      WriteCopy(*list_copy->getDest(), *list_copy->getSrc(), 3 * kWord);
    } else if (const auto* start = llvm::dyn_cast<llvm::VAStartInst>(&call)) {
      WriteVaStart(*start);
    } else if (call.getCalledFunction()->getName().starts_with("llvm.coro.")) {
      WriteCall(call);
    }
  }

  static bool IsRead(const llvm::Value& list) {
    return llvm::any_of(list.users(), [](const llvm::User* user) {
      if (llvm::isa<llvm::GetElementPtrInst>(user)) return IsRead(*user);
      return !llvm::isa<llvm::VAStartInst, llvm::VAEndInst>(user);
    });
  }

  // The arguments lie in a block of their own. A list that only goes to vprintf keeps none of them.
  void WriteVaStart(const llvm::VAStartInst& start) {
    if (!IsRead(*start.getArgList()->stripInBoundsOffsets())) return;
    if (body_.variadic() == 0) body_.set_variadic(values_.NewVariable());
    const uint32_t area =
        values_.Index(values_.Define(summary::STACK, values_.NewVariable()).result(), 0);
    Store({area}, kWord, body_.variadic());
    const ValueTable::Address list = values_.AddressOf(*start.getArgList());
    for (const int32_t offset : kVaListPointers)
      Store({list.base, list.offset + offset}, kWord, area);
  }

  // Finds `this` and the slot, if the callee is read from the table that an argument points to.
  void NoteVirtualCall(const llvm::CallBase& call, Statement& event) {
    const auto* entry = llvm::dyn_cast<llvm::LoadInst>(call.getCalledOperand());
    if (entry == nullptr) return;
    llvm::APInt slot(64, 0);
    const auto* table = llvm::dyn_cast<llvm::LoadInst>(
        entry->getPointerOperand()->stripAndAccumulateConstantOffsets(call.getDataLayout(), slot,
                                                                      true));
    const unsigned receiver = call.hasStructRetAttr() ? 1 : 0;
    if (table == nullptr || !table->getName().starts_with("vtable") ||
        receiver >= call.arg_size() || table->getPointerOperand() != call.getArgOperand(receiver)) {
      return;
    }
    event.set_value(receiver + 1);
    event.set_offset(static_cast<int32_t>(slot.getSExtValue()));
  }

  // As `Statement.numbers` has it.
  uint32_t SourceOf(const llvm::Value& number) {
    // A coroutine takes its numbers from thread to thread.
    if (!number.getType()->isIntegerTy() || body_.coroutine()) return 0;
    const llvm::Value& source = WithoutConversions(number);
    if (const auto* parameter = llvm::dyn_cast<llvm::Argument>(&source))
      return parameter->getArgNo() + 1;
    if (!IsTicket(source, markers_)) return 0;
    const auto [known, is_new] =
        tickets_.try_emplace(&source, body_.parameters() + 1 + body_.tickets_size());
    if (is_new) {
      const ValueTable::Address counter =
          values_.AddressOf(*llvm::cast<llvm::User>(source).getOperand(0));
      Statement& ticket = *body_.add_tickets();
      ticket.set_op(summary::LOAD);
      ticket.set_base(counter.base);
      ticket.set_offset(counter.offset);
      ticket.set_size(function_.getDataLayout().getTypeStoreSize(source.getType()));
    }
    return known->second;
  }

  void NoteNumbers(const llvm::CallBase& call, Statement& event) {
    for (const llvm::Value* argument : call.args()) event.add_numbers(SourceOf(*argument));
    if (llvm::none_of(event.numbers(), std::identity())) event.clear_numbers();
  }

  void NoteElement(const llvm::Value& address, Statement& access) {
    const auto element = EnclosingElement(address, access.size(), function_.getDataLayout());
    const uint32_t source = element ? SourceOf(*element->index) : 0;
    if (source == 0 || SizeOrZero(element->size) == 0) return;
    access.add_numbers(source);
    access.set_value(values_.VariableOf(*element->array));
    access.set_stride(element->size);
  }

  // A large record among variable arguments lies in their block itself, and not behind a pointer.
  uint32_t Passed(const llvm::CallBase& call, const llvm::Use& argument) {
    const unsigned position = call.getArgOperandNo(&argument);
    const llvm::FunctionType& type = *call.getFunctionType();
    const uint32_t variable = values_.VariableOf(*argument);
    if (position < type.getNumParams() || !call.isByValArgument(position)) return variable;
    // In old C, a call with no prototype looks the same.
    return values_.Copy({variable, values_.Load({variable}, 0)});
  }

  void WriteCall(const llvm::CallBase& call) {
    if (call.getCalledOperand() == &markers_.thrower()) return;
    const bool has_result = !call.use_empty() && ValueTable::MayHoldPointer(*call.getType());
    if (call.isInlineAsm()) {
      for (const llvm::Value* argument : call.args()) {
        if (const uint32_t value = values_.VariableOf(*argument))
          Event(summary::ESCAPE).set_value(value);
      }
      if (has_result) values_.Define(summary::UNKNOWN, values_.NumberOf(call));
      return;
    }
    // A coroutine may continue on another thread, with other locks.
    if (call.getIntrinsicID() == llvm::Intrinsic::coro_suspend) Event(summary::REENTER);
    const bool is_intrinsic = llvm::isa<llvm::IntrinsicInst>(call);
    const uint32_t callee =
        is_intrinsic ? values_.Unknown() : values_.VariableOf(*call.getCalledOperand());
    if (callee == 0) return;
    Statement& event = PlacedEvent(summary::CALL);
    event.set_base(callee);
    event.set_id(Markers::OperationOf(call));
    event.set_flags(Markers::IsModelled(call) ? summary::MODELLED : 0);
    if (!is_intrinsic && ValueTable::IsView(*call.getType())) {
      event.set_result(values_.PartOf(call, false));
      event.set_integer_result(values_.PartOf(call, true));
    } else if (!call.use_empty()) {
      event.set_result(values_.NumberOf(call));
    }
    if (!has_result) event.set_flags(event.flags() | summary::NO_POINTER_RESULT);
    for (const llvm::Use& argument : call.args()) event.add_arguments(Passed(call, argument));
    NoteVirtualCall(call, event);
    NoteNumbers(call, event);
  }

  void WriteMarker(const Marker& marker, const llvm::CallBase& call) {
    if (marker.op < summary::HEAP) return;
    const auto operand = [&](unsigned position) -> const llvm::Value& {
      return *Markers::OperandOf(call, position);
    };
    const bool has_place = llvm::is_contained(
        {summary::ACCESS, summary::HEAP, summary::SPAWN, summary::ESCAPE, summary::AT_EXIT},
        marker.op);
    Statement& event = has_place ? PlacedEvent(marker.op) : Event(marker.op);
    event.set_id(marker.id);
    event.set_size(SizeOrZero(marker.size));
    event.set_kind(marker.kind);
    event.set_condition(marker.condition);
    event.set_flags(event.flags() | marker.flags);
    event.set_label(values_.StringIndex(marker.label));
    event.set_call(values_.StringIndex(marker.call));
    if (!call.getType()->isVoidTy()) event.set_result(values_.NumberOf(call));
    switch (marker.op) {
      case summary::ACCESS: {
        const ValueTable::Address address = values_.AddressOf(operand(0));
        event.set_base(address.base);
        event.set_offset(address.offset);
        if (IsThreadsOwn(operand(0))) event.set_flags(event.flags() | summary::THREAD_OWN);
        // A site's marker comes just before it.
        const llvm::Instruction& site = *call.getNextNode();
        if (marker.call.empty() && marker.kind != READ && Increments(site, markers_) &&
            site.getOperand(llvm::isa<llvm::StoreInst>(site) ? 1 : 0) == &operand(0))
          event.set_flags(event.flags() | summary::INCREMENTS);
        NoteElement(operand(0), event);
        return;
      }
      case summary::LOCK:
        if (marker.condition != summary::ALWAYS) event.set_value(values_.NumberOf(operand(1)));
        [[fallthrough]];
      case summary::UNLOCK:
      case summary::SYNC:
        return event.set_base(values_.VariableOf(operand(0)));
      case summary::SPAWN:
        if (llvm::any_of(thread_loops_,
                         [&](const ThreadLoops& loops) { return loops.spawn == &call; }))
          event.set_flags(summary::GROUP);
        for (unsigned i = 1; Markers::OperandOf(call, i) != nullptr; ++i) {
          event.add_arguments(values_.VariableOf(operand(i)));
        }
        [[fallthrough]];
      case summary::ESCAPE:
      case summary::JOIN:
        return event.set_value(values_.VariableOf(operand(0)));
      case summary::AT_EXIT:
      case summary::AT_THREAD_EXIT:
        event.set_base(values_.VariableOf(operand(0)));
        return event.set_value(values_.VariableOf(operand(1)));
      default:
        return;
    }
  }

  const llvm::Function& function_;
  Markers& markers_;
  const PlaceTable& places_;
  summary::Body& body_;
  ValueTable values_;
  const llvm::DenseSet<const llvm::Instruction*> unpublished_;
  const std::vector<ThreadLoops> thread_loops_;
  llvm::DenseMap<std::tuple<uint32_t, uint32_t, unsigned, unsigned>, uint32_t> place_positions_;
  llvm::DenseMap<const llvm::Value*, uint32_t> tickets_;
  llvm::SmallVector<uint32_t> results_;
  llvm::SmallVector<uint32_t> integer_results_;
  summary::Block* block_ = nullptr;
  const llvm::Instruction* current_ = nullptr;
};

}  // namespace

void WriteBody(const llvm::Function& function, Markers& markers, const PlaceTable& places,
               SymbolUse use_symbol, summary::Body& body) {
  BodyWriter(function, markers, places, use_symbol, body).Write();
}

}  // namespace racehive::frontend
