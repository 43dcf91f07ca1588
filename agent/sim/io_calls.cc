// Descriptors are real. A call that would block waits in the scheduler until poll says it will not.
#include "agent/sim/io_calls.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <span>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/faults.h"
#include "agent/sim/interpose.h"
#include "agent/sim/journal.h"
#include "agent/sim/outside.h"
#include "agent/sim/overlay.h"
#include "agent/sim/scheduler.h"

namespace racehive::sim {
namespace {

using runtime::SystemCall;

// The addresses that this process has bound, as hashes.
uint64_t own_addresses[256];
uint32_t own_address_count;
int64_t own_connections;

template <typename Value>
Value SocketOption(int descriptor, int name) {
  Value value{};
  socklen_t size = sizeof(value);
  SystemCall(SYS_getsockopt, descriptor, SOL_SOCKET, name, &value, &size);
  return value;
}

mode_t TypeOf(int descriptor) {
  struct stat status{};
  SystemCall(SYS_fstat, descriptor, &status);
  return status.st_mode & S_IFMT;
}

bool Blocks(int descriptor, int flags) {
  const int64_t status = SystemCall(SYS_fcntl, descriptor, F_GETFL);
  return (flags & MSG_DONTWAIT) == 0 && status >= 0 && (status & O_NONBLOCK) == 0;
}

bool IsPollReady(const void* one) {
  pollfd copy = *static_cast<const pollfd*>(one);
  return SystemCall(SYS_poll, &copy, 1, 0) != 0;
}

// Returns 0, or the negated error with which the call ends.
int AwaitDescriptor(Thread& self, Call call, int descriptor, Kind kind, bool blocks) {
  const bool receives = kind == Kind::kReceive;
  const pollfd wanted = {.fd = descriptor,
                         .events = static_cast<short>(receives ? POLLIN : POLLOUT)};
  Wait wait = {.interruption = Interruption::kUnlessRestarted, .cancellable = true};
  if (blocks) {
    const auto limit = SocketOption<timeval>(descriptor, receives ? SO_RCVTIMEO : SO_SNDTIMEO);
    const timespec length = clock::ToTimespec(limit);
    if (clock::ToNanos(length) != 0) wait.deadline = clock::After(&length);
    wait.ready = IsPollReady;
    wait.argument = &wanted;
  }
  const auto object = static_cast<uint64_t>(descriptor);
  const Result result = Await(self, {.kind = kind, .object = object, .call = call}, wait);
  return result == Result::kDone ? 0 : result == Result::kTimedOut ? -EAGAIN : -EINTR;
}

// Returns 0, or the negated error that the call is to fail with. May lower `size`.
int InjectFault(Thread& self, int descriptor, bool writes, size_t& size) {
  if (journal::settings().faults == 0 || descriptor <= STDERR_FILENO) return 0;
  const mode_t type = TypeOf(descriptor);
  const bool connection = type == S_IFSOCK && SocketOption<int>(descriptor, SO_TYPE) == SOCK_STREAM;
  if (const uint64_t draw = type == S_IFREG ? DrawFault(self, kIoError) : 0) {
    const int error = writes && draw % 2 == 0 ? ENOSPC : EIO;
    NoteFault(self, kIoError, error);
    return -error;
  }
  if (connection && DrawFault(self, kDroppedConnection) != 0) {
    SystemCall(SYS_shutdown, descriptor, SHUT_RDWR);
    NoteFault(self, kDroppedConnection, ECONNRESET);
    return -ECONNRESET;
  }
  // A pipe promises to keep small writes whole.
  const bool divisible =
      connection || type == S_IFREG || (type == S_IFIFO && (!writes || size > PIPE_BUF));
  if (const uint64_t draw = divisible && size > 1 ? DrawFault(self, kShortTransfer) : 0) {
    size = 1 + draw % std::min<size_t>(size - 1, size_t{1} << (draw >> 32) % 16);
    NoteFault(self, kShortTransfer, static_cast<int64_t>(size));
  }
  return 0;
}

// One read or write in any of its forms.
struct Transfer {
  int descriptor;
  Kind kind;
  msghdr* message = nullptr;
  // Negative for the calls that are not those of sockets.
  int flags = -1;
  off_t offset = -1;
};

size_t SizeOf(const msghdr& message) {
  size_t size = 0;
  for (const iovec& part : std::span(message.msg_iov, message.msg_iovlen)) size += part.iov_len;
  return size;
}

// Moves what it can of the bytes from `done` up to `limit`, without blocking.
int64_t Attempt(const Transfer& transfer, size_t done, size_t limit, bool unblock) {
  msghdr* message = transfer.message;
  iovec piece{};
  msghdr rest = {.msg_iov = &piece, .msg_iovlen = 1};
  if (done != 0 || limit != SizeOf(*message)) {
    const iovec* part = message->msg_iov;
    size_t skipped = done;
    for (; skipped >= part->iov_len; ++part) skipped -= part->iov_len;
    piece = {static_cast<char*>(part->iov_base) + skipped,
             std::min(part->iov_len - skipped, limit - done)};
    if (done == 0) rest.msg_control = message->msg_control;
    if (done == 0) rest.msg_controllen = message->msg_controllen;
    message = &rest;
  }
  const int descriptor = transfer.descriptor;
  const bool receives = transfer.kind == Kind::kReceive;
  if (transfer.flags >= 0) {
    return SystemCall(receives ? SYS_recvmsg : SYS_sendmsg, descriptor, message,
                      transfer.flags | MSG_DONTWAIT);
  }
  const int64_t status = unblock ? SystemCall(SYS_fcntl, descriptor, F_GETFL) : 0;
  if (unblock) SystemCall(SYS_fcntl, descriptor, F_SETFL, status | O_NONBLOCK);
  const int64_t result = SystemCall(receives ? SYS_preadv2 : SYS_pwritev2, descriptor,
                                    message->msg_iov, message->msg_iovlen, transfer.offset, 0, 0);
  if (unblock) SystemCall(SYS_fcntl, descriptor, F_SETFL, status);
  return result;
}

ssize_t Move(Thread& self, Call call, const Transfer& transfer) {
  const int descriptor = transfer.descriptor;
  const bool sends = transfer.kind == Kind::kSend;
  const int flags = std::max(transfer.flags, 0);
  const bool prints = sends && descriptor <= STDERR_FILENO;
  size_t size = SizeOf(*transfer.message);
  const bool blocks = !prints && (size != 0 || transfer.flags >= 0) && Blocks(descriptor, flags);
  const bool whole = blocks && (sends || ((flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL &&
                                          SocketOption<int>(descriptor, SO_TYPE) == SOCK_STREAM));
  size_t done = 0;
  // Poll wants more room than a small write needs, so a write is tried first.
  for (bool first = true;; first = false) {
    int64_t result =
        AwaitDescriptor(self, call, descriptor, transfer.kind, blocks && !(sends && first));
    if (result == 0 && first && (sends || !whole))
      result = InjectFault(self, descriptor, sends, size);
    if (result == 0) {
      result = Attempt(transfer, done, size, blocks && sends);
      if (result > 0) Progressed(self).value = result;
      if (result <= 0) Failed(self);
      if (result == -EAGAIN && blocks) continue;
    }
    if (result <= 0) return done != 0 ? static_cast<ssize_t>(done) : WithErrno(result);
    done += result;
    if (!whole || done >= size) return static_cast<ssize_t>(done);
  }
}

ssize_t MoveParts(Thread& self, Call call, Transfer transfer, const iovec* parts, size_t count) {
  msghdr message = {.msg_iov = const_cast<iovec*>(parts), .msg_iovlen = count};
  transfer.message = &message;
  return Move(self, call, transfer);
}

ssize_t MoveBytes(Thread& self, Call call, const Transfer& transfer, const void* bytes,
                  size_t size) {
  const iovec part = {const_cast<void*>(bytes), size};
  return MoveParts(self, call, transfer, &part, 1);
}

}  // namespace

int DrawTransferError(Thread& self, Call call, int descriptor, Kind kind) {
  AwaitDescriptor(self, call, descriptor, kind, /*blocks=*/false);
  size_t size = 0;
  return -InjectFault(self, descriptor, kind == Kind::kSend, size);
}

#define RH_FILE_CALLS(plain, vector, positioned, kind)                                        \
  RH_INTERPOSE(ssize_t, plain, int descriptor, void* bytes, size_t size) {                    \
    Thread* self = Self();                                                                    \
    if (self == nullptr) return RH_REAL(plain)(descriptor, bytes, size);                      \
    return MoveBytes(*self, RH_CALL, {descriptor, kind}, bytes, size);                        \
  }                                                                                           \
  RH_INTERPOSE(ssize_t, vector, int descriptor, const iovec* parts, int count) {              \
    Thread* self = Self();                                                                    \
    if (self == nullptr || count < 0) return RH_REAL(vector)(descriptor, parts, count);       \
    return MoveParts(*self, RH_CALL, {descriptor, kind}, parts, count);                       \
  }                                                                                           \
  RH_INTERPOSE(ssize_t, positioned, int descriptor, void* bytes, size_t size, off_t offset) { \
    Thread* self = Self();                                                                    \
    if (self == nullptr || offset < 0 || TypeOf(descriptor) != S_IFREG) {                     \
      return RH_REAL(positioned)(descriptor, bytes, size, offset);                            \
    }                                                                                         \
    return MoveBytes(*self, RH_CALL, {descriptor, kind, nullptr, -1, offset}, bytes, size);   \
  }                                                                                           \
  RH_ALIAS(positioned, positioned##64);

RH_FILE_CALLS(read, readv, pread, Kind::kReceive)
RH_FILE_CALLS(write, writev, pwrite, Kind::kSend)

RH_INTERPOSE(ssize_t, __read_chk, int descriptor, void* bytes, size_t size, size_t room) {
  if (size > room) abort();
  return Sim_read(descriptor, bytes, size);
}

RH_INTERPOSE(ssize_t, __pread_chk, int descriptor, void* bytes, size_t size, off_t offset,
             size_t room) {
  if (size > room) abort();
  return Sim_pread(descriptor, bytes, size, offset);
}
RH_ALIAS(__pread_chk, __pread64_chk);

RH_INTERPOSE(int, eventfd_read, int descriptor, uint64_t* value) {
  return Sim_read(descriptor, value, sizeof(*value)) == sizeof(*value) ? 0 : -1;
}

RH_INTERPOSE(int, eventfd_write, int descriptor, uint64_t value) {
  return Sim_write(descriptor, &value, sizeof(value)) == sizeof(value) ? 0 : -1;
}

RH_INTERPOSE(ssize_t, recvmsg, int descriptor, msghdr* message, int flags) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(recvmsg)(descriptor, message, flags);
  return Move(*self, RH_CALL, {descriptor, Kind::kReceive, message, flags});
}

RH_INTERPOSE(ssize_t, sendmsg, int descriptor, msghdr* message, int flags) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(sendmsg)(descriptor, message, flags);
  return Move(*self, RH_CALL, {descriptor, Kind::kSend, message, flags});
}

RH_INTERPOSE(ssize_t, recvfrom, int descriptor, void* bytes, size_t size, int flags, void* address,
             socklen_t* address_size) {
  iovec part = {bytes, size};
  msghdr message = {address, address != nullptr ? *address_size : 0, &part, 1, nullptr, 0, 0};
  const ssize_t received = Sim_recvmsg(descriptor, &message, flags);
  if (received >= 0 && address != nullptr) *address_size = message.msg_namelen;
  return received;
}

RH_INTERPOSE(ssize_t, __recvfrom_chk, int descriptor, void* bytes, size_t size, size_t room,
             int flags, void* address, socklen_t* address_size) {
  if (size > room) abort();
  return Sim_recvfrom(descriptor, bytes, size, flags, address, address_size);
}

RH_INTERPOSE(ssize_t, __recv_chk, int descriptor, void* bytes, size_t size, size_t room,
             int flags) {
  return Sim___recvfrom_chk(descriptor, bytes, size, room, flags, nullptr, nullptr);
}

RH_INTERPOSE(ssize_t, recv, int descriptor, void* bytes, size_t size, int flags) {
  return Sim_recvfrom(descriptor, bytes, size, flags, nullptr, nullptr);
}

RH_INTERPOSE(ssize_t, sendto, int descriptor, void* bytes, size_t size, int flags, void* address,
             socklen_t address_size) {
  iovec part = {bytes, size};
  msghdr message = {address, address_size, &part, 1, nullptr, 0, 0};
  return Sim_sendmsg(descriptor, &message, flags);
}

RH_INTERPOSE(ssize_t, send, int descriptor, void* bytes, size_t size, int flags) {
  return Sim_sendto(descriptor, bytes, size, flags, nullptr, 0);
}

RH_INTERPOSE(int, fsync, int descriptor) {
  if (Thread* self = Self()) {
    if (const int error = DrawTransferError(*self, RH_CALL, descriptor, Kind::kSend)) {
      return errno = error, -1;
    }
  }
  // What goes to the overlay need never reach a disk.
  return overlay::IsOn() && TypeOf(descriptor) == S_IFREG ? 0 : RH_REAL(fsync)(descriptor);
}
RH_ALIAS(fsync, fdatasync);

RH_INTERPOSE(int, close, int descriptor) {
  if (Self() != nullptr) clock::RemoveTimer(descriptor);
  return RH_REAL(close)(descriptor);
}

namespace {

uint64_t HashAddress(const sockaddr* address, socklen_t size) {
  if (address->sa_family == AF_INET || address->sa_family == AF_INET6) {
    return reinterpret_cast<const sockaddr_in*>(address)->sin_port;
  }
  const std::string_view name(address->sa_data, std::max<size_t>(size, 2) - sizeof(sa_family_t));
  return Fingerprint(name.substr(0, name.find('\0', 1)));
}

// Otherwise the kernel may hold back small writes, for a time that is not virtual.
void SendAtOnce(int descriptor) {
  const int on = 1;
  SystemCall(SYS_setsockopt, descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
}

}  // namespace

RH_INTERPOSE(int, bind, int descriptor, const sockaddr* address, socklen_t size) {
  const overlay::SocketAddress real(address, size, overlay::Use::kCreate);
  if (real.error() != 0) return errno = real.error() == EEXIST ? EADDRINUSE : real.error(), -1;
  const int result = RH_REAL(bind)(descriptor, real.get(), real.size());
  if (result != 0 || Self() == nullptr) return result;
  const bool internet = address->sa_family == AF_INET || address->sa_family == AF_INET6;
  sockaddr_storage bound{};
  socklen_t bound_size = sizeof(bound);
  SystemCall(SYS_getsockname, descriptor, &bound, &bound_size);
  own_addresses[own_address_count++ % std::size(own_addresses)] =
      HashAddress(internet ? reinterpret_cast<const sockaddr*>(&bound) : address, size);
  journal::summary().fixed_address |=
      internet ? HashAddress(address, size) != 0 : address->sa_data[0] == '\0';
  NoteListener();
  return 0;
}

RH_INTERPOSE(int, connect, int descriptor, const sockaddr* address, socklen_t size) {
  Thread* self = Self();
  if (self != nullptr) {
    AwaitDescriptor(*self, RH_CALL, descriptor, Kind::kSend, false);
    if (DrawFault(*self, kDroppedConnection) != 0) {
      NoteFault(*self, kDroppedConnection, ECONNREFUSED);
      return errno = ECONNREFUSED, -1;
    }
  }
  const overlay::SocketAddress real(address, size, overlay::Use::kRead);
  if (real.error() != 0) return errno = real.error(), -1;
  const int result = RH_REAL(connect)(descriptor, real.get(), real.size());
  if (self == nullptr || (result != 0 && errno != EINPROGRESS)) return result;
  SendAtOnce(descriptor);
  const bool own = std::ranges::contains(own_addresses, HashAddress(address, size));
  own ? static_cast<void>(++own_connections) : NoteOutsider();
  return result;
}

RH_INTERPOSE(int, accept4, int listener, sockaddr* address, socklen_t* size, int flags) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(accept4)(listener, address, size, flags);
  if (const int error =
          AwaitDescriptor(*self, RH_CALL, listener, Kind::kReceive, Blocks(listener, 0))) {
    return errno = -error, -1;
  }
  const int descriptor = RH_REAL(accept4)(listener, address, size, flags);
  if (descriptor < 0) return Failed(*self), descriptor;
  Progressed(*self);
  SendAtOnce(descriptor);
  if (--own_connections < 0) NoteOutsider();
  return descriptor;
}

RH_INTERPOSE(int, accept, int listener, sockaddr* address, socklen_t* size) {
  return Sim_accept4(listener, address, size, 0);
}

}  // namespace racehive::sim
