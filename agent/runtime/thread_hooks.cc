// Carries history, and the stack of the call, from a thread to the one that it starts.
#include <pthread.h>

#include <iterator>

#include "agent/runtime/forgetting.h"
#include "agent/runtime/loaded_objects.h"
#include "agent/runtime/ordering.h"
#include "agent/runtime/stacks.h"
#include "agent/runtime/visit.h"

namespace racehive::runtime {
namespace {

// The key of a birth that its thread is handed directly.
constexpr uintptr_t kHandedOver = 1;

uint64_t StackSize(const void* attributes) {
  size_t size = 0;
  pthread_attr_t defaults;
  pthread_attr_init(&defaults);
  pthread_attr_getstacksize(
      attributes != nullptr ? static_cast<const pthread_attr_t*>(attributes) : &defaults, &size);
  pthread_attr_destroy(&defaults);
  return size;
}

Birth* FindBirth(uintptr_t key) {
  for (Birth& birth : TheLife().threads.births) {
    if (birth.key.load(std::memory_order_acquire) == key) return &birth;
  }
  return nullptr;
}

Birth* ClaimBirth(uintptr_t key) {
  // A start that failed has left its birth behind.
  if (Birth* old = key == kHandedOver ? nullptr : FindBirth(key)) return old;
  for (Birth& birth : TheLife().threads.births) {
    uintptr_t unused = 0;
    if (birth.key.load() == 0 && birth.key.compare_exchange_strong(unused, key)) return &birth;
  }
  return nullptr;
}

Birth* PrepareBirth(uintptr_t key, const void* attributes, const Caller& caller) {
  if (__racehive_module.process == nullptr) return nullptr;
  if (!TheProcess().spent()) {
    const Visit visit(Visit::kRare);
    if (Birth* birth = visit ? ClaimBirth(key) : nullptr) {
      // The new thread may start in unknown code.
      ReleaseToUnknown(visit.thread());
      visit.thread().hook_window = CurrentWindow();
      birth->history = visit.thread().history;
      birth->origin = SaveStack(caller);
      birth->stack_size = StackSize(attributes);
      BeginOwnRound();
      return birth;
    }
  }
  LoseEvent();
  return nullptr;
}

void Begin(Birth& birth) {
  if (const Visit visit(Visit::kRare); visit) {
    Thread& thread = visit.thread();
    thread.history = birth.history;
    thread.hook_window = CurrentWindow();
    Threads& threads = TheLife().threads;
    threads.origins[thread.number % std::size(threads.origins)].set(uint64_t{thread.number} << 32 |
                                                                    birth.origin);
    // The control block is at the top of the stack, with thread-local storage just below it.
    Forget(thread.pointer - birth.stack_size, birth.stack_size + control::kPageSize);
    BeginOwnRound();
  }
  birth.key.store(0, std::memory_order_release);
}

// The tail call leaves no frame of ours under the thread.
template <typename Result>
Result StartThread(void* handed_over) {
  Birth& birth = *static_cast<Birth*>(handed_over);
  auto* start = reinterpret_cast<Result (*)(void*)>(birth.start);
  void* argument = birth.argument;
  Begin(birth);
  [[clang::musttail]] return start(argument);
}

template <typename Result, typename Create>
int CreateThread(void* start, void* argument, const void* attributes, const Caller& caller,
                 Create create) {
  Birth* birth = PrepareBirth(kHandedOver, attributes, caller);
  if (birth == nullptr) return create(start, argument);
  birth->start = start;
  birth->argument = argument;
  const int error = create(reinterpret_cast<void*>(&StartThread<Result>), birth);
  if (error != 0) birth->key.store(0, std::memory_order_release);
  return error;
}

}  // namespace
}  // namespace racehive::runtime

namespace runtime = racehive::runtime;

int __racehive_posix_create(void* thread, const void* attributes, void* start, void* argument,
                            int (*create)(void*, const void*, void*, void*)) {
  return runtime::CreateThread<void*>(
      start, argument, attributes, runtime::CallerOf(__builtin_frame_address(0)),
      [&](void* function, void* value) { return create(thread, attributes, function, value); });
}

int __racehive_c11_create(void* thread, void* start, void* argument,
                          int (*create)(void*, void*, void*)) {
  return runtime::CreateThread<int>(
      start, argument, nullptr, runtime::CallerOf(__builtin_frame_address(0)),
      [&](void* function, void* value) { return create(thread, function, value); });
}

void __racehive_thread(racehive::abi::ThreadEvent event, const void* object) {
  using enum racehive::abi::ThreadEvent;
  if (runtime::__racehive_module.process == nullptr) return;
  const auto key = reinterpret_cast<uintptr_t>(object);
  if (event == kSpawn) {
    runtime::PrepareBirth(key, nullptr, runtime::CallerOf(__builtin_frame_address(0)));
  } else if (event == kCancel) {
    // A wait that is cancelled takes its lock again and runs handlers, all past the hooks.
    runtime::TheProcess().blind.set(true);
  } else if (event == kLoad) {
    runtime::TheProcess().loading.fetch_add(1);
  } else if (event == kLoaded) {
    if (object != nullptr && runtime::HasUnseenCaller(object))
      runtime::TheProcess().blind.set(true);
    runtime::TheProcess().loading.fetch_sub(1);
  } else if (event == kLookUp) {
    // The program may hand the result to a library, which the analysis could not foresee.
    if (object != nullptr && runtime::IsTrusting(static_cast<const char*>(object)))
      runtime::TheProcess().blind.set(true);
  } else if (runtime::Birth* birth = runtime::FindBirth(key)) {
    runtime::Begin(*birth);
  }
}
