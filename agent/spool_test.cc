#include "agent/spool.h"

#include <set>

#include "base/files.h"
#include "gtest/gtest.h"
#include "proto/hive.pb.h"
#include "proto/synthetic.h"

namespace racehive {
namespace {

// The build's id tells them apart.
Evidence Numbered(uint64_t number, Finding finding = Finding::kOrdered) {
  Evidence evidence = SyntheticExecution(number);
  AddFinding(1, finding, evidence);
  return evidence;
}

Evidence Parsed(const Spool::Item& item) {
  Evidence evidence;
  EXPECT_TRUE(evidence.ParseFromString(item.evidence));
  return evidence;
}

std::multiset<uint64_t> Numbers(const std::vector<Spool::Item>& items) {
  std::multiset<uint64_t> numbers;
  for (const Spool::Item& item : items) numbers.insert(Parsed(item).build_id());
  return numbers;
}

class SpoolTest : public testing::Test {
 protected:
  const TemporaryFolder temporary_ = TemporaryFolder::Create().value();
  const std::filesystem::path& folder_ = temporary_.path();
};

TEST_F(SpoolTest, KeepsAReportUnderOneIdUntilItIsAnswered) {
  Spool(folder_).Add(Numbered(1));
  const std::vector<Spool::Item> items = Spool(folder_).NextUpload();
  ASSERT_EQ(items.size(), 1);
  Spool spool(folder_);
  EXPECT_EQ(spool.NextUpload().at(0).evidence, items[0].evidence);
  spool.Settle(items, Spool::Shelf::kRefused);
  EXPECT_TRUE(spool.NextUpload().empty());
  EXPECT_EQ(spool.List(Spool::Shelf::kRefused).at(0).evidence, items[0].evidence);
}

TEST_F(SpoolTest, DropsProofsLastAndSendsThemFirst) {
  for (const std::filesystem::path& folder : {folder_, std::filesystem::path()}) {
    Spool spool(folder, {.reports = 3, .bytes = 1 << 20});
    spool.Add(Numbered(1));
    spool.Add(Numbered(2, Finding::kRace));
    Evidence crash = Numbered(3);
    crash.set_steered(true);
    crash.set_exit(EXIT_CRASH);
    spool.Add(crash);
    for (int i = 0; i < 5; ++i) spool.Add(Numbered(1));
    EXPECT_EQ(Numbers(spool.NextUpload()), (std::multiset<uint64_t>{1, 2, 3}));
    EXPECT_EQ(Parsed(spool.NextUpload().back()).build_id(), 1);
    EXPECT_EQ(spool.TakeDropped(), 5);
  }
}

TEST_F(SpoolTest, StaysWithinItsBytes) {
  const size_t size = Numbered(1).ByteSizeLong();
  Spool spool(folder_, {.reports = 100, .bytes = 2 * size});
  for (int i = 0; i < 5; ++i) spool.Add(Numbered(1));
  EXPECT_EQ(spool.NextUpload().size(), 2);
}

TEST_F(SpoolTest, HoldsInMemoryWhatItCannotWrite) {
  Spool spool("/dev/null/spool");
  spool.Add(Numbered(1));
  ASSERT_EQ(spool.NextUpload().size(), 1);
  spool.Settle(spool.NextUpload(), Spool::Shelf::kSent);
  EXPECT_TRUE(spool.NextUpload().empty());
}

TEST_F(SpoolTest, SplitsWhatTheHiveWouldRefuseAndCountsTheExecutionOnce) {
  Evidence large = SyntheticExecution(1);
  for (int candidate = 1; candidate <= 6000; ++candidate) {
    AddFinding(candidate, Finding::kRace, large);
  }
  ASSERT_GT(large.ByteSizeLong(), MAX_PAYLOAD_BYTES);
  Spool spool(folder_);
  spool.Add(large);
  int observations = 0;
  uint32_t executions = 0;
  for (std::vector<Spool::Item> items; !(items = spool.NextUpload()).empty();) {
    size_t bytes = 0;
    for (const Spool::Item& item : items) {
      bytes += item.evidence.size();
      observations += Parsed(item).observations_size();
      executions += Parsed(item).executions();
    }
    EXPECT_LE(bytes, MAX_PAYLOAD_BYTES);
    spool.Settle(items, Spool::Shelf::kSent);
  }
  EXPECT_EQ(observations, 6000);
  EXPECT_EQ(executions, 1);
}

TEST_F(SpoolTest, ADamagedFileIsDroppedAlone) {
  Spool spool(folder_);
  spool.Add(Numbered(1));
  const std::filesystem::path file = folder_ / "waiting" / spool.NextUpload().at(0).name;
  spool.Add(Numbered(2));
  ASSERT_TRUE(WriteFile(file, "").ok());
  EXPECT_EQ(Numbers(spool.NextUpload()), std::multiset<uint64_t>{2});
  EXPECT_EQ(spool.TakeDropped(), 1);
}

TEST(SpoolFileTest, NoticesEveryCutAndEveryFlippedBit) {
  const std::string file = EncodeSpoolFile("evidence");
  EXPECT_EQ(DecodeSpoolFile(file).value(), "evidence");
  for (size_t bit = 0; bit < 8 * file.size(); ++bit) {
    std::string flipped = file;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << bit % 8));
    EXPECT_FALSE(DecodeSpoolFile(flipped).ok()) << bit;
    EXPECT_FALSE(DecodeSpoolFile(file.substr(0, bit / 8)).ok()) << bit;
  }
}

}  // namespace
}  // namespace racehive
