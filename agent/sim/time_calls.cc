// Clocks, sleeps and timers, and random bytes, which would also differ from run to run.
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/types.h>

#include <algorithm>
#include <span>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/faults.h"
#include "agent/sim/interpose.h"
#include "agent/sim/scheduler.h"

namespace racehive::sim {
namespace {

using clock::kMicrosecond;
using clock::kSecond;
using clock::ToTimeval;

int64_t ReadClock(Call call, clockid_t id) {
  Thread* self = Self();
  if (self == nullptr) return clock::Read(id);
  // Time speeds up for a thread that does nothing but watch it.
  clock::AdvanceTo(clock::Now() + ++self->clock_reads / 8 * kMicrosecond);
  Await(*self, {.kind = Kind::kClock, .value = static_cast<uint64_t>(clock::Now()), .call = call});
  if (const uint64_t draw = DrawFault(*self, kClockJump)) {
    // Up to an hour, either way. A monotonic clock only leaps ahead, as after a suspension.
    const auto nanos = static_cast<int64_t>(1 + (draw >> 8) % 3600) * kSecond;
    const bool back = (id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE) && draw % 2 == 0;
    back ? clock::JumpWallClock(-nanos) : clock::AdvanceTo(clock::Now() + nanos);
    NoteFault(*self, kClockJump, back ? -nanos : nanos);
  }
  return clock::Read(id);
}

// False if a signal came first.
bool SleepUntil(Thread& self, Call call, int64_t deadline) {
  const auto length = static_cast<uint64_t>(deadline - clock::Now());
  return Await(self, {.kind = Kind::kSleep, .value = length, .call = call},
               {.ready = IsNever,
                .deadline = deadline,
                .interruption = Interruption::kAlways,
                .cancellable = true}) == Result::kTimedOut;
}

bool IsZero(const timespec& time) { return time.tv_sec == 0 && time.tv_nsec == 0; }
int64_t Remaining(const clock::Timer& timer) {
  return timer.deadline == kNever ? 0 : std::max<int64_t>(timer.deadline - clock::Now(), 1);
}

void FillRandomly(void* bytes, size_t size) {
  for (uint8_t& byte : std::span(static_cast<uint8_t*>(bytes), size)) byte = WorldRandom().Next();
}

}  // namespace

RH_INTERPOSE(int, clock_gettime, clockid_t id, timespec* time) {
  if (!IsSimulating() || !clock::IsVirtual(id)) return RH_REAL(clock_gettime)(id, time);
  *time = clock::ToTimespec(ReadClock(RH_CALL, id));
  return 0;
}

RH_INTERPOSE(int, gettimeofday, timeval* time, struct timezone* zone) {
  if (!IsSimulating()) return RH_REAL(gettimeofday)(time, zone);
  if (time != nullptr) *time = ToTimeval(ReadClock(RH_CALL, CLOCK_REALTIME));
  if (zone != nullptr) *zone = {};
  return 0;
}

RH_INTERPOSE(time_t, time, time_t* result) {
  if (!IsSimulating()) return RH_REAL(time)(result);
  const time_t seconds = ReadClock(RH_CALL, CLOCK_REALTIME) / kSecond;
  if (result != nullptr) *result = seconds;
  return seconds;
}

RH_INTERPOSE(int, timespec_get, timespec* time, int base) {
  return base == TIME_UTC && Sim_clock_gettime(CLOCK_REALTIME, time) == 0 ? base : 0;
}

RH_INTERPOSE(clock_t, clock) {
  if (!IsSimulating()) return RH_REAL(clock)();
  return ReadClock(RH_CALL, CLOCK_PROCESS_CPUTIME_ID) / kMicrosecond;
}

RH_INTERPOSE(int, clock_nanosleep, clockid_t id, int flags, const timespec* time, timespec* left) {
  Thread* self = Self();
  if (self == nullptr || !clock::IsVirtual(id) || time == nullptr || time->tv_sec < 0 ||
      !clock::IsValid(time)) {
    return RH_REAL(clock_nanosleep)(id, flags, time, left);
  }
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const int64_t deadline = absolute ? clock::At(id, time) : clock::After(time);
  if (SleepUntil(*self, RH_CALL, deadline)) return 0;
  if (left != nullptr && !absolute) {
    *left = clock::ToTimespec(std::max<int64_t>(deadline - clock::Now(), 0));
  }
  return EINTR;
}

RH_INTERPOSE(int, nanosleep, const timespec* length, timespec* left) {
  return Finish(Sim_clock_nanosleep(CLOCK_REALTIME, 0, length, left));
}
RH_ALIAS(nanosleep, thrd_sleep);

RH_INTERPOSE(int, usleep, useconds_t micros) {
  const timespec length = clock::ToTimespec(micros * kMicrosecond);
  return Sim_nanosleep(&length, nullptr);
}

RH_INTERPOSE(unsigned, sleep, unsigned seconds) {
  timespec length = {.tv_sec = seconds};
  return Sim_nanosleep(&length, &length) == 0 ? 0 : length.tv_sec;
}

RH_INTERPOSE(int, setitimer, int which, const itimerval* wanted, itimerval* old) {
  if (Self() == nullptr || which != ITIMER_REAL) return RH_REAL(setitimer)(which, wanted, old);
  SwitchPoint({.kind = Kind::kClock, .call = RH_CALL});
  clock::Timer* timer = clock::FindTimer(clock::kAlarm);
  if (timer == nullptr) timer = clock::AddTimer(clock::kAlarm, CLOCK_MONOTONIC);
  if (timer == nullptr) return errno = EAGAIN, -1;
  if (old != nullptr) *old = {ToTimeval(timer->interval), ToTimeval(Remaining(*timer))};
  const itimerval value = wanted != nullptr ? *wanted : itimerval{};
  const timespec first = clock::ToTimespec(value.it_value);
  clock::SetTimer(*timer, IsZero(first) ? kNever : clock::After(&first),
                  clock::ToNanos(clock::ToTimespec(value.it_interval)));
  return 0;
}

RH_INTERPOSE(unsigned, alarm, unsigned seconds) {
  const itimerval wanted = {.it_value = {.tv_sec = seconds}};
  itimerval old{};
  Sim_setitimer(ITIMER_REAL, &wanted, &old);
  return old.it_value.tv_sec + (old.it_value.tv_usec != 0 ? 1 : 0);
}

// An eventfd is read and polled just as a timerfd is, and takes the same flags.
RH_INTERPOSE(int, timerfd_create, clockid_t id, int flags) {
  if (Self() == nullptr) return RH_REAL(timerfd_create)(id, flags);
  SwitchPoint({.kind = Kind::kClock, .call = RH_CALL});
  const int descriptor = eventfd(0, flags);
  if (descriptor < 0 || clock::AddTimer(descriptor, id) != nullptr) return descriptor;
  runtime::SystemCall(SYS_close, descriptor);
  return errno = EMFILE, -1;
}

RH_INTERPOSE(int, timerfd_gettime, int descriptor, itimerspec* value) {
  const clock::Timer* timer = clock::FindTimer(descriptor);
  if (timer == nullptr) return RH_REAL(timerfd_gettime)(descriptor, value);
  *value = {clock::ToTimespec(timer->interval), clock::ToTimespec(Remaining(*timer))};
  return 0;
}

RH_INTERPOSE(int, timerfd_settime, int descriptor, int flags, const itimerspec* wanted,
             itimerspec* old) {
  SwitchPoint({.kind = Kind::kClock, .call = RH_CALL});
  clock::Timer* timer = clock::FindTimer(descriptor);
  if (timer == nullptr) return RH_REAL(timerfd_settime)(descriptor, flags, wanted, old);
  if (old != nullptr) Sim_timerfd_gettime(descriptor, old);
  // Expiries that nobody has read are forgotten.
  pollfd unread = {.fd = descriptor, .events = POLLIN};
  if (uint64_t count = 0; runtime::SystemCall(SYS_poll, &unread, 1, 0) > 0) {
    runtime::SystemCall(SYS_read, descriptor, &count, sizeof(count));
  }
  const timespec& first = wanted->it_value;
  const int64_t deadline =
      (flags & TFD_TIMER_ABSTIME) != 0 ? clock::At(timer->clock, &first) : clock::After(&first);
  clock::SetTimer(*timer, IsZero(first) ? kNever : deadline, clock::ToNanos(wanted->it_interval));
  return 0;
}

RH_INTERPOSE(ssize_t, getrandom, void* bytes, size_t size, unsigned flags) {
  if (Self() == nullptr) return RH_REAL(getrandom)(bytes, size, flags);
  FillRandomly(bytes, size);
  return static_cast<ssize_t>(size);
}

RH_INTERPOSE(int, getentropy, void* bytes, size_t size) {
  return Sim_getrandom(bytes, size, 0) < 0 ? -1 : 0;
}

// std::random_device::_M_getval, which would ask the processor.
RH_INTERPOSE(unsigned, _ZNSt13random_device9_M_getvalEv, void*) {
  unsigned value = 0;
  Sim_getrandom(&value, sizeof(value), 0);
  return value;
}

}  // namespace racehive::sim
