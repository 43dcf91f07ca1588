// Two customers withdraw from one account. Every access holds the lock, so there is no data race,
// and yet the account can be overdrawn. Build with -DFIXED for the correct version.
#include <cstdio>
#include <mutex>
#include <thread>

class Account {
 public:
  explicit Account(int balance) : balance_(balance) {}

  int balance() const {
    const std::lock_guard lock(mutex_);
    return balance_;
  }

#ifdef FIXED
  bool Withdraw(int amount) {
    const std::lock_guard lock(mutex_);
    if (balance_ < amount) return false;
    balance_ -= amount;
    return true;
  }
#else
  bool Withdraw(int amount) {
    if (balance() < amount) return false;
    const std::lock_guard lock(mutex_);
    balance_ -= amount;
    return true;
  }
#endif

 private:
  mutable std::mutex mutex_;
  int balance_;
};

static void Visit(Account& account, const char* customer, int amount) {
  const bool paid = account.Withdraw(amount);
  std::printf("%s %s %d\n", customer, paid ? "withdraws" : "is refused", amount);
}

int main() {
  Account account(100);
  std::thread alice([&] { Visit(account, "Alice", 70); });
  std::thread bob([&] { Visit(account, "Bob", 60); });
  alice.join();
  bob.join();
  std::printf("The balance is %d\n", account.balance());
  return account.balance() < 0 ? 1 : 0;
}
