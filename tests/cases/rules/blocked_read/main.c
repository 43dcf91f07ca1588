// A read writes its buffer when data come, not when it is called. The sender uses the buffer first.
#include <pthread.h>
#include <unistd.h>

char buffer[8] = "request";
int channel[2];

static void *answer(void *unused) {
  usleep(2000);
  char reply = buffer[0];
  return write(channel[1], &reply, 1) == 1 ? unused : buffer;
}

int main(void) {
  if (pipe(channel) != 0) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, answer, NULL);
  long got = read(channel[0], buffer, 1);
  pthread_join(thread, NULL);
  return got == 1 ? 0 : 1;
}
