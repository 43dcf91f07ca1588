// Each source in testdata says beside its lines what the analysis must find:
//   RACE x   one candidate holds every line that is marked x
//   NAME y   a candidate called y holds the line
//   NOT y    no candidate called y does
//   SAFE     no candidate holds the line
//   SPIN     the line spins on a flag
#include "static-analyzer/analysis/analysis.h"

#include <map>
#include <regex>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/files.h"
#include "base/fingerprint.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "static-analyzer/frontend/front_end.h"

namespace racehive::analysis {
namespace {

namespace fs = std::filesystem;
using Lines = std::set<uint32_t>;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;

constexpr char kSources[] = "static-analyzer/analysis/testdata";

class Analysed {
 public:
  Analysed(const std::vector<std::string>& sources, const std::vector<std::string>& flags,
           Options options = {}) {
    const auto units = frontend::CommandsForSources(sources, flags);
    EXPECT_TRUE(units.ok()) << units.status();
    options.root = frontend::CommonRoot(*units);
    const absl::Status status =
        frontend::SummariseUnits(*units, {.root = options.root, .user_models = options.user_models},
                                 [&](frontend::UnitResult unit) {
                                   ASSERT_TRUE(unit.summary.ok()) << unit.summary.status();
                                   program_.Add(*std::move(unit.summary));
                                 });
    EXPECT_TRUE(status.ok()) << status;
    program_.Link();
    result_ = Analyse(program_, options);
  }

  const Result& result() const { return result_; }

  Lines LinesOf(const Candidate& candidate, bool only_spins = false) const {
    Lines lines;
    for (const Site& site : result_.list.sites()) {
      if (!absl::c_linear_search(candidate.sites(), site.id()) || (only_spins && !site.spins()))
        continue;
      for (const Place& place : site.places()) {
        if (!place.file().starts_with("/")) lines.insert(place.line());
      }
    }
    return lines;
  }

  std::vector<std::string> LocationsAt(uint32_t line) const {
    std::vector<std::string> locations;
    for (const Candidate& candidate : result_.list.candidates()) {
      if (LinesOf(candidate).contains(line)) locations.push_back(candidate.location());
    }
    return locations;
  }

  int Count(Fact fact) const {
    return static_cast<int>(absl::c_count_if(
        result_.table.facts, [&](const auto& entry) { return entry.second & fact; }));
  }

  bool MayHaveUnknownCaller(std::string_view function) const {
    for (const auto& [id, version] : program_.versions()) {
      if (version.function == Fingerprint(function))
        return (result_.table.facts.at(id) & kNoUnknownCaller) == 0;
    }
    ADD_FAILURE() << function << " was not analysed";
    return false;
  }

 private:
  Program program_;
  Result result_;
};

void ExpectMarks(const fs::path& source, const std::string& optimisation) {
  const Analysed analysed(
      {source}, {optimisation, source.extension() == ".c" ? "-std=gnu23" : "-std=c++23"},
      {.user_models = ReadFile(fs::path(source).replace_extension(".model")).value_or("")});
  std::map<std::string, Lines> races;
  Lines spins;
  uint32_t number = 0;
  const std::string text = *ReadFile(source);
  for (const std::string& line : std::vector<std::string>(absl::StrSplit(text, '\n'))) {
    SCOPED_TRACE(absl::StrCat(++number, ": ", line));
    std::smatch mark;
    if (std::regex_search(line, mark, std::regex("// RACE (\\w)"))) races[mark[1]].insert(number);
    if (std::regex_search(line, mark, std::regex("//.* NAME (.*)")))
      EXPECT_THAT(analysed.LocationsAt(number), Contains(mark[1]));
    if (std::regex_search(line, mark, std::regex("//.* NOT (.*)")))
      EXPECT_THAT(analysed.LocationsAt(number), Not(Contains(mark[1])));
    if (line.ends_with("// SAFE")) EXPECT_THAT(analysed.LocationsAt(number), IsEmpty());
    if (line.ends_with("// SPIN")) spins.insert(number);
  }
  std::vector<Lines> candidates;
  Lines found_spins;
  for (const Candidate& candidate : analysed.result().list.candidates()) {
    candidates.push_back(analysed.LinesOf(candidate));
    if (candidate.spin_flag()) found_spins.merge(analysed.LinesOf(candidate, true));
  }
  ASSERT_FALSE(races.empty());
  for (const auto& [letter, lines] : races) {
    const auto holds_all = [&](const Lines& candidate) {
      return std::ranges::includes(candidate, lines);
    };
    EXPECT_TRUE(absl::c_any_of(candidates, holds_all)) << "no candidate holds race " << letter;
  }
  EXPECT_EQ(found_spins, spins);
}

std::vector<fs::path> MarkedSources() {
  std::vector<fs::path> sources;
  for (const fs::directory_entry& entry : fs::directory_iterator(kSources)) {
    if (entry.path().extension() != ".model") sources.push_back(entry.path());
  }
  absl::c_sort(sources);
  return sources;
}

class MarkedSource : public testing::TestWithParam<fs::path> {};

TEST_P(MarkedSource, Optimised) { ExpectMarks(GetParam(), "-O2"); }
TEST_P(MarkedSource, Unoptimised) { ExpectMarks(GetParam(), "-O0"); }

INSTANTIATE_TEST_SUITE_P(All, MarkedSource, testing::ValuesIn(MarkedSources()),
                         [](const auto& info) { return info.param.stem().string(); });

class Inline : public testing::Test {
 protected:
  std::string Write(const std::string& name, std::string_view text) {
    EXPECT_TRUE(
        WriteFile(folder_.path() / name, absl::StrCat("#include <pthread.h>\n", text)).ok());
    return folder_.path() / name;
  }

