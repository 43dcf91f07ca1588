#include "agent/sim/signals.h"

#include <errno.h>
#include <unistd.h>

#include <bit>
#include <initializer_list>
#include <utility>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/interpose.h"
#include "agent/sim/journal.h"
#include "agent/sim/scheduler.h"
#include "agent/sim/watchdog.h"

namespace racehive::sim {
namespace {

using runtime::SystemCall;

constexpr uint64_t Bit(int signal) { return uint64_t{1} << (signal - 1); }
uint64_t BitsOf(const sigset_t& set) { return set.__val[0]; }
bool IsCatchable(int signal) {
  return signal > 0 && signal <= 64 && signal != SIGKILL && signal != SIGSTOP;
}

void Raise(int signal) {
  SystemCall(SYS_tgkill, SystemCall(SYS_getpid), SystemCall(SYS_gettid), signal);
}

void SetMask(Thread& self, uint64_t mask) {
  if (mask == self.blocked_signals) return;
  self.blocked_signals = mask;
  mask &= ~Bit(kSampleSignal);
  SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof(mask));
}

// Notes the place, and then lets the signal do what it would have.
void HandleCrash(int signal, siginfo_t*, void* context) {
  if (const Thread* thread = Running()) {
    Event event = {.kind = Kind::kCrash, .object = static_cast<uint64_t>(signal)};
    const auto& machine = static_cast<const ucontext_t*>(context)->uc_mcontext;
    if (Self() != nullptr) journal::Locate(machine, event);
    // The scheduler reads what the program is about to.
    if (Self() == nullptr) std::ranges::copy(thread->pending.frames, event.frames);
    event.thread = thread->number;
    journal::Add(event);
  }
  Raise(signal);
}

struct SignalWait {
  const Thread* thread;
  uint64_t wanted;
};

bool HasWantedSignal(const void* argument) {
  const auto& wait = *static_cast<const SignalWait*>(argument);
  uint64_t pending = 0;
  SystemCall(SYS_rt_sigpending, &pending, sizeof(pending));
  return ((wait.thread->queued_signals | pending) & wait.wanted) != 0;
}

int AwaitSignal(Thread& self, Call call, const sigset_t* set, siginfo_t* info, int64_t deadline) {
  const SignalWait wanted = {&self, BitsOf(*set)};
  const Result result = Await(self, {.kind = Kind::kSignalWait, .call = call},
                              {.ready = HasWantedSignal,
                               .argument = &wanted,
                               .deadline = deadline,
                               .interruption = Interruption::kAlways,
                               .cancellable = true});
  if (result != Result::kDone) return errno = result == Result::kTimedOut ? EAGAIN : EINTR, -1;
  Progressed(self);
  if (const uint64_t queued = self.queued_signals & wanted.wanted; queued != 0) {
    self.queued_signals &= ~(queued & -queued);
    Raise(std::countr_zero(queued) + 1);
  }
  const timespec at_once{};
  return static_cast<int>(
      WithErrno(SystemCall(SYS_rt_sigtimedwait, set, info, &at_once, sizeof(uint64_t))));
}

int AwaitHandler(Thread& self, Call call) {
  Await(self, {.kind = Kind::kSignalWait, .call = call},
        {.ready = IsNever, .interruption = Interruption::kAlways, .cancellable = true});
  return errno = EINTR, -1;
}

}  // namespace

uint64_t BlockedSignals() {
  uint64_t mask = 0;
  SystemCall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof(mask));
  return mask;
}

void QueueForProcess(int signal) {
  for (Thread* thread : LiveThreads()) {
    if ((thread->blocked_signals & Bit(signal)) == 0) {
      thread->queued_signals |= Bit(signal);
      return;
    }
  }
  SystemCall(SYS_kill, SystemCall(SYS_getpid), signal);
}

RH_INTERPOSE(int, pthread_cancel, pthread_t handle) {
  if (Thread* self = Self()) {
    Await(*self, {.kind = Kind::kKill, .call = RH_CALL});
    if (Thread* target = FindThread(handle); target != nullptr && target != self) {
      target->queued_cancel = true;
      return 0;
    }
  }
  return RH_REAL(pthread_cancel)(handle);
}

