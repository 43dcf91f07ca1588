"""Objects that a program confines to one thread, from the header to the hive."""

import json
import re
import shutil
import urllib.request
from xml.etree import ElementTree

from tests.harness import CLEAN, RACES, ROOT, EndToEndTest

PROGRAMS = ROOT / "tests/testdata/confinement"
INCLUDE = f"-I{ROOT}/deploy/include"

LOCKED = """
    #include <pthread.h>
    #include <racehive/annotations.h>
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int hits, misses;
    void* work(void* unused) {
      pthread_mutex_lock(&mutex);
      %s
      pthread_mutex_unlock(&mutex);
      return unused;
    }
    int main(void) {
      pthread_t thread;
      RACEHIVE_CONFINE(&hits);
      RACEHIVE_CONFINE(&misses);
      pthread_create(&thread, 0, work, 0);
      pthread_mutex_lock(&mutex);
      hits = misses = 1;
      pthread_mutex_unlock(&mutex);
      return pthread_join(thread, 0);
    }"""

MEMBERS = """
    #include <racehive/annotations.h>
    #include <atomic>
    #include <memory>
    #include <thread>
    struct Loop {
      Loop() { RACEHIVE_CONFINE(this); }
      int timers = 0;
      std::atomic<int> ticks;
    };
    int main() {
      const auto loop = std::make_shared<Loop>();
      std::thread([&] {
        %s
      }).join();
    }"""


def violations(report):
    return [each for candidate in report["candidates"] for each in candidate["violations"]]


class ConfinementTest(EndToEndTest):
    def check(self, name, *options, level="-O2", status):
        if (PROGRAMS / name).exists():
            shutil.copy(PROGRAMS / name, self.folder)
        return self.report("check", *options, name, "--", INCLUDE, level, status=status)

    def test_one_execution_lists_every_violation_with_its_count(self):
        lines = enumerate((PROGRAMS / "broken.cc").read_text().splitlines(), 1)
        marks = {number: re.search(r"// (\d+) times?$", line) for number, line in lines}
        expected = sorted((number, int(mark[1])) for number, mark in marks.items() if mark)
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                report = self.check("broken.cc", "--runs", "1", level=level, status=RACES)
                found = [(each["second"]["line"], each["count"]) for each in violations(report)]
                self.assertEqual(sorted(found), expected)
                self.assertEqual(report["failedExecutions"], 0)
                self.assertFalse(any(each["races"] for each in report["candidates"]))

    def test_an_upheld_confinement_is_never_accused(self):
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                report = self.check("upheld.c", "--runs", "2", level=level, status=CLEAN)
                self.assertIn("only its owner", str(report["candidates"]))

    def test_a_burst_of_violations_is_listed_whole(self):
        self.write("main.c", LOCKED % "\n".join(f"hits = {value};" for value in range(500)))
        self.assertEqual(len(violations(self.check("main.c", "--runs", "1", status=RACES))), 500)

    def test_lines_that_share_a_site_in_a_library_are_each_listed(self):
        self.write("main.cc", MEMBERS % "\n".join(f"loop->ticks = {n};" for n in range(30)))
        found = violations(self.check("main.cc", "--runs", "1", status=RACES))
        self.assertEqual([each["location"] for each in found], ["Loop"] * 30)

    def test_violations_go_through_the_gate(self):
        baseline = ["--baseline", "racehive.baseline"]

        def gate(work, status):
            self.write("main.c", LOCKED % work)
            outputs = ["--json", "r.json", "--sarif", "r.sarif", "--junit", "r.xml"]
            command = ["check", "--runs", "1", *baseline, *outputs, "main.c", "--", INCLUDE]
            return self.execute("racehive", *command, status=status).stdout

        self.write("racehive.baseline", "")
        text = gate("hits = 2;", RACES)
        self.assertIn("CONFINEMENT VIOLATION on hits", text)
        self.assertIn("It was confined to the main thread at main.c:14", text)
        [result] = json.loads((self.folder / "r.sarif").read_text())["runs"][0]["results"]
        self.assertEqual((result["ruleId"], result["level"]), ("confinement", "error"))
        for key, line in {"locations": 8, "relatedLocations": 14}.items():
            self.assertEqual(result[key][0]["physicalLocation"]["region"]["startLine"], line)
        self.assertIn("on hits", ElementTree.parse(self.folder / "r.xml").find(".//failure").text)

        self.execute("racehive", "baseline", "update", "--from", "r.json", *baseline)
        self.assertIn("1 in the baseline", gate("\n\n  hits = 2;", CLEAN))
        text = gate("hits = 2;\nmisses = 2;", RACES)
        self.assertEqual(re.findall(r"VIOLATION on (\w+)", text), ["misses"])
        self.assertNotIn("Removable", gate("if (unused)\nhits = 2;", CLEAN))
        self.assertRegex(gate("", CLEAN), r"Removable .*\n  violation \w+  hits: work")

    def test_a_crowd_finds_a_violation(self):
        hive = self.start_hive()
        self.environment["RACEHIVE_TOKEN"] = token = self.create_token("shop", "ci")
        self.write("main.c", LOCKED % "hits = 2;")
        self.execute("racehive", "build", "--", "sh", "-c", f"$CC {INCLUDE} -pthread main.c")
        self.execute("racehive", "publish", "a.out")

        def get(path):
            headers = {"Authorization": f"Bearer {token}"}
            with urllib.request.urlopen(
                urllib.request.Request(hive.url + path, None, headers)
            ) as page:
                return page.read().decode()

        def listed():
            self.execute("racehive", "agent", "--", "./a.out")
            return json.loads(get("/api/p/shop/races?verdict=VIOLATED"))["races"]

        [row] = next(rows for _ in range(1000) if (rows := listed()))
        [violation] = violations(self.report("report", status=RACES))
        self.assertEqual(row["summary"]["id"], violation["id"])
        self.assertIn("confined to the main thread", get(f"/p/shop/races/{violation['id']}"))
        self.assertIn("1 confinement violation", get("/p/shop/races"))
        overview = json.loads(get("/api/p/shop"))
        self.assertEqual((overview["races"], overview["violations"]), (0, 1))

    def test_only_a_program_that_confines_pays_for_it(self):
        def assembly(source):
            self.write("main.c", source)
            self.execute("racehive", "analyze", "main.c", "--", INCLUDE)
            return self.execute("racehive-cc", INCLUDE, "-S", "-o-", "main.c").stdout

        source = "#include <stdlib.h>\n" + LOCKED % "hits = 2; free(unused);"
        for call in ["__racehive_renew", "__racehive_probe"]:
            self.assertIn(call, assembly(source))
            self.assertNotIn(call, assembly(re.sub(r"RACEHIVE_CONFINE.*", "", source)))

    def test_a_plain_build_is_unchanged(self):
        def compiled(source):
            self.write("main.c", source)
            flags = ["-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror", INCLUDE]
            return self.execute("cc", *flags, "-S", "-o-", "main.c").stdout

        source = LOCKED % "hits = 2;"
        self.assertEqual(compiled(source), compiled(re.sub(r"RACEHIVE_CONFINE.*", "", source)))
