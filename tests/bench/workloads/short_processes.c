// Starts itself many times, as a build or a test suite would. Each child counts words for about a
// millisecond, on two threads.
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "workload.h"

extern char** environ;

enum { kTextBytes = 1 << 17 };

struct half {
  const char* text;
  long letters[26];
  long words;
};

static char text[kTextBytes];
static long halves_done;
static long longest_word;

static void* count_words(void* argument) {
  struct half* half = argument;
  long length = 0;
  long longest = 0;
  for (int i = 0; i < kTextBytes / 2; ++i) {
    if (half->text[i] == ' ') {
      half->words += length > 0;
      length = 0;
    } else {
      ++half->letters[half->text[i] - 'a'];
      if (++length > longest) longest = length;
    }
  }
  if (longest >= longest_word) longest_word = longest;  // planted: longest_word
  ++halves_done;                                        // planted: halves_done
  return NULL;
}

static int run_child(void) {
  uint64_t seed = 1;
  for (int i = 0; i < kTextBytes; ++i) {
    const uint32_t dice = next_random(&seed) % 32;
    text[i] = dice < 26 ? 'a' + dice : ' ';
  }
  struct half halves[2] = {{text}, {text + kTextBytes / 2}};
  pthread_t helper;
  pthread_create(&helper, NULL, count_words, &halves[1]);
  count_words(&halves[0]);
  pthread_join(helper, NULL);
  return halves[0].words + halves[1].words > longest_word && halves_done > 0 ? 0 : 1;
}

static int child_failed(void) {
  int status;
  return wait(&status) < 0 || status != 0;
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "child") == 0) return run_child();
  const int at_once = thread_count(argc, argv);
  const long children = scaled(argc, argv, 800);
  char* arguments[] = {argv[0], "child", NULL};
  int running = 0;
  int failures = 0;
  for (long i = 0; i < children; ++i) {
    if (running == at_once) failures += child_failed(), --running;
    pid_t child;
    if (posix_spawn(&child, argv[0], NULL, NULL, arguments, environ) != 0) return 1;
    ++running;
  }
  while (running-- > 0) failures += child_failed();
  printf("%ld children, %d failed\n", children, failures);
  return failures != 0;
}
