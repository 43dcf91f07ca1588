// Control flow and calling conventions that a probed copy must not disturb.
#include <setjmp.h>

#include <algorithm>
#include <coroutine>
#include <cstdarg>
#include <cstdio>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define KEEP __attribute__((noinline))

long total;
int cells[5000];

KEEP long Interpret(const unsigned char* code) {
  static void* const kSteps[] = {&&add, &&twice, &&again, &&stop};
  int rounds = 0;
  const unsigned char* next = code;
  goto* kSteps[*next++];
add:
  total += 3;
  goto* kSteps[*next++];
twice:
  total = total * 2 % 1009;
  goto* kSteps[*next++];
again:
  if (++rounds < 100) next = code;
  goto* kSteps[*next++];
stop:
  return total;
}

KEEP long Irreducible(int n) {
  long sum = 0;
  if (n & 1) goto odd;
  while (n > 0) {
    sum += cells[n--];
  odd:
    sum ^= cells[n--] + total;
  }
  return sum;
}

KEEP long Nest(int rows, int columns) {
  long sum = 0;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) cells[column] += row ^ column;
    for (int column = 0; column < columns; ++column) {
      if (cells[column] == 7777) return -sum;
      for (int k = 0; k < 3; ++k) sum += cells[k] * column;
    }
    total += sum & 7;
  }
  return sum;
}

KEEP long Variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  while (count-- > 0) total += va_arg(arguments, int) + static_cast<long>(va_arg(arguments, double));
  va_end(arguments);
  return total;
}

struct Big {
  long words[9];
};
KEEP Big ByValue(Big big, long a, long b, long c, long d, long e, long f, long g) {
  big.words[3] += total + a + b + c + d + e + f + g;
  return big;
}
KEEP double OnStack(long a, long b, long c, long d, long e, long f, long g, char h, double x) {
  total += a - b + c - d + e - f + g * h;
  return x * total;
}

jmp_buf landing;
KEEP void Leave() { longjmp(landing, ++total % 5 + 1); }
KEEP long Jump() {
  volatile int times = 0;
  if (setjmp(landing) != 0) total += 10;
  if (times < 5) {
    times = times + 1;
    Leave();
  }
  return total;
}

KEEP long VariableLength(int n) {
  long sum = 0;
  for (int round = 1; round < n; ++round) {
    int scratch[round + total % 3];
    for (int i = 0; i < round; ++i) scratch[i] = cells[i];
    sum += scratch[round / 2];
  }
  return sum;
}

KEEP long Assembly(long x) {
  total += x;
  asm volatile("jmp only_once\nonly_once:" ::: "memory");
  return ++total;
}
KEEP long AssemblyJump() {
  ++total;
  asm goto("jmp %l0" :::: out);
  total = 0;
out:
  return ++total;
}

KEEP long Even(long n);
KEEP long Odd(long n) {
  ++total;
  [[clang::musttail]] return Even(n - 1);
}
KEEP long Even(long n) {
  if (n <= 0) return total;
  [[clang::musttail]] return Odd(n - 1);
}

struct Counted {
  ~Counted() { total += 2; }
};
KEEP long Exceptions() {
  std::map<std::string, std::shared_ptr<int>> seen;
  for (int i = 0; i < 50; ++i) {
    try {
      Counted counted;
      seen[std::to_string(i % 7)] = std::make_shared<int>(cells[i]);
      if (i % 3 == 0) throw std::runtime_error("a multiple of three");
      total += *seen.at(std::to_string(i % 9));
    } catch (const std::exception&) {
      total += seen.size();
    }
  }
  return total;
}

struct Generator {
  struct promise_type {
    long value;
    Generator get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(long next) {
      value = next;
      return {};
    }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
KEEP Generator Squares(int n) {
  for (int i = 0; i < n; ++i) co_yield cells[i] * i + ++total;
}
KEEP long Coroutines() {
  long sum = 0;
  const auto handle = Squares(20).handle;
  for (handle.resume(); !handle.done(); handle.resume()) sum += handle.promise().value;
  handle.destroy();
  return sum;
}

int main(int argc, char**) {
  const unsigned char code[] = {0, 1, 0, 2, 3};
  const auto show = [](long value) { std::printf("%ld\n", value); };
  show(Interpret(code));
  show(Nest(20 * argc, 3001 * argc));
  show(Irreducible(101 * argc));
  show(Variadic(2, 1, 2.0, 3, 4.0));
  show(ByValue({{1, 2, 3, 4}}, 1, 2, 3, 4, 5, 6, 7).words[3]);
  show(OnStack(1, 2, 3, 4, 5, 6, 7, 8, 1.5));
  show(Jump());
  show(VariableLength(30 * argc));
  show(Assembly(argc));
  show(AssemblyJump());
  show(Even(2000000));
  show(Exceptions());
  show(Coroutines());
  std::sort(cells, cells + 3000);
  show(cells[1500]);
}
