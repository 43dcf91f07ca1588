// A tree-walking interpreter. Threads share one program, and every step is a virtual call.
#include <cstdio>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "workload.h"

struct Machine {
  std::vector<long> stack;
  size_t frame = 0;
  long calls = 0;
};

struct Node {
  virtual ~Node() = default;
  virtual long Evaluate(Machine& machine) const = 0;
};
using Tree = std::unique_ptr<Node>;

struct Function {
  Tree body;
  long runs = 0;
  int deepest_argument = 0;
};

struct Number : Node {
  explicit Number(long value) : value(value) {}
  long Evaluate(Machine&) const override { return value; }
  long value;
};

struct Parameter : Node {
  long Evaluate(Machine& machine) const override { return machine.stack[machine.frame]; }
};

struct Binary : Node {
  Binary(char sign, Tree left, Tree right)
      : sign(sign), left(std::move(left)), right(std::move(right)) {}
  long Evaluate(Machine& machine) const override {
    const long a = left->Evaluate(machine);
    const long b = right->Evaluate(machine);
    return sign == '+' ? a + b : sign == '-' ? a - b : a < b;
  }
  char sign;
  Tree left, right;
};

struct Choice : Node {
  Choice(Tree test, Tree yes, Tree no)
      : test(std::move(test)), yes(std::move(yes)), no(std::move(no)) {}
  long Evaluate(Machine& machine) const override {
    return (test->Evaluate(machine) != 0 ? yes : no)->Evaluate(machine);
  }
  Tree test, yes, no;
};

long Apply(const Function& function, long argument, Machine& machine) {
  const size_t caller = machine.frame;
  machine.frame = machine.stack.size();
  machine.stack.push_back(argument);
  ++machine.calls;
  const long result = function.body->Evaluate(machine);
  machine.stack.pop_back();
  machine.frame = caller;
  return result;
}

struct Call : Node {
  Call(const Function& function, Tree argument)
      : function(function), argument(std::move(argument)) {}
  long Evaluate(Machine& machine) const override {
    return Apply(function, argument->Evaluate(machine), machine);
  }
  const Function& function;
  Tree argument;
};

Tree WithParameter(char sign, long value) {
  return std::make_unique<Binary>(sign, std::make_unique<Parameter>(),
                                  std::make_unique<Number>(value));
}

void DefineFibonacci(Function& function) {
  function.body = std::make_unique<Choice>(
      WithParameter('<', 2), std::make_unique<Parameter>(),
      std::make_unique<Binary>('+', std::make_unique<Call>(function, WithParameter('-', 1)),
                               std::make_unique<Call>(function, WithParameter('-', 2))));
}

class Scripts {
 public:
  explicit Scripts(long count) : left_(count) { DefineFibonacci(fibonacci_); }

  void Run(Machine& machine) {
    long sum = 0;
    for (int argument = 0; Take(argument);) {
      sum += Apply(fibonacci_, argument, machine);
      ++fibonacci_.runs;                                                 // planted: runs
      if (argument == kLargest) fibonacci_.deepest_argument = argument;  // planted: deepest
    }
    const std::lock_guard guard(mutex_);
    sum_ += sum;
    calls_ += machine.calls;
  }

  void Print() const {
    std::printf("sum %ld of %ld calls in %ld runs, up to %d\n", sum_, calls_, fibonacci_.runs,
                fibonacci_.deepest_argument);
  }

 private:
  static constexpr int kLargest = 20;

  bool Take(int& argument) {
    const std::lock_guard guard(mutex_);
    argument = kLargest - left_ % 4;
    return left_-- > 0;
  }

  Function fibonacci_;
  std::mutex mutex_;
  long left_;
  long sum_ = 0;
  long calls_ = 0;
};

int main(int argc, char** argv) {
  Scripts scripts(scaled(argc, argv, 5000));
  std::vector<std::thread> threads;
  for (int i = thread_count(argc, argv); i > 0; --i) {
    threads.emplace_back([&scripts] {
      Machine machine;
      scripts.Run(machine);
    });
  }
  for (std::thread& thread : threads) thread.join();
  scripts.Print();
}
