// A link shortener that answers the requests in a file, one to a line.

#include <fstream>
#include <string>

#include "janitor.h"
#include "log.h"
#include "monitor.h"
#include "service.h"
#include "store.h"

int main(int argc, char** argv) {
  std::ifstream requests(argc > 1 ? argv[1] : "/dev/stdin");
  if (!requests) {
    Log("cannot read the requests");
    return 1;
  }
  constexpr int kWorkers = 3;
  Store store;
  Janitor janitor;
  janitor.Attach(&store);
  Monitor monitor;
  Service service(store, kWorkers);
  monitor.Ready(kWorkers);
  for (std::string line; std::getline(requests, line);) service.Submit(line);
}
