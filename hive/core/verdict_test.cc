#include "hive/core/verdict.h"

#include <algorithm>
#include <random>
#include <vector>

#include "google/protobuf/util/message_differencer.h"
#include "gtest/gtest.h"
#include "hive/core/evidence_fixture.h"

namespace racehive::fixture {
namespace {

Verdict VerdictOf(Hive& hive) {
  return JudgeCandidate(*hive.build.FindCandidate(kCandidate),
                        (*hive.tally.mutable_candidates())[kCandidate], kCrowdRules);
}

Harm HarmOf(const Hive& hive) {
  return JudgeHarm(hive.tally.candidates().at(kCandidate).races(0), hive.tally.executions());
}

TEST(Verdict, CrashesOfOneOrderAddUpWhicheverSideWasPaused) {
  Hive hive;
  hive.Add(Reached());
  Evidence crash = Forced(EXIT_CRASH);
  hive.Add(crash);
  EXPECT_EQ(HarmOf(hive), NO_HARM);
  crash.mutable_forced(0)->set_paused(kRead);
  hive.Add(crash);
  EXPECT_EQ(HarmOf(hive), CRASH);
}

TEST(Verdict, SilenceIsNotSafety) {
  Hive hive;
  Evidence one_side = Reached();
  one_side.mutable_observations(0)->mutable_sites()->RemoveLast();
  hive.Add(one_side, 100, 10);
  EXPECT_EQ(VerdictOf(hive), UNTESTED);
}

TEST(Verdict, ARaceAndAViolationAreNotTakenForEachOther) {
  const auto judge = [](bool confined, Proof proof) {
    CandidateList list = MakeList();
    list.mutable_candidates(0)->set_confined(confined);
    const BuildIndex build(list);
    Evidence evidence = Reached();
    AddRace(evidence).set_proof(proof);
    EXPECT_TRUE(CheckEvidence(build, evidence).ok());
    BuildTally tally;
    AddEvidence(build, evidence, {}, tally);
    return JudgeCandidate(list.candidates(0), tally.candidates().at(kCandidate), kCrowdRules);
  };
  EXPECT_EQ(judge(true, CONFINEMENT), VIOLATED);
  EXPECT_EQ(judge(true, COLLISION), TESTING);
  EXPECT_EQ(judge(false, CONFINEMENT), TESTING);
}

TEST(Verdict, AFalsePositiveNeedsTrialsAndTesters) {
  Hive hive;
  hive.Add(Reached(), 29, 3);
  EXPECT_EQ(VerdictOf(hive), TESTING);
  hive.Add(Reached());
  EXPECT_EQ(VerdictOf(hive), LIKELY_FALSE_POSITIVE);

  Hive small_crowd;
  small_crowd.Add(Reached(), 100, 2);
  EXPECT_EQ(VerdictOf(small_crowd), TESTING);
}

TEST(Verdict, AnOrderThatMayBeLuckMustBeSteered) {
  Hive hive;
  hive.Add(Reached(), 50, 5);
  Evidence ordered = Reached();
  AddPair(ordered).set_ordered(1);
  hive.Add(ordered, 50, 5);
  EXPECT_EQ(VerdictOf(hive), TESTING);
  AddTimeout(ordered);
  hive.Add(ordered, 3);
  EXPECT_EQ(VerdictOf(hive), LIKELY_FALSE_POSITIVE);
}

TEST(Verdict, OnlyAProofMakesATrueRace) {
  Hive hive;
  Evidence evidence = Reached();
  PairObservation& pair = AddPair(evidence);
  pair.set_suspected(1);
  pair.set_raced(1);
  hive.Add(evidence, 100, 5);
  EXPECT_EQ(VerdictOf(hive), SUSPECTED);
  AddRace(evidence);
  hive.Add(evidence);
  hive.Add(Reached(), 1000, 5);
  EXPECT_EQ(VerdictOf(hive), TRUE_RACE);
}

TEST(Harm, NeedsARepeatAndAControlGroup) {
  Hive hive;
  hive.Add(Reached(), 2);
  hive.Add(Forced(EXIT_CRASH));
  EXPECT_EQ(HarmOf(hive), NO_HARM);
  hive.Add(Forced(EXIT_CRASH));
  EXPECT_EQ(HarmOf(hive), CRASH);

  Hive no_control;
  no_control.Add(Forced(EXIT_HANG), 5);
  EXPECT_EQ(HarmOf(no_control), NO_HARM);
  no_control.Add(Reached());
  EXPECT_EQ(HarmOf(no_control), HANG);
}

TEST(Harm, IsNotLaidToARaceThatWasNeverForcedAlone) {
  Hive hive;
  hive.Add(Reached(), 5);
  Evidence beside_another = Forced(EXIT_CRASH);
  beside_another.add_forced()->set_winner(20);
  beside_another.mutable_forced()->SwapElements(0, 1);
  hive.Add(beside_another, 5);
  EXPECT_EQ(HarmOf(hive), NO_HARM);
  hive.Add(Forced(EXIT_CRASH));
  EXPECT_EQ(HarmOf(hive), CRASH);
}

TEST(Harm, AProgramThatCrashesAnywayIsNotHarmed) {
  Hive hive;
  Evidence crash = Reached();
  crash.set_exit(EXIT_CRASH);
  hive.Add(crash, 30);
  hive.Add(Reached(), 70);
  hive.Add(Forced(EXIT_CRASH), 4);
  hive.Add(Forced(EXIT_CLEAN), 6);
  EXPECT_EQ(HarmOf(hive), NO_HARM);
  hive.Add(Forced(EXIT_CRASH), 20);
  EXPECT_EQ(HarmOf(hive), CRASH);
}

TEST(Harm, AnExitThatNobodySawIsNone) {
  Hive hive;
  hive.Add(Reached(), 5);
  hive.Add(Forced(EXIT_UNOBSERVED), 5);
  hive.Add(Forced(EXIT_FAILED), 5);
  EXPECT_EQ(HarmOf(hive), NO_HARM);
}

TEST(Evidence, MustBeAboutTheBuild) {
  const Hive hive(2);
  Evidence evidence = Reached();
  RaceRecord& race = AddRace(evidence);
  EXPECT_TRUE(CheckEvidence(hive.build, evidence).ok());
  race.mutable_second()->set_site(20);
  EXPECT_FALSE(CheckEvidence(hive.build, evidence).ok());
  race.mutable_second()->set_site(kRead);
  race.set_proof(NO_PROOF);
  EXPECT_FALSE(CheckEvidence(hive.build, evidence).ok());
}

Evidence RandomEvidence(std::mt19937& random) {
  Evidence evidence = random() % 4 == 0 ? Forced(static_cast<ExitKind>(random() % 5)) : Reached();
  if (random() % 2 == 0) AddTimeout(evidence);
  PairObservation& pair = AddPair(evidence);
  pair.set_ordered(random() % 2);
  pair.set_suspected(random() % 2);
  pair.set_gap_micros(random() % 3);
  pair.set_earlier_arrivals(random() % 3);
  if (random() % 2 == 0) pair.mutable_first_lock()->set_offset(random() % 9);
  RaceRecord& race = AddRace(evidence);
  race.set_proof(random() % 2 == 0 ? COLLISION : HAPPENS_BEFORE);
  race.mutable_first()->set_thread(random() % 3);
  for (AccessRecord* side : {race.mutable_first(), race.mutable_second()}) {
    for (auto depth = random() % 3; depth > 0; --depth) side->add_stack()->set_offset(random() % 3);
  }
  return evidence;
}

TEST(Tally, DoesNotDependOnOrderOrGrouping) {
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 random(seed);
    std::vector<std::pair<Evidence, Origin>> reports;
    reports.reserve(40);
    for (int i = 0; i < 40; ++i) {
      reports.emplace_back(RandomEvidence(random),
                           Origin{random() % 30, absl::FromUnixSeconds(random() % 1000)});
    }
    Hive hive;
    for (const auto& [report, origin] : reports)
      AddEvidence(hive.build, report, origin, hive.tally);
    std::ranges::shuffle(reports, random);
    BuildTally parts[3];
    for (const auto& [report, origin] : reports) {
      AddEvidence(hive.build, report, origin, parts[random() % 3]);
    }
    BuildTally merged;
    for (const BuildTally& part : parts) Merge(part, merged);
    EXPECT_TRUE(google::protobuf::util::MessageDifferencer::Equals(hive.tally, merged)) << seed;
  }
}

}  // namespace
}  // namespace racehive::fixture
