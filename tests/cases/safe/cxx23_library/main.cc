// Parts of the library that are thread-safe, or only read, and whose code is in its headers.
#include <atomic>
#include <flat_map>
#include <format>
#include <functional>
#include <generator>
#include <iostream>
#include <list>
#include <memory>
#include <print>
#include <stop_token>
#include <string>
#include <syncstream>
#include <thread>
#include <vector>

const std::flat_map<int, std::string> names = {{0, "zero"}, {1, "one"}, {2, "two"}};
std::list<int> numbers = {1, 2, 3};
std::atomic<std::shared_ptr<const std::string>> latest;

std::generator<int> Numbers() {
  for (const int number : numbers) co_yield number;
}

void Work(const std::stop_token& stop, int id) {
  std::atomic<int> stops = 0;
  const std::stop_callback on_stop(stop, [&] { ++stops; });
  for (const int number : Numbers()) {
    latest.store(std::make_shared<std::string>(std::format("{} {:.1f}", names.at(id), number / 2.0)));
    std::println("{} {}", *latest.load(), numbers);
    std::println(stderr, "{}", id);
    std::println(std::cout, "{}", names.size());
    std::osyncstream(std::cout) << *latest.load() << '\n';
  }
}

int main() {
  std::vector<std::jthread> threads;
  for (int id = 0; id < 3; ++id) {
    std::move_only_function<void(std::stop_token)> task = [id](std::stop_token stop) { Work(stop, id); };
    threads.emplace_back(std::move(task));
  }
}
