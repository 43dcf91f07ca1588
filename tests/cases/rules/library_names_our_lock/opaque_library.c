#include <pthread.h>

extern pthread_mutex_t big_lock;

void library_enter(void) { pthread_mutex_lock(&big_lock); }

void library_leave(void) { pthread_mutex_unlock(&big_lock); }
