"""A two-file C program with one race, for tests of the ways in which programs get built."""

import shutil

from tests import harness


class CounterProjectTest(harness.EndToEndTest):
    def setUp(self) -> None:
        super().setUp()
        shutil.copytree(harness.ROOT / "tests/testdata/counter", self.folder, dirs_exist_ok=True)

    def assert_race_is_proven(self, program: str = "./program", **environment: str) -> None:
        self.assertEqual(self.execute(program).stdout, "counted\n")
        report = self.report("run", "--", program, status=harness.RACES, **environment)
        self.assertEqual(harness.proven_locations(report), {"hits"})
