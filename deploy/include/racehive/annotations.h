/* Tells Racehive what the code means. Copy this file into your project. It is C and C++, needs no
 * library, and does nothing in a plain build. */
#ifndef RACEHIVE_ANNOTATIONS_H_
#define RACEHIVE_ANNOTATIONS_H_

/* The value of `expression`. A race with an access on this line is reported as suppressed. */
#define RACEHIVE_INTENDED_RACE(expression) (expression)

/* What a thread did before RACEHIVE_HAPPENS_BEFORE(address) is ordered before what another does
 * after a later RACEHIVE_HAPPENS_AFTER of the same address. Nothing is accessed there. */
#ifdef __RACEHIVE__
#ifdef __cplusplus
extern "C" {
#endif
void __tsan_release(void* address);
void __tsan_acquire(void* address);
#ifdef __cplusplus
}
#endif
#define RACEHIVE_HAPPENS_BEFORE(address) __tsan_release((void*)(address))
#define RACEHIVE_HAPPENS_AFTER(address) __tsan_acquire((void*)(address))
#else
#define RACEHIVE_HAPPENS_BEFORE(address) ((void)sizeof(address))
#define RACEHIVE_HAPPENS_AFTER(address) ((void)sizeof(address))
#endif

#endif /* RACEHIVE_ANNOTATIONS_H_ */
