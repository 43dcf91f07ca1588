#include "base/source_lines.h"

#include "base/files.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(SourceLines, QuotesAFileHoweverItWasSaved) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  const std::filesystem::path file = folder.path() / "a.c";
  ASSERT_TRUE(WriteFile(file, "\xEF\xBB\xBFint a;\r\n\tint b; // \xE9\r\n").ok());
  SourceLines lines;
  EXPECT_EQ(lines.At(file, 1), "int a;");
  EXPECT_EQ(lines.At(file, 2), "int b; // ?");
  EXPECT_EQ(lines.At(file, 0), "");
  EXPECT_EQ(lines.At(file, 4), "");
  EXPECT_EQ(lines.At(folder.path(), 1), "");
}

}  // namespace
}  // namespace racehive
