// What test programs may ask of recorder.cc.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
void arm(int on);
void watch(const void* start, size_t size, const char* name);
int has_unhooked_code(void);
extern volatile unsigned char __racehive_tracking;
#ifdef __cplusplus
}
#endif

#define WATCH(object) watch(&(object), sizeof(object), #object)
