"""Runs what `./dev demo` runs."""

from tests import harness


class DemoTest(harness.EndToEndTest):
    def test_each_kind_of_candidate_reaches_its_verdict(self):
        output = self.execute("python3", harness.ROOT / "examples/demo.py", harness.PREFIX).stdout
        races = {line for line in output.splitlines() if line.startswith("DATA RACE")}
        self.assertEqual(
            races,
            {
                "DATA RACE on Janitor::store_, which crashes the program",
                "DATA RACE on Monitor::workers_",
                "DATA RACE on Service::answered_",
            },
        )
        self.assertIn("Service::Worker::misses is a false candidate", output)
        self.assertRegex(output, r"Dashboard: http://127.0.0.1:\d+/signin#rh_")
