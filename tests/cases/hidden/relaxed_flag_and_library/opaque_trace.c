_Thread_local const char *last_event;

void trace(const char *event) { last_event = event; }
