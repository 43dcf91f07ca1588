#include "agent/runtime/extents.h"

#include <string.h>
#include <sys/socket.h>

#include <algorithm>

#include "agent/runtime/heap_blocks.h"

// Weak, since the program may be C.
extern "C" {
[[gnu::weak]] extern const char _ZSt4cout[], _ZSt4cerr[], _ZSt4clog[];
[[gnu::weak]] extern const char _ZSt5wcout[], _ZSt5wcerr[], _ZSt5wclog[];
}

namespace racehive::runtime {
namespace {

bool IsStandardStream(const char* stream) {
  const char* const standard[] = {_ZSt4cout,  _ZSt4cerr,  _ZSt4clog,
                                  _ZSt5wcout, _ZSt5wcerr, _ZSt5wclog};
  return std::ranges::contains(standard, stream);
}

// Letters and prefixes are left out, and a base of zero may turn out to be eight.
uint64_t NumberLength(const char* text, uint8_t base) {
  if (base == 1 || base > 36) return 0;
  const int digits = base == 0 ? 8 : std::min<int>(base, 10);
  const char* next = text;
  while (*next == ' ') ++next;
  if (*next == '-' || *next == '+') ++next;
  while (*next >= '0' && *next < '0' + digits) ++next;
  return next - text + 1;
}

uint64_t Scanned(abi::Extent extent, const char* text, uint64_t size) {
  const uint64_t limit = size >> abi::kScanOperandBits;
  const uint64_t operand = size - (limit << abi::kScanOperandBits);
  for (uint64_t i = 0; i < limit; ++i) {
    const char byte = text[i];
    const bool stops = extent == abi::Extent::kCompared
                           ? byte != reinterpret_cast<const char*>(operand)[i]
                           : byte == static_cast<char>(operand);
    if (stops || (byte == 0 && extent != abi::Extent::kSearched)) return i + 1;
  }
  return limit;
}

}  // namespace

Buffers BuffersOf(abi::Extent extent, const void* address, uint64_t size) {
  uint64_t count = size >> abi::kScanOperandBits;
  const uint64_t bytes = size - (count << abi::kScanOperandBits);
  // A call that failed may have been given any address.
  if (address == nullptr || bytes == 0) return {};
  if (extent == abi::Extent::kMessage) {
    count = static_cast<const msghdr*>(address)->msg_iovlen;
    address = static_cast<const msghdr*>(address)->msg_iov;
  }
  if (address == nullptr || count > UIO_MAXIOV) return {};
  return {{static_cast<const iovec*>(address), count}, bytes};
}

uint64_t SizeOf(abi::Extent extent, const void* address, uint64_t size) {
  const auto* text = static_cast<const char*>(address);
  switch (extent) {
    case abi::Extent::kBytes:
    case abi::Extent::kIoVector:
    case abi::Extent::kMessage:
      return size;
    case abi::Extent::kString:
      return std::min<uint64_t>(strnlen(text, size) + 1, size);
    case abi::Extent::kMallocBlock:
    case abi::Extent::kNewBlock:
      return BlockSize(address, extent == abi::Extent::kNewBlock);
    case abi::Extent::kVtable:
      return *static_cast<const volatile uint64_t*>(address) == size ? 0 : sizeof(void*);
    case abi::Extent::kStream:
      return IsStandardStream(text) ? 0 : 1;
    case abi::Extent::kCompared:
    case abi::Extent::kSearched:
    case abi::Extent::kSearchedString:
      return Scanned(extent, text, size);
    case abi::Extent::kNumber:
      return NumberLength(text, size);
  }
  return 0;
}

}  // namespace racehive::runtime
