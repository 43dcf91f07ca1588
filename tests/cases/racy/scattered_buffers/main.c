// Each race is with a buffer that a call is given indirectly.
#include <pthread.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/uio.h>

char head[4], body[8], sent[8], read_into[8], received[8];
char format[8] = "%d %d";
int first, second;

static void *change(void *unused) {
  body[5] = 1;  // RACE a
  sent[7] = 1;  // RACE b
  read_into[2] = 1;  // RACE c
  received[3] = 1;  // RACE d
  second = 7;  // RACE e
  return unused;
}

int main(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) != 0) return 1;
  pthread_t thread;
  pthread_create(&thread, NULL, change, NULL);
  struct iovec parts[] = {{head, sizeof head}, {body, sizeof body}};
  long sum = writev(ends[0], parts, 2);  // RACE a
  parts[1].iov_base = sent;
  const struct msghdr out = {.msg_iov = parts, .msg_iovlen = 2};
  sum += sendmsg(ends[0], &out, 0);  // RACE b
  parts[1].iov_base = read_into;
  sum += readv(ends[1], parts, 2);  // RACE c
  struct iovec other_parts[] = {{head, sizeof head}, {received, sizeof received}};
  struct msghdr in = {.msg_iov = other_parts, .msg_iovlen = 2};
  sum += recvmsg(ends[1], &in, 0);  // RACE d
  sum += sscanf("1 2", format, &first, &second);  // RACE e
  pthread_join(thread, NULL);
  return sum != 50;
}
