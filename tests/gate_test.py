"""The CI gate: baselines, suppressions, SARIF, JUnit, the CMake module and the recipes."""

import json
import re
from xml.etree import ElementTree

from tests import harness

PROGRAM = """\
    #include <pthread.h>
    %s
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    long hits, misses;

    static void *work(void *unused) {
      %s
      return unused;
    }

    int main(void) {
      pthread_t threads[2];
      for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, work, 0);
      for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
      return pthread_mutex_destroy(&lock);
    }
    """
RACY = "hits++;"
RACIER = "hits++;\n      misses++;"
FIXED = "pthread_mutex_lock(&lock); hits++; pthread_mutex_unlock(&lock);"
SOURCE = "src/count.c"
BASELINE = ["--baseline", "racehive.baseline"]


class GateTest(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        self.baseline = self.write("racehive.baseline", "")

    def edit(self, body, blank_lines=0):
        self.write(SOURCE, PROGRAM % ("\n" * blank_lines, body))

    def check(self, status, *options, command="check"):
        words = ["racehive", command, "--json", "races.json", *BASELINE, *options, SOURCE]
        return self.execute(*words, "--", "-O2", "-pthread", status=status).stdout

    def accept(self, report="races.json"):
        self.execute("racehive", "baseline", "update", "--from", report, *BASELINE)
        return self.baseline.read_text()

    def test_the_ratchet(self):
        self.edit(FIXED)
        self.check(harness.CLEAN)

        self.edit(RACY)
        self.assertIn("Found 1 new data race", self.check(harness.RACES))
        accepted = self.accept()
        self.assertRegex(accepted, r"race \w+ on \w+  # hits: work \(count.c\) and work")
        self.assertIn("Left to burn down (1)", self.check(harness.CLEAN))

        self.edit(RACY, blank_lines=25)
        self.check(harness.CLEAN)
        self.assertEqual(self.accept(), accepted)

        self.edit(RACIER)
        output = self.check(harness.RACES)
        self.assertIn("DATA RACE on misses", output)
        self.assertNotIn("DATA RACE on hits", output)

        self.edit(FIXED)
        self.assertRegex(self.check(harness.CLEAN), r"Removable .*\n  race \w+  hits")
        self.assertNotIn("hits", self.accept())

    def test_analysis_alone_gates_on_new_candidates(self):
        gate = ["--fail-on", "candidate"]
        self.edit(RACY)
        self.check(harness.CLEAN, command="analyze")
        self.check(harness.RACES, *gate, command="analyze")
        self.accept()
        self.edit(RACY, blank_lines=3)
        self.check(harness.CLEAN, *gate, command="analyze")
        self.edit(RACIER)
        self.assertIn("misses", self.check(harness.RACES, *gate, command="analyze"))

    def test_suppressed_races_are_counted(self):
        self.edit(RACIER)
        (self.folder / "tsan.supp").write_bytes(b"\xef\xbb\xbf# Old.\r\n\r\n race:^hits$ \r\n")
        output = self.check(harness.RACES, "--suppressions", "tsan.supp")
        self.assertRegex(output, r"Found 1 new data race .*; 1 suppressed")
        self.write("tsan.supp", "deadlock:x\nrace:work\n")
        self.assertIn("2 by race:work", self.check(harness.CLEAN, "--suppressions", "tsan.supp"))

    def test_bad_files_are_refused_and_left_alone(self):
        self.edit(RACY)
        self.write("other.json", "{}")
        update = ["racehive", "baseline", "update", *BASELINE, "--from"]
        self.assert_refused("other.json is not a report", *update, "other.json")
        self.check(harness.RACES)
        self.baseline.write_text("notes\n")
        self.assert_refused("racehive.baseline:1: not a baseline", *update, "races.json")
        self.assert_refused("racehive.baseline:1", "racehive", "check", *BASELINE, SOURCE)
        self.assertEqual(self.baseline.read_text(), "notes\n")

    def run_recipe(self, name, status):
        """Runs the recipe's own racehive commands on a project that make builds."""
        recipe = (harness.ROOT / "deploy/ci" / name).read_text()
        script = "\n".join(re.findall(r"^[ -]*(racehive .*)", recipe, re.MULTILINE))
        self.write("Makefile", f"count: {SOURCE}\n\t$(CC) -pthread $< -o $@\ncheck:\n\t./count\n")
        self.execute("sh", "-ec", script, status=status)

    def test_the_github_recipe_writes_what_code_scanning_needs(self):
        self.edit(RACY)
        self.run_recipe("github-actions.yml", harness.RACES)
        log = json.loads((self.folder / "races.sarif").read_text())
        self.assertEqual(log["version"], "2.1.0")
        [run] = log["runs"]
        [result] = run["results"]
        rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
        self.assertEqual((rule["id"], result["level"]), (result["ruleId"], "error"))
        self.assertIn("lock", rule["help"]["text"])
        self.assertRegex(result["partialFingerprints"]["primaryLocationLineHash"], r"^\w{16}:1$")
        for [location] in result["locations"], result["relatedLocations"]:
            place = location["physicalLocation"]
            self.assertEqual(place["artifactLocation"]["uri"], SOURCE)
            region = place["region"]
            self.assertEqual(
                (region["startLine"], region["endLine"], region["endColumn"]), (7, 7, 10)
            )
            self.assertLess(region["startColumn"], region["endColumn"])

    def test_the_gitlab_recipe_writes_a_test_for_each_race(self):
        self.edit(RACY)
        self.run_recipe("gitlab-ci.yml", harness.RACES)
        self.accept()
        self.edit(RACIER)
        self.run_recipe("gitlab-ci.yml", harness.RACES)
        suite = ElementTree.parse(self.folder / "races.xml").find("testsuite")
        self.assertEqual(
            [suite.get(count) for count in ("tests", "failures", "skipped")], list("311")
        )
        self.assertIn("DATA RACE on misses", suite.find("testcase/failure").text)

    def test_the_cmake_module_adds_a_gate_and_leaves_the_build_plain(self):
        self.edit(RACY)
        self.write(
            "CMakeLists.txt",
            f"""\
            cmake_minimum_required(VERSION 4.4)
            project(count C)
            add_executable(count {SOURCE})
            enable_testing()
            add_test(NAME count COMMAND count)
            find_package(Racehive REQUIRED)
            racehive_add_check(races RUNS 5 BASELINE racehive.baseline)
            """,
        )
        self.execute("cmake", "-B", "my build", "-G", "Ninja")
        self.execute("cmake", "--build", "my build")
        gate = ["cmake", "--build", "my build", "--target", "races"]
        failed = self.execute(*gate, status=None)
        self.assertNotEqual(failed.returncode, 0)
        self.assertIn(f"{SOURCE}:7", failed.stdout)
        self.accept("my build/races.racehive/racehive.json")
        self.assertIn("1 in the baseline", self.execute(*gate).stdout)
        self.assertIn("no work to do", self.execute("cmake", "--build", "my build").stdout)
        self.assertNotIn(b"racehive_build", (self.folder / "my build/count").read_bytes())
