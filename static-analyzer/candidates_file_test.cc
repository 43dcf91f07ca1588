#include "static-analyzer/candidates_file.h"

#include "base/files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

using testing::HasSubstr;

class CandidatesFileTest : public testing::Test {
 protected:
  void SetUp() override {
    CandidateList list;
    list.set_build_id(77);
    list.set_root("/src");
    list.add_candidates()->set_location("allDone");
    const ProbeTableContents table{.user_models = "take: lock(arg0)",
                                   .facts = {{3, kProbe}, {9, kSpin}, {~uint64_t{0}, kAnalysed}},
                                   .units = {5},
                                   .defining_units = {{6, 5}}};
    ASSERT_TRUE(WriteCandidates(path_, list, table).ok());
    bytes_ = *ReadFile(path_);
  }

  std::string ErrorFor(std::string_view bytes) {
    EXPECT_TRUE(WriteFile(path_, bytes).ok());
    return std::string(ReadCandidates(path_).status().message());
  }

  TemporaryFolder folder_ = *TemporaryFolder::Create();
  std::filesystem::path path_ = folder_.path() / "racehive.candidates";
  std::string bytes_;
};

TEST_F(CandidatesFileTest, BothViewsReadWhatWasWritten) {
  EXPECT_EQ(ReadCandidates(path_)->candidates(0).location(), "allDone");
  std::string error;
  const std::optional<ProbeTable> opened = ProbeTable::Open(bytes_, error);
  ASSERT_TRUE(opened) << error;
  const ProbeTable table = opened.value_or(ProbeTable());
  EXPECT_EQ(table.build_id(), 77);
  EXPECT_EQ(table.root(), "/src");
  EXPECT_EQ(table.user_models(), "take: lock(arg0)");
  EXPECT_EQ(table.Facts(3), kProbe);
  EXPECT_EQ(table.Facts(4), 0);
  EXPECT_EQ(table.Facts(~uint64_t{0}), kAnalysed);
  EXPECT_TRUE(table.HasUnit(5));
  EXPECT_FALSE(table.HasUnit(6));
  EXPECT_EQ(table.DefiningUnit(6), 5);
}

TEST_F(CandidatesFileTest, RefusesEveryTruncation) {
  for (size_t size = 0; size < bytes_.size(); ++size) {
    std::string error;
    EXPECT_FALSE(ProbeTable::Open(bytes_.substr(0, size), error)) << size;
  }
}

TEST_F(CandidatesFileTest, RefusesAChangedBody) {
  bytes_.back() ^= 1;
  EXPECT_THAT(ErrorFor(bytes_), HasSubstr("racehive.candidates: the candidates file is damaged"));
}

TEST_F(CandidatesFileTest, RefusesAnotherVersion) {
  ++bytes_[8];
  EXPECT_THAT(ErrorFor(bytes_), HasSubstr("another version"));
}

TEST_F(CandidatesFileTest, RefusesAnotherKindOfFile) {
  EXPECT_THAT(ErrorFor(std::string(100, 'x')), HasSubstr("not a candidates file"));
}

}  // namespace
}  // namespace racehive
