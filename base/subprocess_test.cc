#include "base/subprocess.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(RunProcess, CapturesEachStreamAndTheStatus) {
  const auto result = RunProcess({"sh", "-c", "echo out; echo err >&2; exit 3"},
                                 {.capture_output = true, .capture_errors = true});
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_EQ(result->exit_status, 3);
  EXPECT_EQ(result->output, "out\n");
  EXPECT_EQ(result->errors, "err\n");
}

TEST(RunProcess, CapturesMoreThanAPipeHolds) {
  const auto result = RunProcess({"head", "-c", "1000000", "/dev/zero"}, {.capture_output = true});
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_EQ(result->output.size(), 1000000);
}

TEST(RunProcess, UsesTheFolderAndReplacesVariables) {
  const auto result =
      RunProcess({"/bin/sh", "-c", "pwd; echo $PATH"},
                 {.folder = "/usr", .environment = {{"PATH", "/a b"}}, .capture_output = true});
  ASSERT_TRUE(result.ok()) << result.status();
  EXPECT_EQ(result->output, "/usr\n/a b\n");
}

TEST(RunProcess, ReportsASignalAsAShellDoes) {
  EXPECT_EQ(RunProcess({"sh", "-c", "kill -9 $$"}).value().exit_status, 137);
}

TEST(RunProcess, NamesAMissingProgram) {
  EXPECT_THAT(RunProcess({"no-such-program"}).status().message(),
              testing::StartsWith("cannot run no-such-program: No such file"));
}

}  // namespace
}  // namespace racehive
