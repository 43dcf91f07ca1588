#include "hive/dashboard/highlight.h"

#include <random>
#include <string>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive::dashboard {
namespace {

using testing::ElementsAre;

TEST(HighlightTest, TellsTheKindsOfToken) {
  EXPECT_THAT(Highlight(R"(if (n2 > 1'000) f("a\"//"); // why)", 1, 1).at(0).tokens,
              ElementsAre(Token{"keyword", "if"}, Token{"", " (n2 > "}, Token{"number", "1'000"},
                          Token{"", ") f("}, Token{"string", R"("a\"//")"}, Token{"", "); "},
                          Token{"comment", "// why"}));
}

TEST(HighlightTest, KnowsWhatBeganAboveTheExcerpt) {
  EXPECT_THAT(Highlight("/* a\nint */ x", 2, 2).at(0).tokens,
              ElementsAre(Token{"comment", "int */"}, Token{"", " x"}));
  EXPECT_THAT(Highlight("R\"x(\n)\" )x\";", 2, 2).at(0).tokens,
              ElementsAre(Token{"string", ")\" )x\""}, Token{"", ";"}));
}

TEST(HighlightTest, KeepsEveryLineOfAnyText) {
  constexpr std::string_view kPieces[] = {"/*", "*/", "//", "\"", "'",  "\\",  "\n",
                                          "#",  "R",  "(",  ")",  "1.", "int", "\r\n"};
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string source;
    for (int i = 0; i < 30; ++i) source += kPieces[random() % std::size(kPieces)];
    source += ';';
    const std::vector<std::string_view> expected = absl::StrSplit(source, '\n');
    const std::vector<SourceLine> lines = Highlight(source, 0, 1000);
    ASSERT_EQ(lines.size(), expected.size()) << source;
    for (const SourceLine& line : lines) {
      std::string text;
      for (const Token& token : line.tokens) text += token.text;
      ASSERT_EQ(text, absl::StripSuffix(expected[line.number - 1], "\r")) << source;
    }
  }
}

}  // namespace
}  // namespace racehive::dashboard
