// A FILE reads and writes through a table of functions, which glibc exports. Replacing those two
// entries covers every stdio call, however it buffers.
#include "agent/sim/streams.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <span>

#include "agent/sim/io_calls.h"
#include "agent/sim/scheduler.h"

namespace racehive::sim {
namespace {

using Transfer = ssize_t (*)(FILE* stream, void* bytes, ssize_t size);

// The entries of `struct _IO_jump_t`, whose size is part of glibc's ABI.
constexpr size_t kTableEntries = 21;

Transfer real_read;
Transfer real_write;

// A short transfer would not show, since stdio tries again.
bool Fails(FILE* stream, Call call, Kind kind) {
  Thread* self = Self();
  if (self == nullptr || stream->_fileno <= STDERR_FILENO) return false;
  ++self->stream_locks;
  const int error = DrawTransferError(*self, call, stream->_fileno, kind);
  error != 0 ? Failed(*self) : Progressed(*self);
  --self->stream_locks;
  if (error == 0) return false;
  stream->_flags |= _IO_ERR_SEEN;
  errno = error;
  return true;
}

ssize_t Read(FILE* stream, void* bytes, ssize_t size) {
  return Fails(stream, RH_CALL, Kind::kReceive) ? -1 : real_read(stream, bytes, size);
}

// Returns how many bytes were written, also on failure.
ssize_t Write(FILE* stream, void* bytes, ssize_t size) {
  return Fails(stream, RH_CALL, Kind::kSend) ? 0 : real_write(stream, bytes, size);
}

}  // namespace

void InterposeOnStreams() {
  real_read = reinterpret_cast<Transfer>(dlsym(RTLD_NEXT, "_IO_file_read"));
  real_write = reinterpret_cast<Transfer>(dlvsym(RTLD_NEXT, "_IO_file_write", "GLIBC_2.2.5"));
  const auto page_size = static_cast<uintptr_t>(getpagesize());
  for (const char* name : {"_IO_file_jumps", "_IO_wfile_jumps"}) {
    auto* table = static_cast<Transfer*>(dlsym(RTLD_NEXT, name));
    for (Transfer& entry : std::span(table, table != nullptr ? kTableEntries : 0)) {
      if (entry == nullptr || (entry != real_read && entry != real_write)) continue;
      // The page stays writable: in some versions it also holds the library's variables.
      void* page = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(&entry) & -page_size);
      if (mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
        entry = entry == real_read ? Read : Write;
      }
    }
  }
}

}  // namespace racehive::sim
