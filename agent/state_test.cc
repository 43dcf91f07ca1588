#include "agent/state.h"

#include "base/files.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

void CountExecution(AgentState& state) { state.set_executions(state.executions() + 1); }

TEST(StateFileTest, AgentsOfOneUserShareAnIdentityAndTheirCounts) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  StateFile one(folder.path());
  StateFile other(folder.path());
  EXPECT_EQ(one.Update(CountExecution).installation(), other.Update(CountExecution).installation());
  EXPECT_EQ(one.Read().executions(), 2);
}

TEST(StateFileTest, StartsAfreshAfterDamage) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  ASSERT_TRUE(WriteFile(folder.path() / "state", "\xff damaged").ok());
  EXPECT_EQ(StateFile(folder.path()).Update(CountExecution).installation().size(), 16);
  EXPECT_EQ(StateFile(folder.path()).Read().executions(), 1);
}

TEST(StateFileTest, KeepsInMemoryWhatItCannotWrite) {
  for (const char* folder : {"", "/dev/null/state"}) {
    StateFile state(folder);
    const std::string installation = state.Update(CountExecution).installation();
    EXPECT_EQ(state.Update(CountExecution).installation(), installation);
    EXPECT_EQ(state.Read().executions(), 2);
  }
}

}  // namespace
}  // namespace racehive