  TemporaryFolder folder_ = *TemporaryFolder::Create();
};

TEST_F(Inline, CallsSyncPrivateOnlyIfUnknownCodeCannotReachIt) {
  const std::string source = Write("main.c", R"(
    void keep(void *);
    static pthread_mutex_t mutex;
    static _Atomic int flag;
    int main(void) {
      pthread_mutex_lock(&mutex);
      flag = 1;
      keep(LENT);
    })");
  EXPECT_EQ(Analysed({source}, {"-DLENT=0"}).Count(kPrivateSync), 2);
  EXPECT_EQ(Analysed({source}, {"-DLENT=&mutex"}).Count(kPrivateSync), 1);
}

TEST_F(Inline, CallsTargetsKnownOnlyIfAllAreAnalysed) {
  const std::string source = Write("main.c", R"(
    int sched_yield(void), getpid(void), outside(void);
    static int inside(void) { return 0; }
    int (*table[])(void) = {inside, OTHER};
    int main(int count, char **words) { return table[count](); })");
  EXPECT_EQ(Analysed({source}, {"-DOTHER=inside"}).Count(kKnownTargets), 1);
  EXPECT_EQ(Analysed({source}, {"-DOTHER=getpid"}).Count(kKnownTargets), 1);
  EXPECT_EQ(Analysed({source}, {"-DOTHER=outside"}).Count(kKnownTargets), 0);
  EXPECT_EQ(Analysed({source}, {"-DOTHER=sched_yield"}).Count(kKnownTargets), 0);
}

TEST_F(Inline, KnowsTheTargetsOfALargeTable) {
  std::string functions;
  std::string table;
  for (int i = 0; i < 1000; ++i) {
    absl::StrAppend(&functions, "static void f", i, "(void) {}");
    absl::StrAppend(&table, "f", i, ",");
  }
  const std::string source = absl::StrCat(functions, "void (*table[])(void) = {", table,
                                          "}; int main(int i, char **words) { table[i](); }");
  EXPECT_EQ(Analysed({Write("main.c", source)}, {}).Count(kKnownTargets), 1);
}

TEST_F(Inline, KnowsTheTargetsOfACallOnAnAbstractClass) {
  const Analysed analysed({Write("main.cc", R"(
    struct Shape { virtual int Sides() = 0; };
    struct Square : Shape { int Sides() override { return 4; } };
    int main() { Shape* shape = new Square; return shape->Sides(); })")},
                          {});
  EXPECT_EQ(analysed.Count(kKnownTargets), 1);
}

TEST_F(Inline, ProbesARepeatedAccessOncePerLine) {
  const std::string source = Write("main.c", R"(
    static struct { long size; } boxes[2], *box = boxes;
    static volatile long sink;
    static int other;
    static void *work(void *i) { box[other].size = (long)i; return 0; }
    int main(int count, char **words) {
      pthread_t t;
      pthread_create(&t, 0, work, 0);
      return box[count].size > 0 && BETWEEN
    })");
  const auto probes = [&](const std::string& rest) {
    return Analysed({source}, {"-DBETWEEN=" + rest}).Count(kProbe);
  };
  EXPECT_EQ(probes("box[count].size < 9;"), 2);
  EXPECT_EQ(probes("box[count + 1].size < 9;"), 3);
  EXPECT_EQ(probes("(++count, box[count].size < 9);"), 3);
  EXPECT_EQ(probes("(pthread_join(sink, 0), box[count].size < 9);"), 3);
}

TEST_F(Inline, KnowsWhatUnknownCodeMayCall) {
  const Analysed analysed({Write("main.cc", R"(
    #include <signal.h>
    struct Listener { virtual void Hear(); };
    void Listener::Hear() {}
    void Subscribe(Listener*);
    extern "C" void* entry(void*) { return nullptr; }
    extern "C" void handler(int) {}
    extern "C" void hook() {}
    int main() {
      pthread_t thread;
      pthread_create(&thread, nullptr, entry, nullptr);
      signal(SIGINT, handler);
      Subscribe(new Listener);
    })")},
                          {});
  EXPECT_FALSE(analysed.MayHaveUnknownCaller("main"));
  EXPECT_FALSE(analysed.MayHaveUnknownCaller("entry"));
  EXPECT_TRUE(analysed.MayHaveUnknownCaller("handler"));
  EXPECT_TRUE(analysed.MayHaveUnknownCaller("hook"));
  EXPECT_TRUE(analysed.MayHaveUnknownCaller("_ZN8Listener4HearEv"));
}

TEST_F(Inline, KeepsTheRacesOfEveryProgramInADatabase) {
  constexpr char kProgram[] = R"(
    void *count(void *);
    extern long $0;
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, count, 0);
      $0 = 0;
    })";
  const auto program = [&](const char* variable) {
    return std::regex_replace(kProgram, std::regex("\\$0"), variable);
  };
  const Analysed analysed(
      {Write("a.c", program("first")), Write("b.c", program("second")),
       Write("shared.c",
             "long first, second; void *count(void *a) { return (void *)(first + second); }"),
       Write("plugin.c", "static long loads; void on_load(void) { loads++; }")},
      {});
  std::vector<std::string> locations;
  for (const Candidate& candidate : analysed.result().list.candidates())
    locations.push_back(candidate.location());
  EXPECT_THAT(locations, IsSupersetOf({"first", "second", "loads"}));
}

TEST_F(Inline, RunsExitHandlersWhereALibraryMayExit) {
  const std::string source = Write("main.c", R"(
    int atexit(void (*)(void)), getpid(void);
    void error(int, int, const char *, ...), library_check(void);
    static int open = 1;
    static void close_down(void) { open = 0; }
    static void *work(void *arg) { return open ? arg : 0; }
    int main(void) {
      pthread_t t;
      atexit(close_down);
      pthread_create(&t, 0, work, 0);
      CALL;
      pthread_join(t, 0);
    })");
  const auto locations = [&](const std::string& call) {
    return Analysed({source}, {"-DCALL=" + call}).LocationsAt(6);
  };
  EXPECT_THAT(locations("getpid()"), IsEmpty());
  EXPECT_THAT(locations("library_check()"), ElementsAre("open"));
  EXPECT_THAT(locations("error(1, 0, 0)"), ElementsAre("open"));
}

TEST_F(Inline, FollowsATableThatAPluginExports) {
  const std::string plugin = Write("plugin.c", R"(
    static long requests;
    static void serve(void) { requests++; }
    static void (*handlers[])(void) = {serve};
    void *module[] = {module, handlers};)");
  const std::string host = Write("main.c", R"(
    void *dlsym(void *, const char *);
    int main(void) { return !dlsym(0, "module"); })");
  EXPECT_THAT(Analysed({host, plugin}, {}).LocationsAt(4), ElementsAre("requests"));
}

TEST_F(Inline, FollowsAnAliasThatAPluginExports) {
  const Analysed analysed({Write("main.c", "int main(void) {}"), Write("plugin.c", R"(
    static long loads;
    static void count(void) { loads++; }
    void on_load(void) __attribute__((alias("count")));)")},
                          {});
  ASSERT_EQ(analysed.result().list.candidates_size(), 1);
  EXPECT_EQ(analysed.result().list.candidates(0).location(), "loads");
  EXPECT_THAT(analysed.result().list.summary().unknown_functions(), IsEmpty());
}

TEST_F(Inline, KeepsARaceBehindAPointerWithTooManyTargets) {
  std::string source = "static void bump(long *p);\nlong *table[] = {";
  std::string variables;
  for (int i = 0; i < 500; ++i) {
    absl::StrAppend(&variables, "long v", i, ";");
    absl::StrAppend(&source, "&v", i, ",");
  }
  absl::StrAppend(&source, R"(};
    static void *work(void *i) { ++*table[(long)i]; return 0; }
    int main(void) { pthread_t t; pthread_create(&t, 0, work, 0);
      v499 = 1; })");
  const Analysed analysed({Write("main.c", variables + source)}, {});
  EXPECT_GT(analysed.result().list.summary().untracked_pointers(), 0);
  ASSERT_EQ(analysed.result().list.candidates_size(), 1);
  EXPECT_THAT(analysed.LinesOf(analysed.result().list.candidates(0)), ElementsAre(4, 6));
}

TEST_F(Inline, NamesTheSitesOfAMixedCandidate) {
  const Analysed analysed({Write("main.c", R"(
    long *lend(long *);
    static struct { long size, hits; } cache;
    static void *work(void *) { *lend(0) = 1; return 0; }
    int main(void) {
      pthread_t t;
      lend(&cache.size);
      pthread_create(&t, 0, work, 0);
      return cache.hits;
    })")},
                          {});
  const CandidateList& list = analysed.result().list;
  ASSERT_EQ(list.candidates_size(), 1);
  EXPECT_TRUE(list.candidates(0).mixed());
  EXPECT_THAT(list.sites(), Contains(testing::Property(&Site::location, "cache.hits")));
}

TEST_F(Inline, RanksSlotsThatThreadsAreGivenBelowAVariableThatTheyShare) {
  const Analysed analysed({Write("main.c", R"(
    static int done[2], total;
    static void *work(void *slot) { *(int *)slot = 1; total = 1; return 0; }
    int main(void) {
      pthread_t t;
      pthread_create(&t, 0, work, &done[0]);
      pthread_create(&t, 0, work, &done[1]);
    })")},
                          {});
  const auto& candidates = analysed.result().list.candidates();
  ASSERT_EQ(candidates.size(), 2);
  EXPECT_EQ(candidates[0].location(), "total");
  EXPECT_THAT(candidates[1].reasons(), Contains(HasSubstr("an element of their own")));
}

TEST_F(Inline, DoubtsLessThatThreadsShareAnElementWhoseWriteIsLocked) {
  const Analysed analysed({Write("main.c", R"(
    static pthread_mutex_t lock;
    static struct { long read_locked, write_locked; } items[8];
    static void *work(void *i) {
      pthread_mutex_lock(&lock);
      items[(long)i].write_locked = items[(long)i].read_locked;
      pthread_mutex_unlock(&lock);
      return 0;
    }
    int main(int count, char **words) {
      pthread_t t;
      pthread_create(&t, 0, work, words);
      items[count].read_locked = items[count].write_locked;
    })")},
                          {});
  const auto& candidates = analysed.result().list.candidates();
  ASSERT_EQ(candidates.size(), 2);
  EXPECT_EQ(candidates[0].location(), "items[].write_locked");
}

TEST_F(Inline, RanksAndExplains) {
  const std::string source = Write("main.c", R"(
    static pthread_mutex_t lock; static long slip, slots[4], safe;
    static void *work(void *i) {
      pthread_mutex_lock(&lock);
      slip++;
      safe++;
      pthread_mutex_unlock(&lock);
      slots[(long)i] = slip;
      return 0;
    }
    int main(void) {
      pthread_t t;
      safe = 1;
      for (long i = 0; i < 4; i++) pthread_create(&t, 0, work, (void *)i);
    })");
  const Analysed analysed({source}, {},
                          {.explain = {{"main.c", 6}, {"main.c", 7}, {"main.c", 14}}});
  const Result& result = analysed.result();
  ASSERT_EQ(result.list.candidates_size(), 2);
  EXPECT_EQ(result.list.candidates(0).location(), "slip");
  EXPECT_THAT(result.list.candidates(0).reasons(), ElementsAre("locked at 1 of 2 sites, by lock"));
  EXPECT_THAT(result.explanations[0],
              Contains(HasSubstr("the write of slip is in candidate 1 of 2")));
  EXPECT_THAT(result.explanations[1], Contains(HasSubstr("also holds lock")));
  EXPECT_THAT(result.explanations[2], ElementsAre(HasSubstr("no other thread exists")));
}

}  // namespace
}  // namespace racehive::analysis
