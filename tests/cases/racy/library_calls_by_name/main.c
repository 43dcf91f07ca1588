// The library is never given the function. It knows its name, and calls it on a thread of its own.
void library_start(void);
void library_stop(void);

int events;

void on_event(void) {
  events++;  // RACE a
}

int main(void) {
  library_start();
  on_event();
  library_stop();
}
