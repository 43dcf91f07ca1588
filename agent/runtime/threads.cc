#include "agent/runtime/threads.h"

#include <errno.h>

#include <iterator>

#include "agent/runtime/confinement.h"
#include "agent/runtime/ordering.h"

namespace racehive::runtime {

constinit thread_local Thread* current_thread = nullptr;

namespace {

Thread*& Bucket(Threads& threads, uintptr_t pointer) {
  return threads.by_pointer[pointer % std::size(threads.by_pointer)];
}

Thread* Find(Threads& threads, uintptr_t pointer) {
  Thread* thread = Bucket(threads, pointer);
  while (thread != nullptr && thread->pointer != pointer) thread = thread->next;
  return thread;
}

// Its joiner may not have reported the join yet.
void Retire(Thread& ended) {
  ended.history.seen.Raise(ended.lane(), ended.epoch);
  SyncObject& object = ObjectAt(ended.pointer);
  object.seen.Absorb(ended.history.seen, kLanes);
  object.possible.Absorb(ended.history.possible, kLanes);
}

void Sweep(Threads& threads) {
  constexpr uint32_t kSlack = 256;
  const int64_t pid = SystemCall(SYS_getpid);
  uint32_t live = 0;
  for (Thread*& bucket : threads.by_pointer) {
    for (Thread** link = &bucket; *link != nullptr;) {
      Thread& thread = **link;
      if (SystemCall(SYS_tgkill, pid, thread.kernel_id, 0) != -ESRCH) {
        ++live;
        link = &thread.next;
        continue;
      }
      Retire(thread);
      *link = thread.next;
      thread.next = threads.unused;
      threads.unused = &thread;
    }
  }
  threads.next_sweep = 2 * live + kSlack;
}

Thread* Allocate(Threads& threads) {
  if (threads.unused == nullptr && threads.allocated >= threads.next_sweep) Sweep(threads);
  if (Thread* thread = threads.unused; thread != nullptr) {
    threads.unused = thread->next;
    return thread;
  }
  return threads.allocated < Threads::kMost ? &threads.pool[threads.allocated++] : nullptr;
}

}  // namespace

Thread* MeetThread() {
  Threads& threads = TheLife().threads;
  const uintptr_t pointer = ThreadPointer();
  const auto kernel_id = static_cast<int32_t>(SystemCall(SYS_gettid));
  const Locked locked(threads.lock);
  Thread* thread = Find(threads, pointer);
  if (thread != nullptr && thread->kernel_id == kernel_id) return current_thread = thread;

  if (thread != nullptr) {
    Retire(*thread);
  } else if ((thread = Allocate(threads)) != nullptr) {
    thread->next = Bucket(threads, pointer);
    Bucket(threads, pointer) = thread;
  } else {
    TheProcess().blind.set(true);
    return nullptr;
  }
  Thread* next = thread->next;
  __builtin_memset(thread, 0, sizeof(Thread));
  thread->pointer = pointer;
  thread->next = next;
  thread->kernel_id = kernel_id;
  thread->number = threads.met.Add(1);
  thread->epoch = threads.epochs[thread->lane()].fetch_add(1) + 1;
  if (kernel_id == SystemCall(SYS_getpid)) {
    threads.main_number.set(thread->number);
  } else {
    // Until its birth is known, it may have been started by anyone, on anyone's old stack.
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      thread->history.possible.epochs[lane] = threads.epochs[lane].load();
    }
    // Its thread-local variables lie just below, where an ended thread's may have been confined.
    constexpr uintptr_t kThreadLocalBytes = 1 << 18;
    Disown(pointer - kThreadLocalBytes, kThreadLocalBytes);
  }
  return current_thread = thread;
}

void Join(Thread& joiner, uintptr_t ended) {
  Threads& threads = TheLife().threads;
  const Locked locked(threads.lock);
  if (const Thread* thread = Find(threads, ended); thread != nullptr) {
    joiner.history.Join(thread->history);
    joiner.history.seen.Raise(thread->lane(), thread->epoch);
    joiner.history.lineage.Raise(thread->lane(), thread->epoch);
  }
  // Not private: the thread may have ended inside unknown code.
  Acquire(joiner, ObjectAt(ended), Reach::kAnyCode);
}

}  // namespace racehive::runtime
