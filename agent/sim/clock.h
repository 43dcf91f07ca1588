// Virtual time, in nanoseconds since the process began. Only the scheduler moves it.
#pragma once

#include <sys/time.h>
#include <time.h>

#include <cstdint>

namespace racehive::sim::clock {

inline constexpr int64_t kMicrosecond = 1000;
inline constexpr int64_t kMillisecond = 1000 * kMicrosecond;
inline constexpr int64_t kSecond = 1000 * kMillisecond;

int64_t Now();
// Also fires the timers that become due.
void AdvanceTo(int64_t time);
// Moves the time of day alone, as setting the date does.
void JumpWallClock(int64_t nanos);

// Whether the clock is virtual. Those of processor time are, and follow the others.
bool IsVirtual(clockid_t clock);
int64_t Read(clockid_t clock);

// These give `kNever` for null, and for a time more than a century away.
int64_t After(const timespec* length);
int64_t At(clockid_t clock, const timespec* time);

bool IsValid(const timespec* time);
int64_t ToNanos(const timespec& time);
timespec ToTimespec(int64_t nanos);
timespec ToTimespec(const timeval& time);
timeval ToTimeval(int64_t nanos);

// Adds to an eventfd, which stands for a timerfd, or else raises SIGALRM.
struct Timer {
  bool used;
  int descriptor;
  clockid_t clock;
  int64_t deadline;
  int64_t interval;
};

inline constexpr int kAlarm = -1;

// Null if there is none, or no room.
Timer* FindTimer(int descriptor);
Timer* AddTimer(int descriptor, clockid_t clock);
void SetTimer(Timer& timer, int64_t deadline, int64_t interval);
void RemoveTimer(int descriptor);
int64_t NextTimer();

}  // namespace racehive::sim::clock
