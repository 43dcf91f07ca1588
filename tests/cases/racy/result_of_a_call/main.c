// The kernel fills a structure while another thread reads it.
#include <pthread.h>
#include <sys/stat.h>

struct stat facts;

static void *look(void *unused) {
  return facts.st_size < 0 ? &facts : unused;  // RACE a
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, look, NULL);
  stat("/no/such/file", &facts);
  stat("/", &facts);  // RACE a
  pthread_join(thread, NULL);
  return 0;
}
