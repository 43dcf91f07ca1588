// Heap blocks pass between threads through allocations inside libstdc++ and libc.
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

char *volatile escaped[4];

static void touch(int thread, char *text) {
  escaped[thread] = text;
  text[20] = 'x';
}

static void work(int thread) {
  for (int round = 0; round < 40; round++) {
    std::string text(3000, 'a');
    text.append(text);
    touch(thread, text.data());
    std::ostringstream stream;
    stream << text << round;
    std::string copy = stream.str();
    touch(thread, &copy[0]);
    char *line = nullptr;
    if (asprintf(&line, "%s", text.c_str()) > 0) touch(thread, line);
    free(line);
    std::this_thread::yield();
  }
}

int main() {
  mallopt(M_ARENA_MAX, 1);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; i++) threads.emplace_back(work, i);
  for (auto &thread : threads) thread.join();
}
