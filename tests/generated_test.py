"""Puts generated programs through `racehive check`. RACEHIVE_SEEDS=FIRST-LAST picks them."""

import os

from tests import harness, program_generator


class Generated(harness.EndToEndTest):
    def __init__(self, seed):
        super().__init__("check")
        self.seed = seed

    def id(self):
        return f"seed {self.seed}"

    __str__ = id

    def check(self):
        program = program_generator.generate(self.seed)
        lines = enumerate(program.splitlines(), 1)
        marked = {number for number, text in lines if text.endswith(program_generator.MARK)}
        status = harness.RACES if marked else harness.CLEAN
        level = ["-O0", "-O2", "-O2"][self.seed % 3]
        report = self.report("check", self.write("main.c", program), "--", level, status=status)
        self.assertEqual(report["failedExecutions"], 0)
        races = [race for each in report["candidates"] for race in each["races"]]
        reported = {race[side]["line"] for race in races for side in ("first", "second")}
        self.assertLessEqual(reported, marked, program)


def load_tests(_loader, suite, _pattern):
    first, last = os.environ.get("RACEHIVE_SEEDS", "0-23").split("-")
    suite.addTests(Generated(seed) for seed in range(int(first), int(last) + 1))
    return suite
