#include "static-analyzer/compile_command/users_gcc.h"

#include <cstdlib>

#include "base/files.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace racehive {
namespace {

namespace fs = std::filesystem;

class UsersGcc : public testing::Test {
 protected:
  void SetUp() override {
    setenv("PATH", root_.path().c_str(), /*overwrite=*/1);
    unsetenv(kGccVariable);
  }

  // Returns its folder.
  fs::path Install(const std::string& name, const std::string& version) {
    const fs::path folder = fs::canonical(root_.path()) / "my gcc" / version;
    fs::create_directories(folder);
    EXPECT_TRUE(WriteFile(folder / "crtbegin.o", "").ok());
    const std::string script = "#!/bin/sh\necho '" + (folder / "crtbegin.o").native() + "'\n";
    EXPECT_TRUE(WriteFile(root_.path() / name, script).ok());
    fs::permissions(root_.path() / name, fs::perms::owner_all);
    return folder;
  }

  const TemporaryFolder root_ = TemporaryFolder::Create().value();
};

TEST_F(UsersGcc, IsTheOneOnThePathThatHasTheCxxLibrary) {
  EXPECT_EQ(FindGcc()->folder, "");
  Install("gcc", "17");
  EXPECT_EQ(FindGcc()->major_version, 17);
  const fs::path folder = Install("g++", "16.2.0");
  EXPECT_EQ(FindGcc()->folder, folder);
  EXPECT_EQ(FindGcc()->major_version, 16);
}

TEST_F(UsersGcc, CanBeChosenByNameOrFolder) {
  Install("g++", "16");
  const fs::path folder = Install("g++-12", "12");
  for (const std::string& choice : {std::string("g++-12"), (folder / "").native()}) {
    setenv(kGccVariable, choice.c_str(), /*overwrite=*/1);
    EXPECT_EQ(FindGcc()->major_version, 12);
  }
  setenv(kGccVariable, "g++-9", /*overwrite=*/1);
  EXPECT_THAT(FindGcc().status().message(), testing::HasSubstr("RACEHIVE_GCC names g++-9"));
}

}  // namespace
}  // namespace racehive