bool DeliverQueued(Thread& self, Interruption interruption) {
  bool handled = self.interrupted.load(std::memory_order_relaxed);
  bool restarts = true;
  while (HasSignals(self)) {
    const int signal = std::countr_zero(self.queued_signals & ~self.blocked_signals) + 1;
    self.queued_signals &= ~Bit(signal);
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
      handled = true;
      restarts &= (action.sa_flags & SA_RESTART) != 0;
    }
    Raise(signal);
  }
  if (std::exchange(self.queued_cancel, false)) RH_REAL(pthread_cancel)(pthread_self());
  return handled && (interruption == Interruption::kAlways ||
                     (interruption == Interruption::kUnlessRestarted && !restarts));
}

void InstallHandlers() {
  struct sigaction action{};
  action.sa_sigaction = HandleSample;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(kSampleSignal, &action, nullptr);
  action.sa_sigaction = HandleCrash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND | SA_ONSTACK);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction old{};
    sigaction(signal, nullptr, &old);
    if (old.sa_handler == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

void DieOf(int number) {
  signal(number, SIG_DFL);
  const uint64_t none = 0;
  SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, sizeof(none));
  Raise(number);
  _exit(128 + number);
}

TemporaryMask::TemporaryMask(Thread& self, const sigset_t* mask)
    : self_(self), saved_(self.blocked_signals) {
  if (mask != nullptr) SetMask(self, BitsOf(*mask));
}

TemporaryMask::~TemporaryMask() { SetMask(self_, saved_); }

RH_INTERPOSE(int, pthread_sigmask, int how, const sigset_t* set, sigset_t* old) {
  Thread* self = Self();
  if (self == nullptr || set == nullptr) return RH_REAL(pthread_sigmask)(how, set, old);
  sigset_t allowed = *set;
  if (how != SIG_UNBLOCK) sigdelset(&allowed, kSampleSignal);
  const int error = RH_REAL(pthread_sigmask)(how, &allowed, old);
  self->blocked_signals = BlockedSignals();
  if (HasSignals(*self)) DeliverQueued(*self, Interruption::kNever);
  return error;
}

RH_INTERPOSE(int, sigprocmask, int how, const sigset_t* set, sigset_t* old) {
  return Finish(Sim_pthread_sigmask(how, set, old));
}

RH_INTERPOSE(int, pthread_kill, pthread_t handle, int signal) {
  if (Thread* self = Self(); self != nullptr && IsCatchable(signal)) {
    Await(*self, {.kind = Kind::kKill, .value = static_cast<uint64_t>(signal), .call = RH_CALL});
    if (Thread* target = FindThread(handle); target != nullptr && target != self) {
      target->queued_signals |= Bit(signal);
      return 0;
    }
  }
  return RH_REAL(pthread_kill)(handle, signal);
}

RH_INTERPOSE(int, kill, pid_t process, int signal) {
  Thread* self = Self();
  if (self == nullptr || process != getpid() || !IsCatchable(signal)) {
    return RH_REAL(kill)(process, signal);
  }
  Await(*self, {.kind = Kind::kKill, .value = static_cast<uint64_t>(signal), .call = RH_CALL});
  QueueForProcess(signal);
  DeliverQueued(*self, Interruption::kNever);
  return 0;
}

RH_INTERPOSE(int, sigtimedwait, const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(sigtimedwait)(set, info, timeout);
  return AwaitSignal(*self, RH_CALL, set, info, clock::After(timeout));
}

RH_INTERPOSE(int, sigwaitinfo, const sigset_t* set, siginfo_t* info) {
  return Sim_sigtimedwait(set, info, nullptr);
}

RH_INTERPOSE(int, sigwait, const sigset_t* set, int* signal) {
  do {
    *signal = Sim_sigtimedwait(set, nullptr, nullptr);
  } while (*signal < 0 && errno == EINTR);
  return *signal < 0 ? errno : 0;
}

RH_INTERPOSE(int, sigsuspend, const sigset_t* mask) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(sigsuspend)(mask);
  // Unblocking would run a pending handler before the wait has begun.
  uint64_t pending = 0;
  SystemCall(SYS_rt_sigpending, &pending, sizeof(pending));
  const TemporaryMask temporary(*self, mask);
  return (pending & ~BitsOf(*mask)) != 0 ? (errno = EINTR, -1) : AwaitHandler(*self, RH_CALL);
}

RH_INTERPOSE(int, pause) {
  Thread* self = Self();
  return self != nullptr ? AwaitHandler(*self, RH_CALL) : RH_REAL(pause)();
}

}  // namespace racehive::sim
