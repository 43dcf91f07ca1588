// `exit` destroys the vector, so no line of the program is on that stack.
#include <chrono>
#include <thread>
#include <vector>

static std::vector<long> counts;  // RACE a

int main() {
  counts.resize(8);
  long* first = counts.data();
  std::thread([first] { first[4] = 1; }).detach();  // RACE a
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
}
