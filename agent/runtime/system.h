// Raw system calls. They keep errno, are no cancellation points, and reach no wrapper that the
// program may have replaced.
#pragma once

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include <atomic>
#include <cstdint>
#include <type_traits>

namespace racehive::runtime {

inline constexpr uintptr_t kAddressSpace = uintptr_t{1} << 56;

template <typename T>
int64_t AsRegister(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<int64_t>(value);
  } else {
    return static_cast<int64_t>(value);
  }
}

// Returns the negated error number on failure.
template <typename... Arguments>
int64_t SystemCall(int64_t number, Arguments... arguments) {
  const int64_t values[6] = {AsRegister(arguments)...};
  register int64_t r10 asm("r10") = values[3];
  register int64_t r8 asm("r8") = values[4];
  register int64_t r9 asm("r9") = values[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(values[0]), "S"(values[1]), "d"(values[2]), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

// Zeroed pages that cost nothing until they are touched. Null if there is no address space.
inline void* MapSparse(size_t size) {
  const int64_t address = SystemCall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (address < 0) return nullptr;
  SystemCall(SYS_madvise, address, size, MADV_NOHUGEPAGE);
  return reinterpret_cast<void*>(address);
}

// The address of the thread's control block, which is its pthread_t.
inline uintptr_t ThreadPointer() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

inline int64_t NowMicros(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  SystemCall(SYS_clock_gettime, clock, &now);
  return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
}

// Waits while `word` holds `value`. False if the deadline came first.
inline bool WaitWhile(std::atomic<uint32_t>& word, uint32_t value, int64_t deadline_micros) {
  const timespec deadline = {deadline_micros / 1'000'000, deadline_micros % 1'000'000 * 1000};
  while (word.load(std::memory_order_acquire) == value) {
    if (NowMicros() >= deadline_micros) return false;
    SystemCall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, value, &deadline, nullptr,
               FUTEX_BITSET_MATCH_ANY);
  }
  return true;
}

inline void WakeAll(std::atomic<uint32_t>& word) {
  SystemCall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

inline void SleepMicros(int64_t micros) {
  std::atomic<uint32_t> never = 0;
  WaitWhile(never, 0, NowMicros() + micros);
}

// A handler that ran while a lock is held or a thread is paused could synchronise, or never return.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    const uint64_t all = ~uint64_t{0};
    SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &saved_, sizeof(all));
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() {
    SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &saved_, nullptr, sizeof(saved_));
  }

 private:
  uint64_t saved_ = 0;
};

// Holds a lock for rare and short work. Zeroed memory is an open lock.
class Locked {
 public:
  explicit Locked(std::atomic<uint32_t>& lock) : lock_(lock) {
    for (int tries = 0; lock_.exchange(1, std::memory_order_acquire) != 0; ++tries) {
      // Sleeping, unlike yielding, lets a holder of lower priority run.
      if (tries < 200) {
        __builtin_ia32_pause();
      } else {
        SleepMicros(20);
      }
    }
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { lock_.store(0, std::memory_order_release); }

 private:
  SignalsBlocked blocked_;
  std::atomic<uint32_t>& lock_;
};

// A value that threads share without needing it to be exact or ordered.
template <typename T>
class Loose {
 public:
  T get() const { return value_.load(std::memory_order_relaxed); }
  void set(T value) { value_.store(value, std::memory_order_relaxed); }
  // May lose an increment, and costs no locked instruction.
  T Add(T amount) {
    const T sum = get() + amount;
    set(sum);
    return sum;
  }

 private:
  std::atomic<T> value_;
};

}  // namespace racehive::runtime
