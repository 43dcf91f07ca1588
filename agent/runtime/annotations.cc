// ThreadSanitizer's ordering annotations. The plugin hooks their calls, as it does a semaphore's,
// so they only have to exist. A program's own definitions win.
extern "C" {
[[gnu::weak]] void __tsan_release(void* /*address*/) {}
[[gnu::weak]] void __tsan_acquire(void* /*address*/) {}
[[gnu::weak]] void AnnotateHappensBefore(const char* /*file*/, int /*line*/, void* /*address*/) {}
[[gnu::weak]] void AnnotateHappensAfter(const char* /*file*/, int /*line*/, void* /*address*/) {}
}
