// Files and faults. The test provides data/kept, data/doomed and a link to the first.
#include "scenario.h"
#include <dirent.h>
#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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

static int succeeds(pid_t child) {
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// The test provides libreal.so and the script real.sh.
static void programs(void) {
  assert(system("mkdir made && cp libreal.so made/new.so && cp real.sh made/new.sh") == 0);
  assert(unlink("libreal.so") == 0 && unlink("real.sh") == 0);
  assert(dlopen("./libreal.so", RTLD_NOW) == NULL && strstr(dlerror(), "libreal.so") != NULL);
  assert(dlopen("made/new.so", RTLD_NOW) != NULL);
  assert(dlopen("libbeside.so", RTLD_NOW) != NULL);  // By the program's own run path.

  glob_t found;
  assert(glob("*/new.s?", 0, NULL, &found) == 0 && found.gl_pathc == 2);
  assert(strcmp(found.gl_pathv[0], "made/new.sh") == 0);
  assert(glob("real.*", 0, NULL, &found) == GLOB_NOMATCH);

  pid_t child;
  char *words[] = {"new.sh", "spawned", NULL};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, 1, "output", O_WRONLY | O_CREAT, 0600);
  assert(posix_spawn(&child, "./real.sh", NULL, NULL, words, environ) == ENOENT);
  assert(posix_spawn(&child, "made/new.sh", &actions, NULL, words, environ) == 0);
  assert(succeeds(child) && holds("output", "spawned\n"));
  setenv("PATH", "/missing:made", 1);
  assert(posix_spawnp(&child, "new.sh", NULL, NULL, words, environ) == 0 && succeeds(child));
  if ((child = fork()) == 0) _exit(execlp("new.sh", "new.sh", "listed", NULL));
  assert(succeeds(child));
  if ((child = fork()) == 0) _exit(execle("made/new.sh", "new.sh", NULL, environ));
  assert(succeeds(child));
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

static void trusts_stream_writes(void) {
  FILE *file = fopen("log", "w");
  for (int line = 0; line < 20; line++) assert(fprintf(file, "%d\n", line) > 0 && fflush(file) == 0);
}

static void trusts_stream_reads(void) {
  for (int round = 0; round < 20; round++) assert(fgetc(fopen("/proc/self/exe", "r")) != EOF);
}

// Whatever fails says so, and whatever did not fail is in the file.
static void checks_streams(void) {
  FILE *file = fopen("log", "w");
  int lines = 0;
  while (lines < 20 && fputs("entry\n", file) >= 0 && fflush(file) == 0) lines++;
  assert(lines == 20 || (ferror(file) && (errno == EIO || errno == ENOSPC)));
  struct stat status;
  assert(stat("log", &status) == 0 && status.st_size == 6 * lines);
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
  SCENARIO(programs);
  SCENARIO(tiny_stack);
  SCENARIO(raw_write);
  SCENARIO(echo_input);
  SCENARIO(trusts_writes);
  SCENARIO(trusts_stream_writes);
  SCENARIO(trusts_stream_reads);
  SCENARIO(checks_streams);
  SCENARIO(retries_writes);
  SCENARIO(trusts_peer);
  SCENARIO(trusts_clock);
  return 9;
}
