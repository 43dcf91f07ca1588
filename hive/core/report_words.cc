#include "hive/core/report_words.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"

namespace racehive::words {
namespace {

constexpr std::string_view kHandOver = "__racehive_hand_over";

void Fold(google::protobuf::RepeatedPtrField<Place>& stack) {
  google::protobuf::RepeatedPtrField<Place> kept;
  for (int i = 0; i < stack.size(); ++i) {
    const bool called_by_user = i + 1 < stack.size() && !IsLibrary(stack[i + 1].file());
    if (called_by_user || !IsLibrary(stack[i].file())) *kept.Add() = stack[i];
  }
  if (!kept.empty()) stack = std::move(kept);
}

}  // namespace

bool IsLibrary(std::string_view file) {
  // Not all of /usr: containers often keep a project in /usr/src. A compiler may be anywhere.
  return file.empty() || file.starts_with("/usr/include/") ||
         file.starts_with("/usr/local/include/") || file.starts_with("/usr/lib/") ||
         absl::StrContains(file, "/include/c++/") || absl::StrContains(file, "/lib/clang/");
}

void FoldLibraryFrames(AccessReport& access) {
  Fold(*access.mutable_stack());
  Fold(*access.mutable_thread_origin());
}

std::string Count(uint64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Capitalised(std::string text) {
  if (!text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return text;
}

std::string_view Of(Verdict verdict) {
  switch (verdict) {
    case TRUE_RACE:
      return "true race";
    case VIOLATED:
      return "confinement violated";
    case SPIN_FLAG:
      return "spin flag";
    case SUSPECTED:
      return "suspected";
    case TESTING:
      return "testing";
    case LIKELY_FALSE_POSITIVE:
      return "likely false positive";
    default:
      return "untested";
  }
}

std::string_view Of(AccessKind kind) {
  switch (kind) {
    case WRITE:
      return "write";
    case ATOMIC_READ:
      return "atomic read";
    case ATOMIC_WRITE:
      return "atomic write";
    case FREE:
      return "destruction";
    default:
      return "read";
  }
}

std::string_view Of(Harm harm) {
  if (harm == CRASH) return "crashes the program";
  return harm == HANG ? "hangs the program" : "";
}

std::string_view Of(Proof proof) {
  if (proof == CONFINEMENT) return "the thread that made the access did not own the object";
  return proof == COLLISION
             ? "one thread was paused just before its access, and the other arrived at the same "
               "bytes"
             : "nothing ordered the two accesses, and nothing unseen could have";
}

std::string Thread(const AccessReport& access) {
  if (access.thread() == 0) return "a thread";
  return access.main_thread() ? "the main thread" : absl::StrCat("thread ", access.thread());
}

std::string_view Declaration(std::string_view call) {
  if (call == "__racehive_confine") return "confinement";
  if (call == kHandOver) return "hand-over";
  return call == "__racehive_unconfine" ? "end of confinement" : "";
}

std::string Access(const AccessReport& access) {
  if (const std::string_view declared = Declaration(access.call()); !declared.empty()) {
    return std::string(declared);
  }
  std::string text(Of(access.kind()));
  // A container's call is watched at a stand-in address, whose size would mislead.
  if (!access.call().empty()) return absl::StrCat(text, " in ", access.call());
  if (access.size() != 0) absl::StrAppend(&text, " of ", Count(access.size(), "byte"));
  return text;
}

std::string Ownership(const AccessReport& declaration) {
  return absl::StrCat(declaration.call() == kHandOver ? "handed over by " : "confined to ",
                      Thread(declaration), " at ", Line(declaration));
}

std::string Lock(const LockReport& lock) {
  return absl::StrCat(lock.name().empty() ? absl::StrCat("lock ", lock.number()) : lock.name(),
                      lock.shared() ? " for reading" : "");
}

std::string ShellWord(std::string_view word) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-+=./:,@%", c);
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  return absl::StrCat("'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}), "'");
}

}  // namespace racehive::words
