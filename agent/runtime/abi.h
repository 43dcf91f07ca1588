// What the plugin emits and the runtime reads. Every module (an executable or a shared library)
// links its own copy of the runtime, so all symbols here are hidden and reached without the PLT.
#pragma once

#include <cstdint>

namespace racehive::abi {

// One byte for each `Region`, and nothing else. Under an agent these pages are mapped onto the
// control file, so that the agent arms code by storing to them. Read them with volatile loads.
inline constexpr char kFlagsSection[] = "racehive_flags";
// The eight bytes of `CandidateList.build_id`, once in each module.
inline constexpr char kBuildSection[] = "racehive_build";
// Pointers that are null when code that the analysis took as hooked is not: a weak reference to
// each unit that this one calls, and a plain null for a function that has changed since. The
// process then proves races by collision only.
inline constexpr char kUnitsSection[] = "racehive_units";
// Pointers to the inline functions of which the linker or the loader may pick a copy from another
// compiler, with the same effect. A copy with hooks has `kSignature` just before its entry.
inline constexpr char kInlineSection[] = "racehive_inline";
inline constexpr uint64_t kSignature = 0x64656b6f6f486852;
// The fingerprints of the names of the external functions whose entries have no hooks, because the
// analysis took all their callers to have some. Writable.
inline constexpr char kTrustingSection[] = "racehive_trusting";
// The link defines this symbol if code without hooks names such a function after all.
inline constexpr char kCalledUnseen[] = "__racehive_called_unseen";

enum class Mode : uint8_t { kRead, kWrite, kAtomicRead, kAtomicWrite, kFree };

constexpr bool Reads(Mode mode) { return mode == Mode::kRead || mode == Mode::kAtomicRead; }

// What the `size` of a probe means.
enum class Extent : uint8_t {
  kBytes,
  kString,       // The string with its terminator, but at most `size` bytes.
  kMallocBlock,  // The block that free or realloc is given. `size` is ignored.
  kNewBlock,     // The block that an unsized operator delete is given. `size` is ignored.
  kVtable,       // `size` is the pointer being stored. Storing the same one is no access.
  kStream,       // One byte of a C++ stream, or none of a standard one such as std::cout.
  // The bytes that a comparison or a search gets to. `size` has a limit above its low
  // `kScanOperandBits`, and in them the other string, the byte that is looked for, or the base.
  kCompared,
  kSearched,
  kSearchedString,
  kNumber,
  // The buffers that the address describes. `size` has the number of iovecs above those bits, and
  // in them the most bytes.
  kIoVector,
  kMessage,
};

constexpr bool IsScattered(Extent extent) { return extent >= Extent::kIoVector; }

inline constexpr int kScanOperandBits = 48;

// Writable. Copies of a site that inlining made within a unit share one.
struct Site {
  uint64_t id;
  Mode mode : 3;
  Extent extent : 4;
  // Probed twice: with the size `kCallBegins` before the call and its hooks, and with the real size
  // after them.
  uint8_t after_call : 1;
  // These keep constants out of the code. A probe's size is undefined if `bytes` stands for it, and
  // `offset` is added to its address.
  uint8_t bytes;
  int16_t offset;
  // A probe does nothing while this is zero, and one in a loop tests it first. It and the rest
  // start as zero.
  uint8_t armed;
  uint8_t spent;
  uint16_t index;

