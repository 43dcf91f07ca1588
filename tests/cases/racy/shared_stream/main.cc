// Unlike std::cout, a string stream is not thread-safe.
#include <chrono>
#include <sstream>
#include <thread>

std::ostringstream journal;

int main() {
  const auto note = [](int number) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20 * number));
    journal << "entry " << number;  // RACE a
  };
  std::jthread first(note, 0), second(note, 1);
}
