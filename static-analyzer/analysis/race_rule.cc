#include "static-analyzer/analysis/race_rule.h"

#include <cmath>

#include "absl/algorithm/container.h"

namespace racehive::analysis {
namespace {

struct DoubtWeight {
  Doubt doubt;
  float factor;
  const char* words;
};

constexpr DoubtWeight kWeights[] = {
    {kSimilarLocks, 0.2F,
     "both sides hold a lock of the same name, which may not be the same lock"},
    {kBeforePublication, 0.2F,
     "one side runs before the object is published, and the publication may itself race"},
    {kAtStartOrEndOfLife, 0.4F, "one side constructs or destroys the object"},
    {kAtExit, 0.3F, "one side runs at exit"},
    {kAfterAJoin, 0.25F, "one side follows a join, which may have ended the other thread"},
    {kOnlyInCallbacks, 0.8F, "both sides run only when code that was not analysed calls them"},
    {kBeforeCallbacks, 0.3F,
     "one side runs once, perhaps before code that was not analysed calls the other"},
    {kInsideLibrary, 0.6F, "one side is inside a library function that has other callers"},
    {kAgainstAtomic, 0.8F, "one side is atomic or a lock operation"},
    {kManyObjects, 0.7F, "the threads may each use an object of their own"},
    {kManyElements, 0.6F, "the threads may each use an element of their own"},
    {kUnknownPointer, 0.6F,
     "the memory is reached through a pointer that the analysis lost track of"},
    {kDifferentTypes, 0.05F,
     "the two sides do not name the same field, and may touch different bytes"},
};

bool HoldsLock(const Behaviour& access) {
  return absl::c_any_of(access.guards, [](const Guard& guard) { return !guard.once; });
}

// The first guard of `a` that excludes a guard of `b` which `same` accepts.
template <typename Same>
const Guard* CommonGuard(const Behaviour& a, const Behaviour& b, Same same) {
  for (const Guard& mine : a.guards) {
    for (const Guard& theirs : b.guards) {
      if (!(mine.shared && theirs.shared) && same(mine, theirs)) return &mine;
    }
  }
  return nullptr;
}

}  // namespace

Outcome Judge(const Behaviour& a, const Behaviour& b, bool safely_published) {
  if ((!a.writes() && !b.writes()) || (a.atomic() && b.atomic())) return Outcome::kNoConflict;
  if ((a.opaque_object && b.scalar) || (b.opaque_object && a.scalar)) return Outcome::kNoConflict;
  if (a.thread_own && b.thread_own) return Outcome::kNotConcurrent;
  // Their own objects' lists hold such pairs.
  if (a.to_known_object && b.to_known_object) return Outcome::kNoConflict;
  if ((a.threads & b.concurrent) == 0 && (b.threads & a.concurrent) == 0)
    return Outcome::kNotConcurrent;
  if (a.element.counter != 0 && a.element == b.element) return Outcome::kOwnElement;
  if (safely_published ? a.unpublished || b.unpublished : a.unpublished && b.unpublished)
    return Outcome::kUnpublished;
  const Guard* common =
      CommonGuard(a, b, [](const Guard& x, const Guard& y) { return x.SameLockAs(y); });
  if (common == nullptr) return Outcome::kMayRace;
  return common->once ? Outcome::kInitialisedOnce : Outcome::kLocked;
}

Likelihood Weigh(const Behaviour& a, const Behaviour& b, uint16_t doubts) {
  const auto note = [&](Doubt doubt, bool holds) { doubts |= holds ? doubt : 0; };
  note(kSimilarLocks, CommonGuard(a, b, [](const Guard& x, const Guard& y) {
                        const bool both_single =
                            x.kind == Guard::kSingle && y.kind == Guard::kSingle;
                        return !x.once && !y.once && x.label == y.label && !both_single;
                      }) != nullptr);
  note(kBeforePublication, a.unpublished || b.unpublished);
  note(kAtStartOrEndOfLife, a.lifetime || b.lifetime);
  note(kManyElements, a.one_of_several && b.one_of_several);
  note(kAtExit, a.exiting || b.exiting);
  const auto follows_join = [](const Behaviour& x, const Behaviour& y) {
    return (y.threads & ~kMainThread & ~x.probably_over) == 0 && x.probably_over != 0;
  };
  note(kAfterAJoin, follows_join(a, b) || follows_join(b, a));
  note(kOnlyInCallbacks, (a.threads | b.threads) == kUnknownThreads);
  const auto sets_up = [](const Behaviour& x, const Behaviour& y) {
    return x.single && (y.threads & x.concurrent) == kUnknownThreads;
  };
  note(kBeforeCallbacks, sets_up(a, b) || sets_up(b, a));
  note(kInsideLibrary, a.in_library || b.in_library);
  note(kAgainstAtomic, a.atomic() || b.atomic());
  // A lock on one side shows that the author meant the memory to be shared.
  float score = HoldsLock(a) != HoldsLock(b) ? 0.9F : HoldsLock(a) ? 0.8F : 0.7F;
  // Few lock what is their own, so a locked write halves the doubt that the threads keep apart.
  const bool locks_a_write = HoldsLock(a) != HoldsLock(b) && (HoldsLock(a) ? a : b).writes();
  const uint16_t halved = locks_a_write ? kManyObjects | kManyElements : 0;
  for (const DoubtWeight& weight : kWeights) {
    if ((doubts & weight.doubt) == 0) continue;
    score *= (halved & weight.doubt) != 0 ? std::sqrt(weight.factor) : weight.factor;
  }
  return {score, doubts};
}

std::vector<std::string> DescribeDoubts(uint16_t doubts) {
  std::vector<std::string> words;
  for (const DoubtWeight& weight : kWeights) {
    if ((doubts & weight.doubt) != 0) words.emplace_back(weight.words);
  }
  return words;
}

}  // namespace racehive::analysis
