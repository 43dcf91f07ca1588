// An implementation of the runtime's ABI that prints what instrumented code reports. ARM in the
// environment chooses when regions are armed: `never`, `always`, or `random`, which flips the
// flags at every event so that execution keeps crossing between the copies.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/runtime/abi.h"
#include "agent/runtime/link_check.h"

using namespace racehive::abi;

extern "C" {
extern uint8_t __start_racehive_flags[] __attribute__((weak));
extern uint8_t __stop_racehive_flags[] __attribute__((weak));
uint8_t __racehive_tracking;
}

namespace {

struct Watched {
  const char* start;
  size_t size;
  const char* name;
};
Watched watched[32];
int watched_count;
bool flipping;
unsigned seed = 1;

void Print(const char* what, const void* address, uint64_t size) {
  for (int i = 0; i < watched_count; ++i) {
    const size_t offset = static_cast<const char*>(address) - watched[i].start;
    if (offset >= watched[i].size) continue;
    if (size == kCallBegins) {
      printf("%s %s+%zu begins\n", what, watched[i].name, offset);
    } else {
      printf("%s %s+%zu %lu\n", what, watched[i].name, offset, size);
    }
    return;
  }
}

void Flip() {
  if (!flipping) return;
  for (uint8_t* flag = __start_racehive_flags; flag != __stop_racehive_flags; ++flag) {
    *flag = rand_r(&seed) % 4 != 0;
  }
}

}  // namespace

extern "C" {

void arm(int on) {
  for (uint8_t* flag = __start_racehive_flags; flag != __stop_racehive_flags; ++flag) *flag = on;
}

// Only events on watched memory, and those with no object, are printed.
void watch(const void* start, size_t size, const char* name) {
  watched[watched_count++] = {static_cast<const char*>(start), size, name};
}

int has_unhooked_code() { return ReachesUnhookedCode(); }

[[clang::preserve_most]] void __racehive_enter(Region* region) {
  char* const base = reinterpret_cast<char*>(region);
  const auto* flag = reinterpret_cast<uint8_t*>(base + region->flag);
  if (flag < __start_racehive_flags || flag >= __stop_racehive_flags) abort();
  const auto* offsets = reinterpret_cast<int32_t*>(region + 1);
  for (uint32_t i = 0; i < region->site_count; ++i) {
    reinterpret_cast<Site*>(base + (offsets[i] & ~kNestedSite))->armed = 1;
  }
  Flip();
}

[[clang::preserve_most]] void __racehive_probe(Site* site, const void* address, uint64_t size) {
  static const char* const kModes[] = {"read", "write", "atomic-read", "atomic-write", "free"};
  if (!site->armed) abort();
  address = site->Address(address);
  size = site->Size(size);
  if (site->extent == Extent::kString) size = strnlen(static_cast<const char*>(address), size) + 1;
  if (site->extent == Extent::kVtable) size = sizeof(void*);
  Print(kModes[static_cast<int>(site->mode)], address, size);
}

[[clang::preserve_most]] void __racehive_sync(uint32_t event, const void* object, uint64_t size) {
  static const char* const kEvents[] = {
      "before-lock",    "locked",         "locked-shared", "unlock",        "release",
      "acquire",        "atomic-release", "atomic-acquire", "joined",       "allocated",
      "allocated-string", "freed",        "freed-malloc",  "freed-new",     "fence-release",
      "fence-acquire",  "send",           "receive",       "into-unknown",  "from-unknown",
      "before-load", "before-store"};
  if (!__racehive_tracking) return;
  char name[32];
  snprintf(name, sizeof name, "%s%s", event & kPrivate ? "private-" : "", kEvents[event & 0xff]);
  if ((event & 0xff) == static_cast<uint32_t>(Sync::kJoined) || object == nullptr) {
    puts(name);
  } else {
    Print(name, object, size);
  }
}

[[clang::preserve_most]] void __racehive_thread(ThreadEvent event, const void* object) {
  static const void* spawned;
  if (event == ThreadEvent::kSpawn) spawned = object;
  if (__racehive_tracking && event == ThreadEvent::kBegin && object == spawned) puts("began");
}

int __racehive_posix_create(void* thread, const void* attributes, void* start, void* argument,
                            int (*create)(void*, const void*, void*, void*)) {
  if (__racehive_tracking) puts("posix-create");
  return create(thread, attributes, start, argument);
}

int __racehive_c11_create(void* thread, void* start, void* argument,
                          int (*create)(void*, void*, void*)) {
  if (__racehive_tracking) puts("c11-create");
  return create(thread, start, argument);
}

int __racehive_once(void* control, void (*routine)(), int (*once)(void*, void (*)()), uint32_t) {
  if (__racehive_tracking) puts("once");
  return once(control, routine);
}

__attribute__((constructor(101))) static void Start() {
  const char* const mode = getenv("ARM");
  if (mode == nullptr || strcmp(mode, "never") == 0) return;
  flipping = strcmp(mode, "random") == 0;
  arm(1);
}
}
