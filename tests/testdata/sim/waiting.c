// Correct programs that wait in many ways.
#include "scenario.h"
#include <netinet/in.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <threads.h>

enum { DAY = 24 * 3600, BYTES = 1 << 20 };

static long seconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec;
}

static void month(void) {
  long wall = time(NULL), steady = seconds(CLOCK_MONOTONIC);
  sleep(30 * DAY);
  struct timeval now;
  gettimeofday(&now, NULL);
  assert(now.tv_sec - wall == 30 * DAY && seconds(CLOCK_MONOTONIC) - steady == 30 * DAY);
}

static void timeouts(void) {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  long before = time(NULL);
  for (clockid_t clock = CLOCK_REALTIME; clock <= CLOCK_MONOTONIC; clock++) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, clock);
    pthread_cond_t condition;
    pthread_cond_init(&condition, &attributes);
    struct timespec limit = {seconds(clock) + DAY};
    assert(pthread_cond_timedwait(&condition, &mutex, &limit) == ETIMEDOUT);
  }
  assert(poll(NULL, 0, DAY * 1000) == 0);
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  timerfd_settime(timer, 0, &(struct itimerspec){.it_value = {DAY}}, NULL);
  long expiries = 0;
  assert(read(timer, &expiries, sizeof expiries) == 8 && expiries == 1);
  assert(time(NULL) - before == 4 * DAY);
  while (time(NULL) - before < 4 * DAY + 2) {}
}

static atomic_int stop;
static void *stop_later(void *unused) {
  sleep(DAY);
  stop = 1;
  return unused;
}
static void *spin_on_atomic(void *unused) {
  while (!atomic_load_explicit(&stop, memory_order_relaxed)) {}
  return unused;
}
static void spin(void) { both(spin_on_atomic, stop_later); }

// As a prebuilt library would, with no switch point.
__attribute__((naked)) static void spin_until_set(atomic_int *flag) {
  __asm__("1: pause; cmpl $0, (%rdi); je 1b; ret");
}
static void *spin_unseen(void *unused) {
  spin_until_set(&stop);
  return unused;
}
static void hidden_spin(void) { both(spin_unseen, stop_later); }

// It reads an unchanged flag far more often than a livelock takes, and is no livelock.
static void *work_unless_stopped(void *unused) {
  for (int item = 0; item < 300000 && !stop; item++) {}
  assert(!stop);
  return unused;
}
static void busy(void) { both(work_unless_stopped, stop_later); }

static int ends[2];
static char sent[BYTES], received[BYTES];
static void *send_all(void *unused) {
  memset(sent, 'x', BYTES);
  assert(write(ends[1], sent, BYTES) == BYTES);
  close(ends[1]);
  return unused;
}
static void *receive_all(void *unused) {
  int set = epoll_create1(0);
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
  assert(epoll_wait(set, &event, 1, -1) == 1);
  long total = 0;
  for (long size; (size = read(ends[0], received, BYTES)) > 0;) total += size;
  assert(total == BYTES);
  return unused;
}
static void pipes(void) {
  assert(pipe(ends) == 0);
  both(receive_all, send_all);
}

static int listener;
static struct sockaddr_storage address;
static socklen_t address_size = sizeof address;
static void *serve(void *unused) {
  ends[0] = accept(listener, NULL, NULL);
  return receive_all(unused);
}
static void *call(void *unused) {
  ends[1] = socket(address.ss_family, SOCK_STREAM, 0);
  assert(connect(ends[1], (void *)&address, address_size) == 0);
  return send_all(unused);
}
static void converse(void) {
  listener = socket(address.ss_family, SOCK_STREAM, 0);
  assert(bind(listener, (void *)&address, address_size) == 0 && listen(listener, 1) == 0);
  if (address.ss_family == AF_INET) getsockname(listener, (void *)&address, &address_size);
  both(serve, call);
}
static void tcp(void) {
  *(struct sockaddr_in *)&address =
      (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  converse();
}
static void local_socket(void) {
  *(struct sockaddr_un *)&address = (struct sockaddr_un){AF_UNIX, "socket"};
  address_size = sizeof(struct sockaddr_un);
  converse();
}

static void *read_line(void *unused) {
  char line[8];
  assert(fgets(line, sizeof line, fdopen(ends[0], "r")) && strcmp(line, "hello\n") == 0);
  return unused;
}
static void *write_line(void *unused) {
  sleep(1);
  assert(write(ends[1], "hello\n", 6) == 6);
  return unused;
}
static void stream(void) {
  assert(pipe(ends) == 0);
  both(read_line, write_line);
}

static void note_signal(int number) { stop = number; }
static void *take_signal(void *unused) {
  sigset_t wanted;
  sigemptyset(&wanted);
  sigaddset(&wanted, SIGUSR1);
  int number = 0;
  assert(sigwait(&wanted, &number) == 0 && number == SIGUSR1);
  return unused;
}
static void *sleep_for_good(void *unused) {
  for (;;) pause();
}
static void signals(void) {
  signal(SIGALRM, note_signal);
  alarm(DAY);
  assert(sleep(2 * DAY) != 0 && stop == SIGALRM);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  pthread_t taker = start(take_signal), sleeper = start(sleep_for_good);
  pthread_kill(taker, SIGUSR1);
  pthread_cancel(sleeper);
  void *result;
  assert(pthread_join(taker, NULL) == 0);
  assert(pthread_join(sleeper, &result) == 0 && result == PTHREAD_CANCELED);
}

static void child(void) {
  assert(pipe(ends) == 0);
  pid_t pid = fork();
  if (pid == 0) exit((spin(), write_line(NULL), 7));
  int status = 0;
  char line[8];
  assert(read(ends[0], line, sizeof line) == 6);
  assert(waitpid(pid, &status, 0) == pid && WEXITSTATUS(status) == 7);
}

static mtx_t c11_mutex;
static cnd_t c11_condition;
static int c11_ready;
static int c11_announce(void *unused) {
  mtx_lock(&c11_mutex);
  c11_ready = 1;
  cnd_signal(&c11_condition);
  mtx_unlock(&c11_mutex);
  return 5;
}
static void c11(void) {
  mtx_init(&c11_mutex, mtx_plain);
  cnd_init(&c11_condition);
  thrd_t thread;
  thrd_create(&thread, c11_announce, NULL);
  mtx_lock(&c11_mutex);
  while (!c11_ready) cnd_wait(&c11_condition, &c11_mutex);
  mtx_unlock(&c11_mutex);
  int result = 0;
  assert(thrd_join(thread, &result) == thrd_success && result == 5);
}

static void main_ends_first(void) {
  start(stop_later);
  start(spin_on_atomic);
  pthread_exit(NULL);
}

int main(int argc, char **argv) {
  SCENARIO(month);
  SCENARIO(timeouts);
  SCENARIO(spin);
  SCENARIO(hidden_spin);
  SCENARIO(busy);
  SCENARIO(pipes);
  SCENARIO(tcp);
  SCENARIO(local_socket);
  SCENARIO(stream);
  SCENARIO(signals);
  SCENARIO(child);
  SCENARIO(c11);
  SCENARIO(main_ends_first);
  return 9;
}
