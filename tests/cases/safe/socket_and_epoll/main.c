// Requests go by pointer through a socket, and connections through an epoll set.
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

struct connection {
  int socket;
  long served;
};

int events, sockets[2];

static void *serve(void *unused) {
  struct epoll_event event;
  while (epoll_wait(events, &event, 1, -1) != 1) {
  }
  struct connection *connection = event.data.ptr;
  long *request;
  while (recv(connection->socket, &request, sizeof request, MSG_WAITALL) == sizeof request) {
    connection->served += *request;
    free(request);
  }
  close(connection->socket);
  return unused;
}

int main(void) {
  events = epoll_create1(0);
  socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
  pthread_t thread;
  pthread_create(&thread, NULL, serve, NULL);
  struct connection *connection = malloc(sizeof *connection);
  *connection = (struct connection){sockets[1], 0};
  epoll_ctl(events, EPOLL_CTL_ADD, sockets[1], &(struct epoll_event){EPOLLIN, {.ptr = connection}});
  for (long i = 1; i <= 10; i++) {
    long *request = malloc(sizeof *request);
    *request = i;
    send(sockets[0], &request, sizeof request, 0);
  }
  shutdown(sockets[0], SHUT_WR);
  char end;
  long more = read(sockets[0], &end, 1);
  long served = connection->served;
  pthread_join(thread, NULL);
  return more == 0 && served == 55 ? 0 : 1;
}
