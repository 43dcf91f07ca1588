"""Annotations change the report, and nothing in a plain build."""

from tests.harness import CLEAN, RACES, ROOT, EndToEndTest, proven_locations

INCLUDE = f"-I{ROOT}/deploy/include"

# A relaxed flag orders nothing. The accesses can never meet, so only a declared order is missing.
HAND_OVER = """
    #include <pthread.h>
    #include <stdatomic.h>
    #include <racehive/annotations.h>
    void AnnotateHappensBefore(const char*, int, const volatile void*);
    void AnnotateHappensAfter(const char*, int, const volatile void*);
    int message;
    atomic_int ready;
    void* send(void* unused) {
      message = 1;
      %s;
      atomic_store_explicit(&ready, 1, memory_order_relaxed);
      return unused;
    }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, send, 0);
      while (!atomic_load_explicit(&ready, memory_order_relaxed)) {}
      %s;
      const int received = message;
      pthread_join(thread, 0);
      return received - 1;
    }"""

COUNTERS = """
    #include <pthread.h>
    #include <racehive/annotations.h>
    int estimate, exact;
    void* count(void* unused) {
      RACEHIVE_INTENDED_RACE(estimate++);
      %s
      return unused;
    }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, count, 0);
      count(0);
      return pthread_join(thread, 0);
    }"""

# The attribute does not extend to what the function calls.
UNSANITIZED = """
    #include <pthread.h>
    int estimate, exact;
    static int read_exact(void) { return exact; }
    __attribute__((%s)) static int peek(void);
    static int peek(void) { return estimate + read_exact(); }
    void* count(void* unused) {
      estimate = 1;
      exact = 1;
      return unused;
    }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, count, 0);
      const int seen = peek();
      return pthread_join(thread, 0) + seen / 3;
    }"""


class AnnotationsTest(EndToEndTest):
    def check(self, source, status):
        self.write("main.c", source)
        return self.report("check", "main.c", "--", INCLUDE, status=status)

    def test_a_declared_order_counts(self):
        self.assertEqual(proven_locations(self.check(HAND_OVER % ("", ""), RACES)), {"message"})
        for pair in [
            ("RACEHIVE_HAPPENS_BEFORE(&ready)", "RACEHIVE_HAPPENS_AFTER(&ready)"),
            ("AnnotateHappensBefore(0, 0, &ready)", "AnnotateHappensAfter(0, 0, &ready)"),
        ]:
            with self.subTest(pair[0]):
                report = self.check(HAND_OVER % pair, CLEAN)
                verdicts = {each["verdict"] for each in report.get("candidates", [])}
                self.assertFalse(verdicts & {"TRUE_RACE", "SUSPECTED"})

    def test_an_order_on_another_address_does_not(self):
        pair = ("RACEHIVE_HAPPENS_BEFORE(&ready)", "RACEHIVE_HAPPENS_AFTER(&thread)")
        self.assertEqual(proven_locations(self.check(HAND_OVER % pair, RACES)), {"message"})

    def test_an_intended_race_is_counted_and_fails_nothing(self):
        (candidate,) = self.check(COUNTERS % "", CLEAN)["candidates"]
        self.assertEqual({race["standing"] for race in candidate["races"]}, {"SUPPRESSED"})
        self.check(COUNTERS % "exact++;", RACES)

    def test_a_race_that_thread_sanitizer_would_skip_is_counted_and_fails_nothing(self):
        for attribute, standing in {
            'no_sanitize("thread")': "SUPPRESSED",
            "no_sanitize_thread": "SUPPRESSED",
            'no_sanitize("address")': "NEW",
        }.items():
            with self.subTest(attribute):
                report = self.check(UNSANITIZED % attribute, RACES)
                standings = {
                    (race["location"], race["standing"])
                    for candidate in report["candidates"]
                    for race in candidate["races"]
                }
                self.assertEqual(standings, {("estimate", standing), ("exact", "NEW")})

    def test_a_plain_build_is_unchanged(self):
        def compiled(*pair):
            self.write("main.c", HAND_OVER % pair)
            return self.execute(
                "cc", "-O2", "-Wall", "-Werror", INCLUDE, "-S", "-o-", "main.c"
            ).stdout

        annotated = compiled("RACEHIVE_HAPPENS_BEFORE(&ready)", "RACEHIVE_HAPPENS_AFTER(&ready)")
        self.assertEqual(annotated, compiled("", ""))
