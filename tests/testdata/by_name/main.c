// `events` is ordered by the library alone, and is a candidate through a call that never happens.
// `tickets` races.
#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

int events, tickets;

void library_run(void);

void on_event(void) { events++; }

static void *work(void *rarely) {
  if (rarely != NULL) on_event();
  tickets++;
  return NULL;
}

int main(int count, char **words) {
#ifdef LOADS
  void (*library_run)(void) = dlsym(dlopen("./libprebuilt.so", RTLD_LAZY), "library_run");
#elif defined GIVES
  extern void (*on_event_pointer)(void);
  on_event_pointer = dlsym(RTLD_DEFAULT, "on_event");
#endif
  pthread_t thread;
  pthread_create(&thread, NULL, work, count > 1 ? words : NULL);
  work(count > 1 ? words : NULL);
  pthread_join(thread, NULL);
  library_run();
  return events == 2 ? 0 : 1;
}
