// Each race is inside the library, and is reported at the lines that call it.
#include <expected>
#include <flat_map>
#include <format>
#include <string>
#include <thread>

std::flat_map<int, int> counts = {{1, 0}};
std::expected<int, long> outcome;
long total;

int main() {
  std::jthread writer([] {
    counts[1] = 5;  // RACE a
    outcome = std::unexpected(3L);  // RACE b
    total = 7;  // RACE c
  });
  int sum = counts.at(1);  // RACE a
  sum += outcome.has_value();  // RACE b
  sum += std::format("{}", total).size();  // RACE c
  return sum > 100;
}
