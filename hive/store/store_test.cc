#include "gtest/gtest.h"
#include "hive/store/builds.h"
#include "hive/store/projects.h"
#include "hive/store/test_database.h"
#include "hive/store/tokens.h"

namespace racehive {
namespace {

TEST(StoreTest, ReturnsWhatWasPublished) {
  const auto database = NewTestDatabase();
  const std::string token = CreateToken(*database, "shop", CI, "ci").value();
  const int64_t project = Authenticate(*database, token).value().project;
  Publication publication;
  publication.mutable_candidates()->set_build_id(~0ULL);
  Site& site = *publication.mutable_candidates()->add_sites();
  site.set_id(7);
  site.add_places()->set_file("a \"b\".c");
  Candidate& candidate = *publication.mutable_candidates()->add_candidates();
  candidate.set_id(~1ULL);
  candidate.add_sites(7);
  publication.add_sources()->set_path("a.c");
  publication.mutable_sources(0)->set_contents(std::string("x\0\xff", 3));
  publication.add_symbols()->set_module(5);
  const int64_t build = PublishBuild(*database, project, publication).value();

  EXPECT_EQ(PublishBuild(*database, project, publication).value(), build);
  EXPECT_EQ(FindBuild(*database, project, 0).value(), build);
  EXPECT_EQ(LoadSource(*database, build, "a.c").value(), publication.sources(0).contents());
  EXPECT_EQ(LoadTally(*database, build, {~1ULL}).value().candidates_size(), 1);
  BuildCache cache(*database);
  EXPECT_EQ(cache.Index(build).value()->Rank(~1ULL), 1);
  EXPECT_EQ(cache.Symbols(build).value()->at(0).module(), 5);
  EXPECT_EQ(DescribeProject(*database, project).value().builds_size(), 1);
  EXPECT_TRUE(DeleteBuild(*database, project, build).ok());
  EXPECT_EQ(DescribeProject(*database, project).value().published_bytes(), 0);
}

}  // namespace
}  // namespace racehive
