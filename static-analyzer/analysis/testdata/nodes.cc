// What lies beside a container is not among its elements, and a view's length is no pointer.
#include <cstdint>
#include <cstdlib>
#include <list>
#include <map>
#include <thread>

struct Pair { long first, second; };
struct Registry {
  std::map<long, Pair> by_key;
  long after_map[4] = {};
  std::list<Pair> in_order;
  long after_list[4] = {};
};

struct View { long* data; uintptr_t size; };
static long viewed, hidden;
static View (*volatile view)() = [] { return View{&viewed, reinterpret_cast<uintptr_t>(&hidden)}; };
static View (*volatile forward)() = [] { return view(); };

static void Work(Registry* registry) {
  for (auto& [key, pair] : registry->by_key) pair.second++; // RACE a
  for (Pair& pair : registry->in_order) pair.second++; // RACE b
  srand(registry->after_map[rand() % 4]); // SAFE
  srand(registry->after_list[rand() % 4]); // SAFE
  *reinterpret_cast<long*>(forward().size) = 1; // RACE c
  srand(*forward().data); // SAFE
}

int main() {
  auto* registry = new Registry;
  registry->by_key[1] = {};
  registry->in_order.push_back({});
  std::thread other(Work, registry);
  Work(registry);
  hidden = 2; // RACE c
  other.join();
}
