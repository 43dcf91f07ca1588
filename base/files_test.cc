#include "base/files.h"

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(Files, ReadsBackWhatReplacedAFile) {
  auto folder = TemporaryFolder::Create();
  ASSERT_TRUE(folder.ok());
  const auto path = folder->path() / "a";
  const std::string large(200'000, '\0');
  ASSERT_TRUE(WriteFile(path, "old").ok());
  ASSERT_TRUE(WriteFile(path, large).ok());
  EXPECT_EQ(ReadFile(path).value_or(""), large);
}

TEST(Files, ErrorsNameThePath) {
  EXPECT_THAT(ReadFile("/no/such").status().message(), testing::HasSubstr("/no/such"));
  EXPECT_THAT(WriteFile("/no/such", "").message(), testing::HasSubstr("/no/such"));
}

TEST(Files, TemporaryFolderGoesAwayWithItsContents) {
  std::filesystem::path path;
  {
    auto folder = TemporaryFolder::Create();
    ASSERT_TRUE(folder.ok());
    path = folder->path();
    ASSERT_TRUE(WriteFile(path / "a", "a").ok());
  }
  EXPECT_FALSE(std::filesystem::exists(path));
}

}  // namespace
}  // namespace racehive
