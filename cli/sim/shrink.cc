#include "cli/sim/shrink.h"

#include <algorithm>
#include <utility>

namespace racehive::sim {
namespace {

class Shrinker {
 public:
  Shrinker(Run failure, const ScriptRunner& execute)
      : best_(std::move(failure)), execute_(execute) {}

  // Delta debugging: drops ever smaller stretches of switches.
  bool DropStretches() {
    bool shrunk = false;
    for (size_t length = size(); length > 0 && !spent_; length = std::min(length / 2, size())) {
      for (size_t start = 0; start < size() && !spent_;) {
        Script script = best_.script;
        const auto first = script.switches.begin() + start;
        script.switches.erase(first, first + std::min(length, size() - start));
        Try(script) ? shrunk = true : start += length;
      }
    }
    return shrunk;
  }

  // A switch to a thread that soon gives way again may be a detour to the thread after it.
  bool CutDetours() {
    bool shrunk = false;
    for (size_t index = 0; index + 1 < size() && !spent_;) {
      Script script = best_.script;
      script.switches[index].next = script.switches[index + 1].next;
      script.switches.erase(script.switches.begin() + index + 1);
      Try(script) ? shrunk = true : ++index;
    }
    return shrunk;
  }

  Run Take() { return std::move(best_); }

 private:
  size_t size() const { return best_.script.switches.size(); }

  // A run records only the switches that it really made, which may be fewer still.
  bool Try(const Script& script) {
    std::optional<Run> run = execute_(script);
    spent_ = !run;
    if (!run || !run->FailsLike(best_) || run->script.process != script.process ||
        run->script.switches.size() >= size()) {
      return false;
    }
    best_ = *std::move(run);
    return true;
  }

  Run best_;
  const ScriptRunner& execute_;
  bool spent_ = false;
};

}  // namespace

Run Shrink(Run failure, const ScriptRunner& execute) {
  Shrinker shrinker(std::move(failure), execute);
  while (shrinker.DropStretches() || shrinker.CutDetours()) {
  }
  return shrinker.Take();
}

}  // namespace racehive::sim
