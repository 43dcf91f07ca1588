// Threads may share std::cout and std::cerr, also through a reference.
#include <iostream>
#include <string>
#include <thread>

[[gnu::noinline]] void Log(std::ostream& out, int number) {
  out << std::string("worker ") << number << '\n' << std::flush;
}

int main() {
  const auto work = [](int number) {
    Log(std::cout, number);
    Log(std::cerr, number);
    std::cout << "done " << number << std::endl;
  };
  std::jthread first(work, 1), second(work, 2);
}
