#include "agent/sim/clock.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <span>

#include "agent/runtime/system.h"
#include "agent/sim/signals.h"
#include "agent/sim/thread.h"

namespace racehive::sim::clock {
namespace {

// The same in every run, so that a program that seeds itself from the date repeats too.
constexpr int64_t kWallStart = 1'893'456'000 * kSecond;  // 2030-01-01 00:00 UTC
constexpr int64_t kMonotonicStart = 100'000 * kSecond;
constexpr int64_t kCentury = int64_t{100} * 365 * 24 * 3600 * kSecond;

// Signal handlers and threads that are not ours read it too.
constinit std::atomic<int64_t> now = 0;
int64_t wall_jumps = 0;
Timer timers[256];
uint32_t timer_count = 0;
int64_t next_timer = kNever;

std::span<Timer> Timers() { return {timers, timer_count}; }

int64_t StartOf(clockid_t clock) {
  switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI:
      return kWallStart + wall_jumps;
    case CLOCK_PROCESS_CPUTIME_ID:
    case CLOCK_THREAD_CPUTIME_ID:
      return 0;
    default:
      return kMonotonicStart;
  }
}

void FindNextTimer() {
  next_timer = kNever;
  for (const Timer& timer : Timers()) {
    if (timer.used) next_timer = std::min(next_timer, timer.deadline);
  }
}

void Fire(Timer& timer) {
  const int64_t expiries = timer.interval == 0 ? 1 : (Now() - timer.deadline) / timer.interval + 1;
  timer.deadline = timer.interval == 0 ? kNever : timer.deadline + expiries * timer.interval;
  if (timer.descriptor == kAlarm) {
    QueueForProcess(SIGALRM);
  } else {
    runtime::SystemCall(SYS_write, timer.descriptor, &expiries, sizeof(expiries));
  }
}

}  // namespace

int64_t Now() { return now.load(std::memory_order_relaxed); }

void AdvanceTo(int64_t time) {
  now.store(std::clamp(time, Now(), 2 * kCentury), std::memory_order_relaxed);
  if (next_timer > Now()) return;
  for (Timer& timer : Timers()) {
    if (timer.used && timer.deadline <= Now()) Fire(timer);
  }
  FindNextTimer();
}

void JumpWallClock(int64_t nanos) { wall_jumps += nanos; }

bool IsVirtual(clockid_t clock) { return clock >= 0 && clock <= CLOCK_TAI; }
int64_t Read(clockid_t clock) { return StartOf(clock) + Now(); }

int64_t After(const timespec* length) {
  if (length == nullptr) return kNever;
  const int64_t nanos = ToNanos(*length);
  return nanos >= kCentury || Now() >= kCentury ? kNever : Now() + nanos;
}

int64_t At(clockid_t clock, const timespec* time) {
  if (time == nullptr) return kNever;
  const timespec length = ToTimespec(std::max<int64_t>(ToNanos(*time) - Read(clock), 0));
  return After(&length);
}

bool IsValid(const timespec* time) {
  return time == nullptr || (time->tv_nsec >= 0 && time->tv_nsec < kSecond);
}

int64_t ToNanos(const timespec& time) {
  return std::clamp<int64_t>(time.tv_sec, 0, INT64_MAX / kSecond - 1) * kSecond + time.tv_nsec;
}

timespec ToTimespec(int64_t nanos) { return {nanos / kSecond, nanos % kSecond}; }
timeval ToTimeval(int64_t nanos) { return {nanos / kSecond, nanos % kSecond / kMicrosecond}; }
timespec ToTimespec(const timeval& time) { return {time.tv_sec, time.tv_usec * kMicrosecond}; }

Timer* FindTimer(int descriptor) {
  for (Timer& timer : Timers()) {
    if (timer.used && timer.descriptor == descriptor) return &timer;
  }
  return nullptr;
}

Timer* AddTimer(int descriptor, clockid_t clock) {
  Timer* timer = std::ranges::find(timers, false, &Timer::used);
  if (timer == std::end(timers)) return nullptr;
  timer_count = std::max<uint32_t>(timer_count, timer - timers + 1);
  *timer = {.used = true, .descriptor = descriptor, .clock = clock, .deadline = kNever};
  return timer;
}

void SetTimer(Timer& timer, int64_t deadline, int64_t interval) {
  timer.deadline = deadline;
  timer.interval = std::min(interval, kCentury / 2);
  FindNextTimer();
}

void RemoveTimer(int descriptor) {
  if (Timer* timer = FindTimer(descriptor)) {
    timer->used = false;
    FindNextTimer();
  }
}

int64_t NextTimer() { return next_timer; }

}  // namespace racehive::sim::clock
