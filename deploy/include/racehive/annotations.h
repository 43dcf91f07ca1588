/* Tells Racehive what the code means. Copy this file into your project. It is C and C++, needs no
 * library, and does nothing in a plain build. */
#ifndef RACEHIVE_ANNOTATIONS_H_
#define RACEHIVE_ANNOTATIONS_H_

/* The value of `expression`. A race with an access on this line is reported as suppressed. */
#define RACEHIVE_INTENDED_RACE(expression) (expression)

/* What a thread did before RACEHIVE_HAPPENS_BEFORE(address) is ordered before what another does
 * after a later RACEHIVE_HAPPENS_AFTER of the same address. Nothing is accessed there. */
#define RACEHIVE_HAPPENS_BEFORE(address) RACEHIVE_ORDER_(__tsan_release, address)
#define RACEHIVE_HAPPENS_AFTER(address) RACEHIVE_ORDER_(__tsan_acquire, address)

/* From now on only the calling thread may touch `*pointer`, whatever locks another holds. This
 * lasts until the object is handed over, unconfined or freed, or its scope ends. */
#define RACEHIVE_CONFINE(pointer) RACEHIVE_CONFINE_BYTES(pointer, sizeof(*(pointer)))
/* The owner gives the object up. No thread may touch it until one confines it again. */
#define RACEHIVE_HAND_OVER(pointer) RACEHIVE_HAND_OVER_BYTES(pointer, sizeof(*(pointer)))
/* The owner lets any thread touch the object again. */
#define RACEHIVE_UNCONFINE(pointer) RACEHIVE_UNCONFINE_BYTES(pointer, sizeof(*(pointer)))

/* The same, for a buffer. */
#define RACEHIVE_CONFINE_BYTES(address, size) RACEHIVE_OWN_(__racehive_confine, address, size)
#define RACEHIVE_HAND_OVER_BYTES(address, size) RACEHIVE_OWN_(__racehive_hand_over, address, size)
#define RACEHIVE_UNCONFINE_BYTES(address, size) RACEHIVE_OWN_(__racehive_unconfine, address, size)

#ifdef __RACEHIVE__
#ifdef __cplusplus
extern "C" {
#endif
void __tsan_release(void* address);
void __tsan_acquire(void* address);
/* The compiler fills in the last argument. */
void __racehive_confine(const volatile void*, unsigned long, unsigned long)
    __attribute__((nothrow));
void __racehive_hand_over(const volatile void*, unsigned long, unsigned long)
    __attribute__((nothrow));
void __racehive_unconfine(const volatile void*, unsigned long, unsigned long)
    __attribute__((nothrow));
#ifdef __cplusplus
}
#endif
#define RACEHIVE_ORDER_(function, address) function((void*)(address))
#define RACEHIVE_OWN_(function, address, size) function(address, size, 0)
#else
#define RACEHIVE_ORDER_(function, address) ((void)sizeof(address))
#define RACEHIVE_OWN_(function, address, size) ((void)sizeof(address), (void)sizeof(size))
#endif

#endif /* RACEHIVE_ANNOTATIONS_H_ */
