// The start and the end of threads and of the process.
#include "agent/sim/thread_calls.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include <algorithm>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/interpose.h"
#include "agent/sim/journal.h"
#include "agent/sim/outside.h"
#include "agent/sim/scheduler.h"
#include "agent/sim/signals.h"
#include "agent/sim/streams.h"
#include "agent/sim/watchdog.h"

namespace racehive::sim {
namespace {

constexpr int kC11Error = 2;

struct Ended {
  pthread_t handle;
  uint32_t number;
};

// So that a trace can say which thread was joined.
Ended ended[256];
pthread_key_t end_key;
int (*program_main)(int, char**, char**);

[[gnu::tls_model("initial-exec")]] constinit thread_local int destructor_rounds = 0;

// Asks to be called again until the last round, so that the program's destructors come first.
void EndLast(void* self) {
  if (++destructor_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
    pthread_setspecific(end_key, self);
    return;
  }
  Thread& thread = *static_cast<Thread*>(self);
  ended[thread.number % std::size(ended)] = {thread.handle, thread.number};
  EndThread(thread);
}

void* RunThread(void* argument) {
  Thread& self = *static_cast<Thread*>(argument);
  pthread_setspecific(end_key, &self);
  BeginThread(self);
  [[clang::musttail]] return self.start(self.argument);
}

// The scheduler and the overlay run on the program's stacks, which may be tiny.
const pthread_attr_t* WithRoom(const pthread_attr_t* attributes, pthread_attr_t& copy) {
  constexpr size_t kRoom = 64 << 10;
  if (attributes == nullptr) return nullptr;
  void* bottom = nullptr;
  size_t size = 0;
  pthread_attr_getstack(attributes, &bottom, &size);
  // glibc keeps the top, which is null unless the program brings its own memory.
  if (size == 0 || reinterpret_cast<uintptr_t>(bottom) + size != 0) return attributes;
  copy = *attributes;
  pthread_attr_setstacksize(&copy, size + kRoom);
  return &copy;
}

int RunMain(int count, char** words, char** environment) {
  const int status = program_main(count, words, environment);
  SwitchPoint({.kind = Kind::kExit, .value = static_cast<uint8_t>(status)});
  return status;
}

bool HasEnded(const void* number) {
  return !std::ranges::contains(LiveThreads(), *static_cast<const uint32_t*>(number),
                                &Thread::number);
}

// False if the thread still runs at the deadline.
bool AwaitEnd(Thread& self, Call call, pthread_t handle, int64_t deadline) {
  const Thread* target = FindThread(handle);
  uint32_t number = target != nullptr && target != &self ? target->number : 0;
  for (const Ended& one : ended) {
    if (target == nullptr && one.handle == handle) number = std::max(number, one.number);
  }
  return Await(self, {.kind = Kind::kJoin, .object = number, .call = call},
               {.ready = HasEnded,
                .argument = &number,
                .blocker = [](const void* of) { return *static_cast<const uint32_t*>(of); },
                .deadline = deadline,
                .cancellable = true}) == Result::kDone;
}

}  // namespace

RH_INTERPOSE(int, pthread_create, pthread_t* handle, const pthread_attr_t* attributes,
             void* (*start)(void*), void* argument) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(pthread_create)(handle, attributes, start, argument);
  Await(*self, {.kind = Kind::kSpawn, .call = RH_CALL});
  Event& event = Progressed(*self);
  Thread& child = PrepareThread(*self);
  child.start = start;
  child.argument = argument;
  int error = 0;
  {
    // The C library may wait here for the new thread, and that is no unmodelled call.
    const Unwatched unwatched(*self);
    pthread_attr_t copy;
    error = RH_REAL(pthread_create)(handle, WithRoom(attributes, copy), RunThread, &child);
  }
  if (error != 0) return DropThread(child), error;
  child.handle = *handle;
  AdmitThread(child);
  event.object = child.number;
  return 0;
}

RH_INTERPOSE(int, pthread_join, pthread_t handle, void** result) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(pthread_join)(handle, result);
  AwaitEnd(*self, RH_CALL, handle, kNever);
  const Unwatched unwatched(*self);
  return RH_REAL(pthread_join)(handle, result);
}

RH_INTERPOSE(int, pthread_clockjoin_np, pthread_t handle, void** result, clockid_t clock,
             const timespec* time) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(pthread_clockjoin_np)(handle, result, clock, time);
  return AwaitEnd(*self, RH_CALL, handle, clock::At(clock, time)) ? Sim_pthread_join(handle, result)
                                                                  : ETIMEDOUT;
}

RH_INTERPOSE(int, pthread_timedjoin_np, pthread_t handle, void** result, const timespec* time) {
  return Sim_pthread_clockjoin_np(handle, result, CLOCK_REALTIME, time);
}

RH_INTERPOSE(int, pthread_tryjoin_np, pthread_t handle, void** result) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(pthread_tryjoin_np)(handle, result);
  return AwaitEnd(*self, RH_CALL, handle, 0) ? Sim_pthread_join(handle, result) : EBUSY;
}

// On this architecture, an int comes back in the register that a pointer would.
RH_INTERPOSE(int, thrd_create, pthread_t* handle, void* (*start)(void*), void* argument) {
  return Sim_pthread_create(handle, nullptr, start, argument) == 0 ? 0 : kC11Error;
}

RH_INTERPOSE(int, thrd_join, pthread_t handle, int* result) {
  void* value = nullptr;
  if (Sim_pthread_join(handle, &value) != 0) return kC11Error;
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<intptr_t>(value));
  return 0;
}

RH_INTERPOSE(int, sched_yield) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(sched_yield)();
  Await(*self, {.kind = Kind::kYield, .call = RH_CALL});
  return 0;
}
RH_ALIAS(sched_yield, pthread_yield);
RH_ALIAS(sched_yield, thrd_yield);

RH_INTERPOSE(void, exit, int status) {
  SwitchPoint({.kind = Kind::kExit, .value = static_cast<uint8_t>(status), .call = RH_CALL});
  RH_REAL(exit)(status);
}

RH_INTERPOSE(int, __libc_start_main, int (*main)(int, char**, char**), int count, char** words,
             void* initialise, void* finish, void* finish_loader, void* stack_end) {
  program_main = main;
  return RH_REAL(__libc_start_main)(RunMain, count, words, initialise, finish, finish_loader,
                                    stack_end);
}

namespace {

void StartThreads() {
  StartScheduler();
  pthread_setspecific(end_key, Self());
  const Unwatched unwatched(*Self());
  const runtime::SignalsBlocked blocked;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_t watchdog{};
  RH_REAL(pthread_create)(&watchdog, &attributes, Watch, nullptr);
  pthread_attr_destroy(&attributes);
}

void StartChild() {
  if (!journal::Open()) _exit(127);
  clock::RemoveTimer(clock::kAlarm);
  NoteOutsider();
  StartThreads();
}

}  // namespace

void StartProcess() {
  pthread_key_create(&end_key, EndLast);
  pthread_atfork(nullptr, nullptr, StartChild);
  InstallHandlers();
  // As on a terminal, so that a run that crashes has still printed what came before.
  setvbuf(stdout, nullptr, _IOLBF, 0);
  if (journal::settings().faults != 0) InterposeOnStreams();
  StartThreads();
}

}  // namespace racehive::sim
