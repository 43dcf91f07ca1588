// The lock's code is not here. Its attributes say what it does.
#include <pthread.h>

class __attribute__((capability("mutex"))) Mutex {
 public:
  ~Mutex();
  void Lock() __attribute__((acquire_capability()));
  void ReaderLock() __attribute__((acquire_shared_capability()));
  bool TryLock() __attribute__((try_acquire_capability(true)));
  void Unlock() __attribute__((release_capability()));
  long word;
};

class __attribute__((scoped_lockable)) MutexLock {
 public:
  explicit MutexLock(Mutex* mutex) __attribute__((acquire_capability(mutex))) : mutex_(mutex) { mutex->Lock(); }
  ~MutexLock() __attribute__((release_capability())) { mutex_->Unlock(); }
  Mutex* mutex_;
};

struct Counter {
  Mutex mutex;
  long guarded = 0, shared = 0, bare = 0;
};

static Mutex outer;
static long handed_over;
static void Swap(Mutex* next) __attribute__((acquire_capability(next), release_capability(outer))) {
  next->Lock();
  outer.Unlock();
}

static void* Work(void* argument) {
  auto* counter = static_cast<Counter*>(argument);
  {
    MutexLock lock(&counter->mutex);
    counter->guarded++; // SAFE
  }
  if (counter->mutex.TryLock()) {
    counter->guarded++; // SAFE
    counter->mutex.Unlock();
  }
  counter->mutex.ReaderLock();
  counter->shared++; // RACE a
  counter->mutex.Unlock();
  counter->bare++; // RACE b NAME Counter::bare
  Mutex own;
  outer.Lock();
  Swap(&own);
  handed_over++; // RACE c
  own.Unlock();
  return nullptr;
}

int main() {
  pthread_t thread;
  auto* counter = new Counter;
  for (int i = 0; i < 2; i++) pthread_create(&thread, nullptr, Work, counter);
}
