#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

#include "agent/process_status.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(ProcessHandleTest, TellsHowAProcessEnded) {
  for (const bool crashes : {true, false}) {
    const pid_t child = fork();
    if (child == 0) {
      const rlimit no_core{};
      setrlimit(RLIMIT_CORE, &no_core);
      crashes ? std::abort() : _exit(SIGABRT);
    }
    const ProcessHandle handle(child);
    siginfo_t ended;
    ASSERT_EQ(waitid(P_PID, child, &ended, WEXITED | WNOWAIT), 0);
    const std::optional<int> as_zombie = handle.WaitStatus();
    int status = 0;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(as_zombie, status);
    // Older kernels know nothing by now.
    EXPECT_EQ(handle.WaitStatus().value_or(status), status);
    EXPECT_EQ(IsCrash(status), crashes);
  }
  EXPECT_EQ(ProcessHandle(getpid()).WaitStatus(), std::nullopt);
}

}  // namespace
}  // namespace racehive