  const void* Address(const void* base) const { return static_cast<const char*>(base) + offset; }
  uint64_t Size(uint64_t size) const { return bytes != 0 ? bytes : size; }
};

inline constexpr uint64_t kNoLimit = INT64_MAX;
inline constexpr uint64_t kCallBegins = UINT64_MAX;

// Code with a fast copy and a probed one: a function, a loop, or a stretch of guarded sites. While
// its flag is set, the code calls `__racehive_enter` and takes the probed copy. The runtime clears
// the flag of a region that is hot or has no task, so smaller regions let it see more.
//
// Writable, and followed by `site_count` offsets (int32_t) from the region to its sites.
struct Region {
  int32_t flag;  // The offset from the region to its byte in `kFlagsSection`.
  uint32_t site_count;
  // These start as zero.
  uint32_t round;
  uint32_t entries;
};

// Added to the offset of a site that also has a smaller region, inside this one's probed copy. That
// region is released when the site is hot, so this one need not be.
inline constexpr int32_t kNestedSite = 1;

// Releases are reported before the operation, and acquires after it. The probe of an operation
// comes before both. Where an event has an object, a null one means that the call failed.
enum class Sync : uint32_t {
  kBeforeLock,
  kLocked,
  kLockedShared,
  kUnlock,
  kRelease,  // Semaphores, barriers, guards and annotations.
  kAcquire,
  kAtomicRelease,  // `size` bytes. Relaxed operations have neither.
  kAtomicAcquire,
  kJoined,           // The object is the pthread_t.
  kAllocated,        // `size` bytes.
  kAllocatedString,  // A new string.
  kFree,             // `size` bytes.
  kFreeMallocBlock,
  kFreeNewBlock,
  // These have no object.
  kFenceRelease,
  kFenceAcquire,
  kSend,
  kReceive,
  kIntoUnknown,  // Before a call of unknown code, and before leaving a function that it may call.
  kFromUnknown,  // After such a call, at such a function's entry, at landing pads and after setjmp.
  // Before an atomic operation that has no release hook. They order nothing, and are only switch
  // points for `racehive sim`.
  kBeforeAtomicLoad,  // `size` bytes.
  kBeforeAtomicStore,
};

// Added to an event whose object no unknown code can reach.
inline constexpr uint32_t kPrivate = 1 << 8;

// Rare enough to be reported always, with no guard.
enum class ThreadEvent : uint32_t {
  kSpawn,   // Before a call that starts a thread, which reports `kBegin` with the same object.
  kBegin,   // At the entry of the new thread's first function.
  kCancel,  // Before pthread_cancel. The object is the pthread_t.
  kLoad,    // Before dlopen.
  kLoaded,  // After it. The object is its result.
  kLookUp,  // Before dlsym. The object is the name.
};

}  // namespace racehive::abi

#pragma GCC visibility push(hidden)
extern "C" {

// The guard of `__racehive_sync`. Read it with a volatile load.
extern uint8_t __racehive_tracking;

// None of these four unwinds or changes errno. A probe's return address names its access, so the
// call carries the access's debug location and is neither merged nor a tail call; the same goes for
// the hooks of locks and of thread starts.
[[clang::preserve_most]] void __racehive_enter(racehive::abi::Region* region);
[[clang::preserve_most]] void __racehive_probe(racehive::abi::Site* site, const void* address,
                                               uint64_t size);
[[clang::preserve_most]] void __racehive_sync(uint32_t event, const void* object, uint64_t size);
[[clang::preserve_most]] void __racehive_thread(racehive::abi::ThreadEvent event,
                                                const void* object);

// Called with no guard, in a program that confines objects, where the life of some memory begins or
// ends. `event` is one of `kAllocated` to `kFreeNewBlock`.
[[clang::preserve_most]] void __racehive_renew(racehive::abi::Sync event, const void* object,
                                               uint64_t size);
// The functions behind racehive/annotations.h. `site` is zero where the analysis has not seen the
// call, and the bytes then have no owner.
void __racehive_confine(const void* address, uint64_t size, uint64_t site);
void __racehive_hand_over(const void* address, uint64_t size, uint64_t site);
void __racehive_unconfine(const void* address, uint64_t size, uint64_t site);

// Called in place of pthread_create, thrd_create, and pthread_once or call_once, with the function
// that they replace as an added argument. `privacy` is `kPrivate` or zero.
int __racehive_posix_create(void* thread, const void* attributes, void* start, void* argument,
                            int (*create)(void*, const void*, void*, void*));
int __racehive_c11_create(void* thread, void* start, void* argument,
                          int (*create)(void*, void*, void*));
int __racehive_once(void* control, void (*routine)(), int (*once)(void*, void (*)()),
                    uint32_t privacy);
}
#pragma GCC visibility pop
