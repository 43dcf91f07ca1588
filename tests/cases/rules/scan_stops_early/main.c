// Each call stops within the key, so the value behind it may change meanwhile.
#include <pthread.h>
#include <string.h>

char entry[32] = "colour=red";
char other_key[32] = "colony=red";
char twin[32] = "colour=red";

static void *repaint(void *unused) {
  entry[7] = 'R';
  return unused;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, repaint, NULL);
  const int right = strcmp(entry, other_key) > 0 && strncmp(entry, twin, 7) == 0 &&
                    strchr(entry, '=') == memchr(entry, '=', sizeof entry);
  pthread_join(thread, NULL);
  return !right;
}
