"""`racehive run` and `racehive check` as users call them."""

import shutil

from tests import harness

CASES = harness.ROOT / "tests/cases"


class Run(harness.EndToEndTest):
    def build(self, case, compiler="racehive-cc", **environment):
        (source,) = (CASES / case).glob("main.*")
        shutil.copy(source, self.folder)
        flags = ["-O2", "-g", "-pthread"]
        self.execute("racehive", "analyze", "--quiet", source.name, "--", *flags)
        self.execute(compiler, source.name, *flags, "-o", "program", **environment)

    def crash(self):
        self.build("harm/check_then_use", "racehive-c++")
        report = self.report("run", "--", "./program", status=harness.RACES)
        races = [race for each in report["candidates"] for race in each["races"]]
        return next(race["id"] for race in races if race.get("harm") == "CRASH")

    def test_replay_forces_the_crash_again(self):
        race = self.crash()
        report = self.report("run", "--replay", race[:8], "--", "./program", status=harness.RACES)
        self.assertEqual(report["failedExecutions"], 1)

    def test_replay_of_a_race_from_another_machine(self):
        race = self.crash()
        elsewhere = {"XDG_CACHE_HOME": str(self.folder / "empty"), "status": harness.RACES}
        report = self.report("run", "--replay", race, "--", "./program", **elsewhere)
        self.assertEqual(report["failedExecutions"], 1)

    def test_replay_under_gdb(self):
        if shutil.which("gdb", path=self.environment["PATH"]) is None:
            self.skipTest("gdb is not installed")
        gdb = ["gdb", "-nx", "-batch", "-ex", "run", "-ex", "backtrace", "./program"]
        done = self.execute("racehive", "run", "--replay", self.crash(), "--", *gdb, status=None)
        self.assertRegex(done.stdout, r"(?s)SIGSEGV.*#0 .*handle_request")

    def test_every_site_with_no_analysis(self):
        self.build("racy/global_counter", RACEHIVE_CANDIDATES="all")
        self.assert_refused("--candidates all", "racehive", "run", "--", "./program")
        report = self.report("run", "--candidates", "all", "--", "./program", status=harness.RACES)
        races = [race for each in report["candidates"] for race in each["races"]]
        self.assertEqual(
            [(race["first"]["file"], race["first"]["line"]) for race in races], [("main.c", 10)]
        )

    def test_each_execution_reads_the_input_file(self):
        self.build("safe/semaphore")
        self.write("input", "line\n")
        script = "racehive run --runs 3 -- sh -c 'grep line && ./program' <input"
        self.execute("sh", "-c", script)

    def test_a_report_on_standard_output_has_it_to_itself(self):
        self.build("racy/global_counter")
        command = ["--runs=1", "--", "sh", "-c", "echo chatter; ./program"]
        for option, start in [("--sarif=-", "{"), ("--junit=-", "<"), ("--json=/dev/stdout", "{")]:
            output = self.execute("racehive", "run", option, *command, status=None).stdout
            self.assertEqual(output[0], start, option)

    def test_failure_of_the_program(self):
        self.build("safe/semaphore")
        command = ["--runs", "2", "--", "sh", "-c", "./program; exit 3"]
        report = self.report("run", *command, status=harness.PROGRAM_FAILED)
        self.assertEqual((report["executions"], report["failedExecutions"]), (2, 2))

    def test_timeout_ends_the_command_and_its_children(self):
        self.build("safe/semaphore")
        command = ["--runs", "1", "--timeout", "5s", "--", "sh", "-c", "./program; sleep 1000; :"]
        done = self.execute("racehive", "run", *command, status=harness.PROGRAM_FAILED)
        self.assertIn("execution 1 hung", done.stderr)

    def test_bad_input(self):
        run = ["racehive", "run"]
        self.assert_refused("racehive.candidates", *run, "--", "true")
        self.build("safe/semaphore")
        self.assert_refused("name the command", *run)
        self.assert_refused("no instrumented program ran", *run, "--", "true")
        self.assert_refused("cannot run ./absent", *run, "--", "./absent")
        self.assert_refused("--runs", *run, "--runs", "0", "--", "./program")
        self.assert_refused("such as 500ms", *run, "--max-pause", "200", "--", "./program")
        self.assert_refused("no race 'abc'", *run, "--replay", "abc", "--", "./program")
        self.assert_refused("absent.c", "racehive", "check", "absent.c")
        (self.folder / "program").rename(self.folder / "old")
        self.build("racy/global_counter")
        self.assert_refused("other candidates", *run, "--", "./old")
