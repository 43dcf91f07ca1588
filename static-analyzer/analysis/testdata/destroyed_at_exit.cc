// A global's destructor is placed at its declaration, and not among the other lines that free.
#include <thread>
#include <vector>

static std::vector<long> counts; // RACE a

int main() {
  counts.resize(8);
  long* first = counts.data();
  std::thread([first] { ++*first; }).detach(); // RACE a
}
