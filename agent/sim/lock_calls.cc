// Locks, condition variables, semaphores, barriers and futexes. Where it can, the real object keeps
// the state, and is called only when it will not block. So it also works across processes.
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/syscall.h>

#include <algorithm>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/interpose.h"
#include "agent/sim/lives.h"
#include "agent/sim/scheduler.h"

namespace racehive::sim {
namespace {

constexpr char kConditionVersion[] = "GLIBC_2.3.2";

Operation On(const volatile void* object, Kind kind, Call call) {
  return {.kind = kind, .object = reinterpret_cast<uintptr_t>(object), .call = call};
}

uint32_t NumberOf(int kernel_id) {
  for (const Thread* thread : LiveThreads()) {
    if (thread->kernel_id.load() == kernel_id) return thread->number;
  }
  return 0;
}

// Runs a call that does not block, after a switch point.
template <typename Real>
int Try(const Operation& operation, Real real) {
  Thread* self = Self();
  if (self == nullptr) return real();
  Await(*self, operation);
  const int error = real();
  if (error != 0) Failed(*self);
  return error;
}

struct MutexWait {
  const pthread_mutex_t* mutex;
  int kernel_id;
};

bool CanLock(const void* argument) {
  const auto& [mutex, kernel_id] = *static_cast<const MutexWait*>(argument);
  constexpr int kTypeBits = 3;
  constexpr int kPriorityCeiling = 64;
  const int type = mutex->__data.__kind & kTypeBits;
  // The rest of the word holds flags, or a priority.
  const int taken = (mutex->__data.__kind & kPriorityCeiling) != 0 ? 3 : FUTEX_TID_MASK;
  return (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) & taken) == 0 ||
         (mutex->__data.__owner == kernel_id &&
          (type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK));
}

bool AwaitMutex(Thread& self, Call call, const pthread_mutex_t* mutex, int64_t deadline) {
  const MutexWait wait = {mutex, self.kernel_id.load()};
  const auto owner = [](const void* of) {
    return NumberOf(static_cast<const MutexWait*>(of)->mutex->__data.__owner);
  };
  return Await(self, On(mutex, Kind::kLock, call),
               {.ready = CanLock, .argument = &wait, .blocker = owner, .deadline = deadline}) ==
         Result::kDone;
}

}  // namespace

RH_INTERPOSE(int, pthread_mutex_lock, pthread_mutex_t* mutex) {
  if (Thread* self = Self()) AwaitMutex(*self, RH_CALL, mutex, kNever);
  return RH_REAL(pthread_mutex_lock)(mutex);
}

RH_INTERPOSE(int, pthread_mutex_clocklock, pthread_mutex_t* mutex, clockid_t clock,
             const timespec* time) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(pthread_mutex_clocklock)(mutex, clock, time);
  if (!AwaitMutex(*self, RH_CALL, mutex, clock::At(clock, time))) return ETIMEDOUT;
  return RH_REAL(pthread_mutex_lock)(mutex);
}

RH_INTERPOSE(int, pthread_mutex_timedlock, pthread_mutex_t* mutex, const timespec* time) {
  return Sim_pthread_mutex_clocklock(mutex, CLOCK_REALTIME, time);
}

RH_INTERPOSE(int, pthread_mutex_trylock, pthread_mutex_t* mutex) {
  return Try(On(mutex, Kind::kLock, RH_CALL),
             [&] { return RH_REAL(pthread_mutex_trylock)(mutex); });
}

RH_INTERPOSE(int, pthread_mutex_unlock, pthread_mutex_t* mutex) {
  return Try(On(mutex, Kind::kUnlock, RH_CALL),
             [&] { return RH_REAL(pthread_mutex_unlock)(mutex); });
}

void HoldLife(Thread& self) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&self.life, &attributes);
  RH_REAL(pthread_mutex_lock)(&self.life);
}

