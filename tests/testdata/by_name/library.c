// Prebuilt. It calls `on_event` by name on two threads, and orders the calls where no hook sees it.
#include <dlfcn.h>
#include <pthread.h>

#ifdef LOOKS_UP
#define on_event ((void (*)(void))dlsym(RTLD_DEFAULT, "on_event"))
#elif defined IS_GIVEN
void (*on_event_pointer)(void);
#define on_event on_event_pointer
#else
void on_event(void);
#endif

static void *work(void *unused) {
  on_event();
  return unused;
}

void library_run(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  pthread_join(thread, NULL);
  on_event();
}
