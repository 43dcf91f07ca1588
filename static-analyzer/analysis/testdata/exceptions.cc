// An initialiser that throws has initialised nothing, and its thread holds nothing afterwards.
#include <pthread.h>

#include <cstdlib>
#include <mutex>
#include <thread>

static long failures, half_done, done, posix_failures, posix_half_done, static_failures, sorted;
static std::mutex mutex;

static long Attempt() {
  if (rand() % 2 != 0) throw 1;
  return 1;
}

static void Standard() {
  static std::once_flag once;
  try {
    std::call_once(once, [] {
      half_done = 1; // RACE a
      done = Attempt(); // SAFE
    });
    srand(done); // SAFE
  } catch (int) {
    ++failures; // RACE b
    srand(half_done); // RACE a
  }
}

static void Posix() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  try {
    pthread_once(&once, [] { posix_half_done = Attempt(); }); // RACE c
  } catch (int) {
    ++posix_failures; // RACE d
    srand(posix_half_done); // RACE c
  }
}

static void StaticLocal() {
  try {
    static const long value = Attempt();
    srand(value); // SAFE
  } catch (int) {
    ++static_failures; // RACE e
  }
}

static int UnlockAndThrow(const void*, const void*) {
  mutex.unlock();
  throw 1;
}

static void Callback() {
  int numbers[2] = {2, 1};
  mutex.lock();
  try {
    qsort(numbers, 2, sizeof(int), UnlockAndThrow);
  } catch (int) {
    ++sorted; // RACE f
  }
}

static void Work() {
  Standard();
  Posix();
  StaticLocal();
  Callback();
}

int main() {
  std::thread other(Work);
  Work();
  other.join();
}