bool AwaitDeath(Thread& ended) {
  const timespec limit =
      clock::ToTimespec(runtime::NowMicros(CLOCK_REALTIME) * clock::kMicrosecond + clock::kSecond);
  if (RH_REAL(pthread_mutex_timedlock)(&ended.life, &limit) != EOWNERDEAD) return false;
  RH_REAL(pthread_mutex_unlock)(&ended.life);
  return true;
}

RH_INTERPOSE(int, pthread_spin_trylock, pthread_spinlock_t* lock) {
  return Try(On(lock, Kind::kLock, RH_CALL), [&] { return RH_REAL(pthread_spin_trylock)(lock); });
}

RH_INTERPOSE(int, pthread_spin_unlock, pthread_spinlock_t* lock) {
  return Try(On(lock, Kind::kUnlock, RH_CALL), [&] { return RH_REAL(pthread_spin_unlock)(lock); });
}

RH_INTERPOSE(int, pthread_spin_lock, pthread_spinlock_t* lock) {
  const auto is_free = [](const void* argument) {
    pthread_spinlock_t copy = *static_cast<const pthread_spinlock_t*>(argument);
    return RH_REAL(pthread_spin_trylock)(&copy) == 0;
  };
  if (Thread* self = Self()) {
    Await(*self, On(lock, Kind::kLock, RH_CALL),
          {.ready = is_free, .argument = const_cast<int*>(lock)});
  }
  return RH_REAL(pthread_spin_lock)(lock);
}

RH_INTERPOSE(int, pthread_rwlock_tryrdlock, pthread_rwlock_t* lock) {
  return Try(On(lock, Kind::kLockShared, RH_CALL),
             [&] { return RH_REAL(pthread_rwlock_tryrdlock)(lock); });
}

RH_INTERPOSE(int, pthread_rwlock_trywrlock, pthread_rwlock_t* lock) {
  return Try(On(lock, Kind::kLock, RH_CALL),
             [&] { return RH_REAL(pthread_rwlock_trywrlock)(lock); });
}

RH_INTERPOSE(int, pthread_rwlock_unlock, pthread_rwlock_t* lock) {
  return Try(On(lock, Kind::kUnlock, RH_CALL),
             [&] { return RH_REAL(pthread_rwlock_unlock)(lock); });
}

namespace {

// A copy is tried, which leaves the lock as it is. Its writer gets EDEADLK from the real call.
bool AwaitRwLock(Thread& self, Call call, const pthread_rwlock_t* lock, Kind kind,
                 int64_t deadline) {
  const auto can_read = [](const void* of) {
    pthread_rwlock_t copy = *static_cast<const pthread_rwlock_t*>(of);
    return RH_REAL(pthread_rwlock_tryrdlock)(&copy) == 0;
  };
  const auto can_write = [](const void* of) {
    pthread_rwlock_t copy = *static_cast<const pthread_rwlock_t*>(of);
    return RH_REAL(pthread_rwlock_trywrlock)(&copy) == 0;
  };
  const auto writer = [](const void* of) {
    return NumberOf(static_cast<const pthread_rwlock_t*>(of)->__data.__cur_writer);
  };
  return lock->__data.__cur_writer == self.kernel_id.load() ||
         Await(self, On(lock, kind, call),
               {.ready = kind == Kind::kLock ? +can_write : +can_read,
                .argument = lock,
                .blocker = writer,
                .deadline = deadline}) == Result::kDone;
}

}  // namespace

