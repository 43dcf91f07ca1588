void opaque_call(void (*function)(void *), void *argument) { function(argument); }
