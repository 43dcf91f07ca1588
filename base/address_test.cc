#include "base/address.h"

#include "gtest/gtest.h"

namespace racehive {
namespace {

TEST(AddressTest, ReadsWhatPeopleType) {
  EXPECT_EQ(Address::Parse(" Hive.Example:443\r\n").value().ToString(), "hive.example:443");
  EXPECT_EQ(Address::Parse("[::1]:0").value().ToString(), "[::1]:0");
  EXPECT_EQ(Address::Parse("[::1]:0").value().host, "::1");
}

TEST(AddressTest, RefusesAnythingElse) {
  for (const char* text : {"", "hive", "80", ":80", "hive:", "hive:65536", "hive:-1", "::1:80",
                           "[hive]:80", "https://hive:443", "unix:/run/hive"}) {
    EXPECT_FALSE(Address::Parse(text).ok()) << text;
  }
}

TEST(AddressTest, KnowsLoopbackFromItsLookalikes) {
  for (const char* text : {"localhost:1", "127.0.0.1:1", "127.8.9.1:1", "[::1]:1"}) {
    EXPECT_TRUE(Address::Parse(text).value().IsLoopback()) << text;
  }
  for (const char* text : {"0.0.0.0:1", "[::]:1", "127.0.0.1.example:1", "localhost.example:1"}) {
    EXPECT_FALSE(Address::Parse(text).value().IsLoopback()) << text;
  }
}

}  // namespace
}  // namespace racehive
