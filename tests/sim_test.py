"""racehive sim and racehive trace, on real programs."""

import ctypes
import json
import re
import shlex
import shutil
import tempfile
from pathlib import Path

from tests.harness import CLEAN, PROGRAM_FAILED, RACES, ROOT, EndToEndTest, proven_locations

PROGRAMS = ROOT / "tests/testdata/sim"
BANK = ROOT / "examples/bank"


def place_of(mark):
    lines = (PROGRAMS / "failing.c").read_text().splitlines()
    return f"failing.c:{next(n for n, line in enumerate(lines, 1) if line.endswith(mark))}"


class SimTest(EndToEndTest):
    built = tempfile.TemporaryDirectory()

    def program(self, source, *flags):
        """Builds with every access instrumented, once for all tests."""
        path = Path(self.built.name, source.stem + "".join(flags))
        if not path.exists():
            compiler = "racehive-c++" if source.suffix == ".cc" else "racehive-cc"
            options = ["-O1", "-pthread", *flags, "-o", path]
            self.execute(compiler, source, *options, RACEHIVE_CANDIDATES="all")
        return path

    def sim(self, program, scenario, *options, status=CLEAN, **environment):
        command = ["--", self.program(PROGRAMS / f"{program}.c"), scenario]
        done = self.execute("racehive", "sim", *options, *command, status=status, **environment)
        return done.stdout

    def fail_bank(self, *options):
        bank = self.program(BANK / "bank.cc")
        command = ["racehive", "sim", "--seeds", "10", *options, "--", bank]
        return self.execute(*command, status=PROGRAM_FAILED).stdout

    def replay_command(self, text):
        return shlex.split(re.search(r"^Replay: (.*)", text, re.MULTILINE)[1])

    def test_the_analysed_bank_fails_and_its_fix_passes(self):
        for name in ["bank.cc", "Makefile"]:
            shutil.copy(BANK / name, self.folder)
        for target, status in [("bank", PROGRAM_FAILED), ("bank-fixed", CLEAN)]:
            self.execute("racehive", "build", "--", "make", target)
            self.execute("racehive", "sim", "--seeds", "10", "--", f"./{target}", status=status)

    def test_a_seed_repeats_exactly(self):
        replay = self.replay_command(self.fail_bank())
        texts = {self.execute(*replay, status=PROGRAM_FAILED).stdout for _ in range(20)}
        self.assertEqual(len(texts), 1)
        self.assertIn("The balance is -30", texts.pop())

    def test_the_reports_name_the_failing_seed(self):
        text = self.fail_bank("--json", "report.json", "--junit", "report.xml")
        failed = json.loads((self.folder / "report.json").read_text())["failedSeed"]
        self.assertIn(f"Seed {failed['seed']} failed", text)
        self.assertEqual(failed["outcome"], "exited with status 1")
        self.assertIn(failed["replay"], (self.folder / "report.xml").read_text())
        _, *words = shlex.split(failed["replay"])
        self.assertEqual(self.report(*words, status=PROGRAM_FAILED)["failedSeed"], failed)

    def test_the_failing_seed_does_not_depend_on_the_jobs(self):
        self.assertEqual(self.fail_bank("-j", "1"), self.fail_bank("-j", "7"))

    def test_a_seed_repeats_under_gdb(self):
        if shutil.which("gdb", path=self.environment["PATH"]) is None:
            self.skipTest("gdb is not installed")
        *replay, bank = self.replay_command(self.fail_bank())
        plain = self.execute(*replay, bank, status=PROGRAM_FAILED).stdout
        steps = ["break Visit", "run", "next", "next", "delete", "continue"]
        gdb = ["gdb", "-nx", "-batch", *[word for step in steps for word in ["-ex", step]]]
        debugged = self.execute(*replay, *gdb, bank, status=None).stdout
        self.assertIn("hit Breakpoint 1", debugged)
        self.assertIn(re.search(r"Schedule .*", plain)[0], debugged)

    def test_a_departure_is_reported(self):
        def run(rounds):
            return self.sim("failing", "outside", "--seed", "5", ROUNDS=rounds)

        self.assertNotIn("departed", run("2") + run("2"))
        self.assertIn("departed from this seed's earlier schedule at step", run("3"))

    def test_a_deadlock_names_its_cycle_while_another_thread_runs_on(self):
        text = self.sim("failing", "cycle", status=PROGRAM_FAILED)
        self.assertIn("deadlock, in the cycle thread 3 -> thread 4 -> thread 3", text)
        self.assertRegex(text, f"thread 3 waits to lock .*{place_of('WANTS RIGHT')}")
        self.assertRegex(
            text, f"{place_of('WANTS LEFT')}.*; thread 3 took it at .*{place_of('TAKES LEFT')}"
        )

    def test_other_failures(self):
        for scenario, expected in {
            "lonely": "deadlock: every thread waits",
            "livelock": "livelock",
            "lost_update": f"Aborted\n  in thread 1 at .*{place_of('LOST UPDATE')}",
        }.items():
            with self.subTest(scenario):
                self.assertRegex(self.sim("failing", scenario, status=PROGRAM_FAILED), expected)
        text = self.sim("failing", "endless", "--timeout", "5s", status=PROGRAM_FAILED)
        self.assertIn("did not end", text)

    def test_a_data_race_is_reported(self):
        command = ["--seeds", "3", "--", self.program(PROGRAMS / "failing.c"), "race"]
        self.assertEqual(len(proven_locations(self.report("sim", *command, status=RACES))), 1)

    def test_a_call_with_no_model_is_named(self):
        failing = self.program(PROGRAMS / "failing.c")
        self.assert_refused("blocks in flock", "racehive", "sim", "--", failing, "unmodelled")
        self.assertIn("no model (read)", self.sim("waiting", "stream", "--seeds", "10"))

    def test_waits_make_progress_and_repeat(self):
        scenarios = "month timeouts spin hidden_spin pipes local_socket signals c11 main_ends_first"
        for scenario in scenarios.split():
            with self.subTest(scenario):
                self.assertNotIn("no model", self.sim("waiting", scenario, "--seeds", "20"))
                texts = {self.sim("waiting", scenario, "--seed", "7") for _ in range(3)}
                self.assertEqual(len(texts), 1, texts)

    def test_waits_for_the_network_and_for_a_child(self):
        self.sim("waiting", "tcp", "--seeds", "20")
        self.sim("waiting", "child", "--seeds", "20")

    def test_long_work_is_no_livelock(self):
        self.sim("waiting", "busy", "--seeds", "2")

    def test_writes_are_private_unless_asked(self):
        self.write("data/kept", "kept")
        self.write("data/doomed", "doomed")
        (self.folder / "link").symlink_to("data/kept")

        def snapshot():
            files = [path for path in self.folder.rglob("*") if path.is_file()]
            return {path: (path.read_text(), path.stat().st_mode) for path in files}

        before = snapshot()
        self.sim("world", "files", "--seeds", "5")
        self.sim("world", "tiny_stack", "--seeds", "1")
        self.assertEqual(snapshot(), before)
        self.sim("world", "files", "--seed", "1", "--real-files")
        self.assertEqual((self.folder / "link").read_text(), "hi\n")

    def test_programs_and_libraries_come_from_the_overlay(self):
        self.write("real.sh", '#!/bin/sh\necho "$1"\n')
        (self.folder / "real.sh").chmod(0o755)
        self.write("beside/empty.c", "")
        for library in ["libreal.so", "beside/libbeside.so"]:
            self.execute("cc", "-shared", "beside/empty.c", "-o", library)
        flags = ["-pthread", f"-Wl,-rpath,{self.folder}/beside", "-o", "world"]
        self.execute("racehive-cc", PROGRAMS / "world.c", *flags, RACEHIVE_CANDIDATES="all")
        before = set(self.folder.rglob("*"))
        self.execute("racehive", "sim", "--seeds", "2", "--", "./world", "programs")
        self.assertEqual(set(self.folder.rglob("*")), before)

    def test_a_write_that_goes_round_the_overlay_is_refused(self):
        landlock_version = ctypes.CDLL(None).syscall(444, None, 0, 1)
        if landlock_version < 2:
            self.skipTest("the kernel has no Landlock")
        self.sim("world", "raw_write", "--seeds", "1")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_every_seed_reads_the_same_input(self):
        sim = f"racehive sim --seeds 4 -- {self.program(PROGRAMS / 'world.c')} echo_input"
        self.write("input", "given")
        self.execute("sh", "-c", f"{sim} < input")
        self.execute("sh", "-c", f"printf given | {sim}")

    def test_faults_come_on_request_and_replay(self):
        for scenario, kind, expected in [
            ("trusts_writes", "io", "No space left|Input/output error"),
            ("trusts_writes", "short", "at most . bytes move"),
            ("trusts_stream_writes", "io", "No space left|Input/output error"),
            ("trusts_stream_reads", "io", "Input/output error"),
            ("trusts_peer", "drop", "Connection reset"),
            ("trusts_clock", "clock", "the clock jumps by -"),
        ]:
            with self.subTest(f"{scenario} {kind}"):
                self.sim("world", scenario, "--seeds", "10")
                text = self.sim("world", scenario, "--faults", kind, status=PROGRAM_FAILED)
                self.assertRegex(text, expected)
                again = self.execute(*self.replay_command(text), status=PROGRAM_FAILED)
                self.assertRegex(again.stdout, expected)
        self.sim("world", "retries_writes", "--faults", "short", "--seeds", "30")
        self.sim("world", "checks_streams", "--faults", "all", "--seeds", "30")

    def test_a_trace_is_shrunk_and_shows_the_stale_read(self):
        self.fail_bank("--trace", "bank.json")
        trace = json.loads((self.folder / "bank.json").read_text())
        self.assertIn(len(trace["metadata"]["racehive"]["switches"]), [1, 2])
        slices = [event for event in trace["traceEvents"] if event["ph"] == "X"]
        [stale] = [event for event in slices if "stale" in event["args"]]
        self.assertRegex(stale["name"], r"read v\d+ = 100")
        self.assertEqual(stale["args"]["source"], "return balance_;")
        [printed] = [event for event in slices if "Alice" in event["name"]]
        self.assertEqual(printed["tid"], 2)

        text = self.execute("racehive", "trace", "bank.json").stdout
        self.assertRegex(text, r"thread 1 +thread 2 +thread 3")
        self.assertRegex(text, r"read v\d+ = 100  <- stale")
        self.assertRegex(text, r"write v\d+ = -30")
        replay = ["--schedule", "bank.json", "--", self.program(BANK / "bank.cc")]
        self.execute("racehive", "sim", *replay, status=PROGRAM_FAILED)

    def test_what_a_program_prints_stays_text(self):
        self.sim("failing", "markup", "--seeds", "1", "--trace", "trace.json")
        self.assertIn("<script> [2J", self.execute("racehive", "trace", "trace.json").stdout)
        self.execute("racehive", "trace", "trace.json", "--html", "trace.html")
        page = (self.folder / "trace.html").read_text()
        self.assertRegex(page, r"&lt;script&gt;.*\{rows\}")
        self.assertNotIn("<script", page)

    def test_bad_input(self):
        self.write("list.json", "[" * 100_000)
        for cause, words in {
            "name the command": ["sim"],
            "no instrumented program": ["sim", "--", "true"],
            "cannot run ./missing": ["sim", "--", "./missing"],
            "'x' is not a seed": ["sim", "--seed", "x", "--", "true"],
            "--faults": ["sim", "--faults", "fire", "--", "true"],
            "cannot write no/trace": ["sim", "--trace", "no/trace", "--", "true"],
            "list.json is not a trace": ["trace", "list.json"],
        }.items():
            with self.subTest(cause):
                self.assert_refused(cause, "racehive", *words)