#define RH_RWLOCK_CALLS(mode, kind)                                                             \
  RH_INTERPOSE(int, pthread_rwlock_##mode, pthread_rwlock_t* lock) {                            \
    if (Thread* self = Self()) AwaitRwLock(*self, RH_CALL, lock, kind, kNever);                 \
    return RH_REAL(pthread_rwlock_##mode)(lock);                                                \
  }                                                                                             \
  RH_INTERPOSE(int, pthread_rwlock_clock##mode, pthread_rwlock_t* lock, clockid_t clock,        \
               const timespec* time) {                                                          \
    Thread* self = Self();                                                                      \
    if (self == nullptr) return RH_REAL(pthread_rwlock_clock##mode)(lock, clock, time);         \
    if (!AwaitRwLock(*self, RH_CALL, lock, kind, clock::At(clock, time))) return ETIMEDOUT;     \
    return RH_REAL(pthread_rwlock_##mode)(lock);                                                \
  }                                                                                             \
  RH_INTERPOSE(int, pthread_rwlock_timed##mode, pthread_rwlock_t* lock, const timespec* time) { \
    return Sim_pthread_rwlock_clock##mode(lock, CLOCK_REALTIME, time);                          \
  }

RH_RWLOCK_CALLS(rdlock, Kind::kLockShared)
RH_RWLOCK_CALLS(wrlock, Kind::kLock)

namespace {

// Which bit holds the clock differs between releases of glibc, so an example shows it.
clockid_t ClockOf(const pthread_cond_t* condition) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_t example;
  pthread_cond_init(&example, &attributes);
  for (size_t byte = 0; byte < sizeof(example); ++byte) {
    if ((example.__size[byte] & condition->__size[byte]) != 0) return CLOCK_MONOTONIC;
  }
  return CLOCK_REALTIME;
}

int WaitOn(Thread& self, Call call, pthread_cond_t* condition, pthread_mutex_t* mutex,
           int64_t deadline) {
  pthread_testcancel();
  Await(self, On(mutex, Kind::kUnlock, call));
  self.channel_bits = UINT32_MAX;
  self.channel.store(condition);
  if (const int error = RH_REAL(pthread_mutex_unlock)(mutex); error != 0) {
    self.channel.store(nullptr);
    return error;
  }
  const Result result = AwaitWake(self, On(condition, Kind::kWait, call), {.deadline = deadline});
  AwaitMutex(self, call, mutex, kNever);
  const int error = RH_REAL(pthread_mutex_lock)(mutex);
  if (result != Result::kDone) pthread_testcancel();
  return error == 0 && result == Result::kTimedOut ? ETIMEDOUT : error;
}

void Signal(Call call, const pthread_cond_t* condition, int most) {
  SwitchPoint(On(condition, Kind::kSignal, call));
  if (IsSimulating()) Wake(condition, most);
}

}  // namespace

RH_INTERPOSE(int, pthread_cond_wait, pthread_cond_t* condition, pthread_mutex_t* mutex) {
  if (Thread* self = Self()) return WaitOn(*self, RH_CALL, condition, mutex, kNever);
  return RH_REAL_VERSION(pthread_cond_wait, kConditionVersion)(condition, mutex);
}

RH_INTERPOSE(int, pthread_cond_clockwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
             clockid_t clock, const timespec* time) {
  Thread* self = Self();
  if (self == nullptr || !clock::IsValid(time)) {
    return RH_REAL(pthread_cond_clockwait)(condition, mutex, clock, time);
  }
  return WaitOn(*self, RH_CALL, condition, mutex, clock::At(clock, time));
}

RH_INTERPOSE(int, pthread_cond_timedwait, pthread_cond_t* condition, pthread_mutex_t* mutex,
             const timespec* time) {
  return Sim_pthread_cond_clockwait(condition, mutex, ClockOf(condition), time);
}

RH_INTERPOSE(int, pthread_cond_signal, pthread_cond_t* condition) {
  Signal(RH_CALL, condition, 1);
  return RH_REAL_VERSION(pthread_cond_signal, kConditionVersion)(condition);
}

RH_INTERPOSE(int, pthread_cond_broadcast, pthread_cond_t* condition) {
  Signal(RH_CALL, condition, INT_MAX);
  return RH_REAL_VERSION(pthread_cond_broadcast, kConditionVersion)(condition);
}

RH_INTERPOSE(int, sem_trywait, sem_t* semaphore) {
  return Try(On(semaphore, Kind::kSemaphoreWait, RH_CALL),
             [&] { return RH_REAL(sem_trywait)(semaphore); });
}

RH_INTERPOSE(int, sem_post, sem_t* semaphore) {
  return Try(On(semaphore, Kind::kSemaphorePost, RH_CALL),
             [&] { return RH_REAL(sem_post)(semaphore); });
}

namespace {

int WaitOn(Thread& self, Call call, sem_t* semaphore, int64_t deadline) {
  const auto is_positive = [](const void* of) {
    int value = 0;
    sem_getvalue(static_cast<sem_t*>(const_cast<void*>(of)), &value);
    return value > 0;
  };
  while (true) {
    const Result result = Await(self, On(semaphore, Kind::kSemaphoreWait, call),
                                {.ready = is_positive,
                                 .argument = semaphore,
                                 .deadline = deadline,
                                 .interruption = Interruption::kUnlessRestarted,
                                 .cancellable = true});
    if (result != Result::kDone) return errno = result == Result::kTimedOut ? ETIMEDOUT : EINTR, -1;
    if (RH_REAL(sem_trywait)(semaphore) == 0) return 0;
  }
}

}  // namespace

RH_INTERPOSE(int, sem_wait, sem_t* semaphore) {
  Thread* self = Self();
  return self != nullptr ? WaitOn(*self, RH_CALL, semaphore, kNever) : RH_REAL(sem_wait)(semaphore);
}

RH_INTERPOSE(int, sem_clockwait, sem_t* semaphore, clockid_t clock, const timespec* time) {
  Thread* self = Self();
  if (self == nullptr || !clock::IsValid(time))
    return RH_REAL(sem_clockwait)(semaphore, clock, time);
  return WaitOn(*self, RH_CALL, semaphore, clock::At(clock, time));
}

RH_INTERPOSE(int, sem_timedwait, sem_t* semaphore, const timespec* time) {
  return Sim_sem_clockwait(semaphore, CLOCK_REALTIME, time);
}

RH_INTERPOSE(int, pthread_barrier_wait, pthread_barrier_t* barrier) {
  // The start of glibc's barrier, which no call reveals.
  struct Layout {
    uint32_t arrived, round, count, shared;
  };
  const Layout& layout = *reinterpret_cast<const Layout*>(barrier);
  Thread* self = Self();
  if (self == nullptr || layout.shared != 0) return RH_REAL(pthread_barrier_wait)(barrier);
  const Operation operation = On(barrier, Kind::kBarrier, RH_CALL);
  Await(*self, operation);
  const auto waits = [&](const Thread* thread) { return thread->channel.load() == barrier; };
  if (std::ranges::count_if(LiveThreads(), waits) + 1 >= layout.count) {
    Wake(barrier, INT_MAX);
    return PTHREAD_BARRIER_SERIAL_THREAD;
  }
  self->channel_bits = UINT32_MAX;
  self->channel.store(barrier);
  AwaitWake(*self, operation, {});
  return 0;
}

RH_INTERPOSE(int, pthread_once, pthread_once_t* control, void (*routine)()) {
  // As in glibc.
  constexpr int kInProgress = 1;
  constexpr int kDone = 2;
  const auto is_idle = [](const void* of) {
    return (*static_cast<const volatile int*>(of) & kInProgress) == 0;
  };
  if (Thread* self = Self(); self != nullptr && (*control & kDone) == 0) {
    Await(*self, On(control, Kind::kOnce, RH_CALL), {.ready = is_idle, .argument = control});
  }
  return RH_REAL(pthread_once)(control, routine);
}
RH_ALIAS(pthread_once, call_once);

RH_INTERPOSE(void, flockfile, FILE* stream) {
  RH_REAL(flockfile)(stream);
  if (Thread* self = Self()) ++self->stream_locks;
}

RH_INTERPOSE(void, funlockfile, FILE* stream) {
  if (Thread* self = Self(); self != nullptr && self->stream_locks != 0) --self->stream_locks;
  RH_REAL(funlockfile)(stream);
}

// C11's types are those of POSIX, and its functions would call them behind our back.
#define RH_C11_CALL(name, posix, parameters, arguments)                      \
  RH_INTERPOSE(int, name, RH_UNWRAP parameters) {                            \
    const int error = Sim_pthread_##posix arguments;                         \
    return error == 0 ? 0 : error == EBUSY ? 1 : error == ETIMEDOUT ? 4 : 2; \
  }

RH_C11_CALL(mtx_lock, mutex_lock, (pthread_mutex_t * mutex), (mutex))
RH_C11_CALL(mtx_trylock, mutex_trylock, (pthread_mutex_t * mutex), (mutex))
RH_C11_CALL(mtx_unlock, mutex_unlock, (pthread_mutex_t * mutex), (mutex))
RH_C11_CALL(mtx_timedlock, mutex_timedlock, (pthread_mutex_t * mutex, const timespec* time),
            (mutex, time))
RH_C11_CALL(cnd_signal, cond_signal, (pthread_cond_t * condition), (condition))
RH_C11_CALL(cnd_broadcast, cond_broadcast, (pthread_cond_t * condition), (condition))
RH_C11_CALL(cnd_wait, cond_wait, (pthread_cond_t * condition, pthread_mutex_t* mutex),
            (condition, mutex))
RH_C11_CALL(cnd_timedwait, cond_timedwait,
            (pthread_cond_t * condition, pthread_mutex_t* mutex, const timespec* time),
            (condition, mutex, time))

namespace {

long WaitOnFutex(Thread& self, Call call, const uint32_t* word, uint32_t expected, int64_t deadline,
                 uint32_t bits) {
  const Operation operation = On(word, Kind::kFutexWait, call);
  Await(self, operation);
  if (__atomic_load_n(word, __ATOMIC_SEQ_CST) != expected) return errno = EAGAIN, -1;
  self.channel_bits = bits;
  self.channel.store(word);
  const Result result = AwaitWake(
      self, operation, {.deadline = deadline, .interruption = Interruption::kUnlessRestarted});
  if (result == Result::kDone) return 0;
  return errno = result == Result::kTimedOut ? ETIMEDOUT : EINTR, -1;
}

}  // namespace

// libstdc++ waits through this for futures, atomics, latches and the guards of static variables.
RH_INTERPOSE(long, syscall, long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_futex && IsSimulating()) {
    Thread* self = Self();
    const auto* word = reinterpret_cast<const uint32_t*>(a);
    const auto* time = reinterpret_cast<const timespec*>(d);
    const int command = static_cast<int>(b) & FUTEX_CMD_MASK;
    const uint32_t bits = command == FUTEX_WAIT || command == FUTEX_WAKE ? UINT32_MAX : f;
    if (self != nullptr && command == FUTEX_WAIT) {
      return WaitOnFutex(*self, RH_CALL, word, c, clock::After(time), bits);
    }
    if (self != nullptr && command == FUTEX_WAIT_BITSET) {
      const clockid_t clock = (b & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC;
      return WaitOnFutex(*self, RH_CALL, word, c, clock::At(clock, time), bits);
    }
    if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) {
      SwitchPoint(On(word, Kind::kFutexWake, RH_CALL));
      const int woken = Wake(word, static_cast<int>(c), bits);
      return woken + RH_REAL(syscall)(number, a, b, c, d, e, f);
    }
    // Waking the waiters that would be moved is allowed, as a spurious wake-up.
    if (command == FUTEX_REQUEUE || command == FUTEX_CMP_REQUEUE) Wake(word, INT_MAX);
  }
  return RH_REAL(syscall)(number, a, b, c, d, e, f);
}

}  // namespace racehive::sim
