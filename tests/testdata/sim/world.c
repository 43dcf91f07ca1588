// Files and faults. The test provides data/kept, data/doomed and a link to the first.
#include "scenario.h"
#include <dirent.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

static int holds(const char *path, const char *expected) {
  char text[64] = "";
  int file = open(path, O_RDONLY);
  int same = read(file, text, sizeof text - 1) >= 0 && strcmp(text, expected) == 0;
  close(file);
  return same;
}

static void append(const char *path, const char *text) {
  FILE *file = fopen(path, "a");
  assert(file != NULL && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int count_names(const char *path) {
  DIR *folder = opendir(path);
  int count = -2;
  while (readdir(folder) != NULL) count++;
  closedir(folder);
  return count;
}

static void files(void) {
  append("link", "+more");
  assert(holds("data/kept", "kept+more"));
  assert(fchmod(open("data/doomed", O_RDONLY), 0400) == 0);
  assert(rename("data/doomed", "data/moved") == 0 && holds("data/../data/moved", "doomed"));
  assert(access("data/doomed", F_OK) != 0 && errno == ENOENT);
  assert(mkdir("data/new", 0777) == 0 && mkdir("data/new", 0777) != 0 && errno == EEXIST);
  assert(count_names("data") == 3);
  char inside[4096];
  snprintf(inside, sizeof inside, "%s/data/new", getcwd(NULL, 0));
  assert(chdir("data/new") == 0 && strcmp(getcwd(NULL, 0), inside) == 0);
  char name[] = "scratchXXXXXX";
  assert(mkstemp(name) >= 0 && count_names(".") == 1 && holds("../kept", "kept+more"));
  assert(rmdir("../new") != 0 && errno == ENOTEMPTY);
  assert(unlink(name) == 0 && chdir("../..") == 0);
  assert(system("rm -r data && mkdir data && echo hi > data/kept") == 0);
  assert(count_names("data") == 1 && holds("link", "hi\n"));
}

static void *rename_a_file(void *unused) {
  assert(rename("link", "other") == 0);
  return unused;
}
static void tiny_stack(void) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
  pthread_t thread;
  assert(pthread_create(&thread, &attributes, rename_a_file, NULL) == 0);
  pthread_join(thread, NULL);
}

static void raw_write(void) { syscall(SYS_open, "raw", O_WRONLY | O_CREAT, 0600); }

static void echo_input(void) {
  char text[8] = "";
  assert(read(0, text, sizeof text - 1) > 0 && strcmp(text, "given") == 0);
}

static void trusts_writes(void) {
  int file = open("log", O_WRONLY | O_CREAT, 0600);
  for (int line = 0; line < 20; line++) assert(write(file, "entry\n", 6) == 6);
}

static void retries_writes(void) {
  int file = open("log", O_WRONLY | O_CREAT, 0600);
  for (const char *rest = "a longer entry"; *rest != 0;) rest += write(file, rest, strlen(rest));
  struct stat status;
  assert(stat("log", &status) == 0 && status.st_size == 14);
}

static void trusts_peer(void) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  for (int round = 0; round < 20; round++) assert(send(ends[0], "x", 1, MSG_NOSIGNAL) == 1);
}

static void trusts_clock(void) {
  for (long last = time(NULL), round = 0; round < 20; round++) assert(time(NULL) >= last);
}

int main(int argc, char **argv) {
  SCENARIO(files);
  SCENARIO(tiny_stack);
  SCENARIO(raw_write);
  SCENARIO(echo_input);
  SCENARIO(trusts_writes);
  SCENARIO(retries_writes);
  SCENARIO(trusts_peer);
  SCENARIO(trusts_clock);
  return 9;
}
