"""Tests `racehive overhead`, and that the benchmark's workloads hold the races that they claim."""

import json

from tests.bench.programs import WORKLOADS, build
from tests.harness import EndToEndTest

# It takes as much memory, and prints as large a figure, as it was built to.
PROGRAM = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(int argc, char** argv) {
      volatile char* block = malloc(SIZE << 20);
      for (int i = 0; i < SIZE << 20; i += 4096) block[i] = 1;
      printf("latency: %d\\n", SIZE * atoi(argv[1]));
      if (argc > 2) puts("too many arguments");
      return argc > 2;
    }"""


class OverheadTest(EndToEndTest):
    def setUp(self):
        super().setUp()
        self.environment["RACEHIVE_CANDIDATES"] = "all"
        self.write("main.c", PROGRAM)
        self.execute("cc", "-DSIZE=32", "main.c", "-o", "plain")
        self.execute("racehive-cc", "-DSIZE=64", "main.c", "-o", "built")
        self.command = ["racehive", "overhead", "--rounds", "5", "--baseline", "./plain"]

    def test_compares_each_build_with_the_plain_one(self):
        options = ["--figure", "latency", "--also", "other=env './plain'", "--json", "figures"]
        table = self.execute(*self.command, *options, "--", "./built", "3").stdout
        self.assertRegex(table, r"latency\n +plain +96\n +no agent +192 +2.00x")
        figures = json.loads((self.folder / "figures").read_text())
        self.assertEqual(list(figures), ["plain", "no agent", "agent", "other"])
        self.assertEqual(figures["other"]["latency"]["ratio"], 1)
        self.assertAlmostEqual(figures["no agent"]["memory_mib"]["ratio"], 2, delta=0.2)

    def test_refuses_what_would_give_a_meaningless_figure(self):
        for cause, words in {
            "status 1: too many arguments": ["--", "./built", "1", "2"],
            "missing": ["--", "./missing", "1"],
            "no program built with these candidates": ["--", "./plain", "1"],
            "no positive number after 'speed'": ["--figure", "speed", "--", "./built", "1"],
            "NAME=COMMAND": ["--also", "other", "--", "./built", "1"],
            "after --": [],
        }.items():
            with self.subTest(cause):
                self.assert_refused(cause, *self.command, *words)


class WorkloadsTest(EndToEndTest):
    def test_the_planted_races_are_candidates_and_nothing_else_races(self):
        for name, source in WORKLOADS.items():
            with self.subTest(name):
                program = build(self, source)
                command = ["--candidates", program.candidates, "--", program.instrumented, "4", "1"]
                report = self.report("run", "--runs", "3", *command, status=None)
                self.assertEqual(report.get("failedExecutions", 0), 0)
                self.assertEqual(program.judge(report)[1], [])
                listed = [{site["line"] for site in each["sites"]} for each in report["candidates"]]
                for lines in program.planted().values():
                    self.assertTrue(any(lines <= each for each in listed), lines)
