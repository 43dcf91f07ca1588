// Waiting for any of several descriptors, or for a child process.
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>

#include <algorithm>
#include <span>

#include "agent/runtime/system.h"
#include "agent/sim/clock.h"
#include "agent/sim/interpose.h"
#include "agent/sim/scheduler.h"
#include "agent/sim/signals.h"

namespace racehive::sim {
namespace {

using runtime::SystemCall;

constexpr timespec kAtOnce = {};

// False if a signal came first. `lowest` is the lowest descriptor, as far as that is known.
template <typename Ready>
bool AwaitEvents(Thread& self, Call call, uint32_t lowest, const timespec* timeout,
                 const sigset_t* mask, const Ready& ready) {
  const TemporaryMask temporary(self, mask);
  const Result result =
      Await(self, {.kind = Kind::kPoll, .object = lowest, .call = call},
            {.ready = [](const void* test) { return (*static_cast<const Ready*>(test))(); },
             .argument = &ready,
             .deadline = clock::After(timeout),
             .interruption = Interruption::kAlways,
             .cancellable = true});
  if (result == Result::kInterrupted) errno = EINTR;
  return result != Result::kInterrupted;
}

// A timeout in milliseconds, where a negative one is none.
class Milliseconds {
 public:
  explicit Milliseconds(int count)
      : length_(clock::ToTimespec(count * clock::kMillisecond)), endless_(count < 0) {}
  const timespec* get() const { return endless_ ? nullptr : &length_; }

 private:
  timespec length_;
  bool endless_;
};

struct Children {
  idtype_t type;
  id_t id;
  int options;
};

// False if a signal came first.
bool AwaitChild(Call call, const Children& children) {
  Thread* self = Self();
  if (self == nullptr) return true;
  const auto has_news = [](const void* argument) {
    const auto& [type, id, options] = *static_cast<const Children*>(argument);
    siginfo_t news{};
    return SystemCall(SYS_waitid, type, id, &news, options | WNOHANG | WNOWAIT, nullptr) != 0 ||
           news.si_pid != 0;
  };
  const Result result = Await(*self, {.kind = Kind::kChildWait, .call = call},
                              {.ready = has_news,
                               .argument = &children,
                               .deadline = (children.options & WNOHANG) != 0 ? 0 : kNever,
                               .interruption = Interruption::kUnlessRestarted,
                               .cancellable = true});
  if (result == Result::kInterrupted) errno = EINTR;
  return result != Result::kInterrupted;
}

}  // namespace

RH_INTERPOSE(int, ppoll, pollfd* wanted, nfds_t count, const timespec* timeout,
             const sigset_t* mask) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(ppoll)(wanted, count, timeout, mask);
  uint32_t lowest = UINT32_MAX;
  for (const pollfd& one : std::span(wanted, count)) lowest = std::min<uint32_t>(lowest, one.fd);
  const auto ready = [&] { return SystemCall(SYS_poll, wanted, count, 0) != 0; };
  if (!AwaitEvents(*self, RH_CALL, lowest, timeout, mask, ready)) return -1;
  return RH_REAL(ppoll)(wanted, count, &kAtOnce, nullptr);
}
RH_ALIAS(ppoll, __ppoll_chk);

RH_INTERPOSE(int, poll, pollfd* wanted, nfds_t count, int timeout) {
  return Sim_ppoll(wanted, count, Milliseconds(timeout).get(), nullptr);
}
RH_ALIAS(poll, __poll_chk);

RH_INTERPOSE(int, pselect, int count, fd_set* reads, fd_set* writes, fd_set* errors,
             const timespec* timeout, const sigset_t* mask) {
  Thread* self = Self();
  if (self == nullptr || count < 0 || count > FD_SETSIZE) {
    return RH_REAL(pselect)(count, reads, writes, errors, timeout, mask);
  }
  const auto ready = [&] {
    fd_set copies[3] = {};
    fd_set* copy = copies;
    for (const fd_set* set : {reads, writes, errors}) {
      if (set != nullptr) __builtin_memcpy(copy, set, (count + 7) / 8);
      ++copy;
    }
    timeval at_once{};
    return SystemCall(SYS_select, count, &copies[0], &copies[1], &copies[2], &at_once) != 0;
  };
  const uint32_t lowest = count > 0 && reads != nullptr && FD_ISSET(0, reads) ? 0 : UINT32_MAX;
  if (!AwaitEvents(*self, RH_CALL, lowest, timeout, mask, ready)) return -1;
  return RH_REAL(pselect)(count, reads, writes, errors, &kAtOnce, nullptr);
}

RH_INTERPOSE(int, select, int count, fd_set* reads, fd_set* writes, fd_set* errors,
             timeval* timeout) {
  if (Self() == nullptr) return RH_REAL(select)(count, reads, writes, errors, timeout);
  if (timeout == nullptr) return Sim_pselect(count, reads, writes, errors, nullptr, nullptr);
  const timespec length = clock::ToTimespec(*timeout);
  const int64_t deadline = clock::After(&length);
  const int result = Sim_pselect(count, reads, writes, errors, &length, nullptr);
  *timeout = clock::ToTimeval(std::max<int64_t>(deadline - clock::Now(), 0));
  return result;
}

RH_INTERPOSE(int, epoll_pwait2, int set, epoll_event* events, int most, const timespec* timeout,
             const sigset_t* mask) {
  Thread* self = Self();
  if (self == nullptr) return RH_REAL(epoll_pwait2)(set, events, most, timeout, mask);
  const auto ready = [&] {
    pollfd wanted = {.fd = set, .events = POLLIN};
    return SystemCall(SYS_poll, &wanted, 1, 0) != 0;
  };
  if (!AwaitEvents(*self, RH_CALL, set, timeout, mask, ready)) return -1;
  return static_cast<int>(WithErrno(SystemCall(SYS_epoll_wait, set, events, most, 0)));
}

RH_INTERPOSE(int, epoll_pwait, int set, epoll_event* events, int most, int timeout,
             const sigset_t* mask) {
  if (Self() == nullptr) return RH_REAL(epoll_pwait)(set, events, most, timeout, mask);
  return Sim_epoll_pwait2(set, events, most, Milliseconds(timeout).get(), mask);
}

RH_INTERPOSE(int, epoll_wait, int set, epoll_event* events, int most, int timeout) {
  return Sim_epoll_pwait(set, events, most, timeout, nullptr);
}

RH_INTERPOSE(int, waitid, idtype_t type, id_t id, siginfo_t* news, int options) {
  return AwaitChild(RH_CALL, {type, id, options}) ? RH_REAL(waitid)(type, id, news, options) : -1;
}

RH_INTERPOSE(pid_t, wait4, pid_t child, int* status, int options, struct rusage* usage) {
  const idtype_t type = child > 0 ? P_PID : child == -1 ? P_ALL : P_PGID;
  if (!AwaitChild(RH_CALL,
                  {type, static_cast<id_t>(child < 0 ? -child : child), options | WEXITED})) {
    return -1;
  }
  return RH_REAL(wait4)(child, status, options, usage);
}

RH_INTERPOSE(pid_t, waitpid, pid_t child, int* status, int options) {
  return Sim_wait4(child, status, options, nullptr);
}

RH_INTERPOSE(pid_t, wait, int* status) { return Sim_wait4(-1, status, 0, nullptr); }

}  // namespace racehive::sim
