#include "static-analyzer/compile_command/compile_command.h"

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

using Mode = CompileCommand::Mode;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

CompileCommand Parse(std::string_view line, const std::filesystem::path& folder = "/") {
  return ParseCompileCommand(absl::StrSplit(line, ' '), folder).value();
}

std::string FrontEnd(std::string_view line) {
  const CompileCommand command = Parse(line);
  return absl::StrJoin(FrontEndCommand(command, command.sources.at(0)), " ");
}

TEST(CompileCommand, TellsTheModesApart) {
  EXPECT_EQ(Parse("cc --version").mode, Mode::kNoCode);
  EXPECT_EQ(Parse("cc -v").mode, Mode::kNoCode);
  EXPECT_EQ(Parse("cc -E a.c").mode, Mode::kNoCode);
  EXPECT_EQ(Parse("cc -MM a.c").mode, Mode::kNoCode);
  EXPECT_EQ(Parse("c++ -x c++-header -c all.h -o all.h.gch").mode, Mode::kNoCode);
  EXPECT_EQ(Parse("cc -MD -c a.c").mode, Mode::kCompile);
  EXPECT_EQ(Parse("cc -r a.o b.o").mode, Mode::kPartialLink);
  EXPECT_EQ(Parse("cc a.c b.o").mode, Mode::kLink);
  EXPECT_EQ(Parse("cc -lprogram").mode, Mode::kLink);
}

TEST(CompileCommand, FindsSourcesAndTheirLanguages) {
  EXPECT_THAT(
      Parse("cc a.c -MT t.c -include i.c b.cpp c.S d.o -x c e.inc -x none f.a").sources,
      ElementsAre(SourceInput{"a.c", "c"}, SourceInput{"b.cpp", "c++"}, SourceInput{"e.inc", "c"}));
  EXPECT_THAT(Parse("g++-12 -c a.c").sources, ElementsAre(SourceInput{"a.c", "c++"}));
}

TEST(CompileCommand, FindsOutputs) {
  EXPECT_THAT(Parse("cc -c src/a.c b.c").outputs, ElementsAre("a.o", "b.o"));
  EXPECT_THAT(Parse("cc -c a.c -oout/x.o").outputs, ElementsAre("out/x.o"));
  EXPECT_THAT(Parse("cc a.c").outputs, ElementsAre("a.out"));
  EXPECT_THAT(Parse("cc -E a.c -o a.i").outputs, IsEmpty());
}

TEST(CompileCommand, SkipsLaunchers) {
  const CompileCommand command = Parse("env CCACHE_DIR=/c /usr/bin/ccache distcc g++ -c a.cc");
  EXPECT_TRUE(command.cxx_driver);
  EXPECT_EQ(command.arguments, Parse("c++ -c a.cc").arguments);
}

TEST(CompileCommand, ReadsResponseFilesInTheCommandsFolder) {
  const TemporaryFolder folder = TemporaryFolder::Create().value();
  ASSERT_TRUE(WriteFile(folder.path() / "outer", "\xEF\xBB\xBF-c\r\n@inner\r\n").ok());
  ASSERT_TRUE(WriteFile(folder.path() / "inner", "'my file.c'").ok());
  const CompileCommand command = Parse("cc @outer", folder.path());
  EXPECT_EQ(command.mode, Mode::kCompile);
  EXPECT_THAT(command.sources, ElementsAre(SourceInput{"my file.c", "c"}));
}

TEST(CompileCommand, DropsWhatOnlyGccAccepts) {
  EXPECT_EQ(Parse("gcc -fconserve-stack -mindirect-branch=thunk -specs=x -gno-statement-frontiers "
                  "-mfpmath=sse,387 -Wa,-adhln -std=c++17 -flto=8 -c a.c")
                .arguments,
            Parse("gcc -flto -c a.c").arguments);
}

TEST(CompileCommand, TakesTheDefaultStandardsOfGcc) {
  const auto standards = [](std::string_view line) {
    std::vector<std::string> words = Parse(line).arguments;
    std::erase_if(words, [](const std::string& word) { return !word.starts_with("-std="); });
    return words;
  };
  EXPECT_THAT(standards("cc -c a.c b.S"), ElementsAre("-std=gnu23"));
  EXPECT_THAT(standards("cc -std=c11 -c a.cc"), ElementsAre("-std=gnu++20"));
  EXPECT_THAT(standards("c++ all.h"), ElementsAre("-std=gnu++20"));
  EXPECT_THAT(standards("cc -std=c11 -c a.c"), ElementsAre("-std=c11"));
  EXPECT_THAT(standards("cc -ansi -c a.c"), IsEmpty());
  EXPECT_THAT(standards("cc a.c b.cc"), IsEmpty());
  EXPECT_THAT(FrontEnd("cc a.c"), HasSubstr("-std=gnu23"));
}

TEST(CompileCommand, LeavesOtherCompilersFlagsForClangToRefuse) {
  for (const std::string flag : {"-Kthread", "-mt", "-qversion", "-V"}) {
    EXPECT_THAT(Parse("cc " + flag + " a.c").arguments, Contains(HasSubstr(flag)));
  }
}

TEST(CompileCommand, SeesDebugInformationByItsLastFlag) {
  EXPECT_TRUE(Parse("cc -g0 -ggdb3 a.c").debug_info);
  EXPECT_FALSE(Parse("cc -g -g0 a.c").debug_info);
  EXPECT_FALSE(Parse("cc -gz a.c").debug_info);
}

TEST(CompileCommand, RefusesAnIncompleteCommand) {
  EXPECT_THAT(ParseCompileCommand({"cc", "a.c", "-o"}, "/").status().message(), HasSubstr("-o"));
  EXPECT_FALSE(ParseCompileCommand({"ccache"}, "/").ok());
}

TEST(FrontEndCommand, WritesNoFile) {
  EXPECT_EQ(FrontEnd("cc -O2 -DX -MD -MF a.d -Wp,-MMD,b.d -c a.c b.c -o a.o -lm -Wl,-z,defs"),
            FrontEnd("cc -O2 -DX a.c"));
  EXPECT_THAT(FrontEnd("cc -O2 -pthread -DX a.c"), HasSubstr("-O2 -pthread -D X"));
}

TEST(FrontEndCommand, ReadsHeadersAndNotTheirPrecompiledForms) {
  const std::string line =
      FrontEnd("c++ -Xclang -include-pch -Xclang p.h.pch -Xclang -include -Xclang p.h -c a.cc");
  EXPECT_THAT(line, Not(HasSubstr("pch")));
  EXPECT_EQ(line, FrontEnd("c++ -include p.h -c a.cc"));
  EXPECT_EQ(line, FrontEnd("c++ -include-pch p.h.pch -c a.cc"));
}

}  // namespace
}  // namespace racehive
