"""The runtime in processes that are hard on it, and beside control files that are unfit."""

import os
import random
import shutil
import signal
from pathlib import Path

from tests import harness

SOURCES = harness.ROOT / "tests/testdata/runtime"
RUNTIME = harness.PREFIX / "lib/racehive/racehive_runtime.o"
# Copies the control file of `racehive run` while it has tasks and an allowance.
SAVE_CONTROL = 'cp "$RACEHIVE_CONTROL" saved && ./simple'


class Runtime(harness.EndToEndTest):
    def build(self, name, *flags, output=""):
        for source in (f"{name}.c", "race.h"):
            shutil.copy(SOURCES / source, self.folder)
        flags = ["-O2", "-pthread", *flags]
        self.execute("racehive", "analyze", "--quiet", f"{name}.c", "--", *flags)
        self.execute("racehive-cc", f"{name}.c", *flags, "-o", output or name)

    def assert_proven(self, *command):
        report = self.report("run", "--runs", "4", "--", *command, status=harness.RACES)
        self.assertEqual(harness.proven_locations(report), {"tickets"})
        return report

    def test_needs_only_libc(self):
        listing = self.execute("nm", "--undefined-only", RUNTIME).stdout
        needed = {line.split()[1] for line in listing.splitlines() if line.split()[0] == "U"}
        libc = self.execute("cc", "-print-file-name=libc.so.6").stdout.strip()
        exports = self.execute("nm", "-D", "--defined-only", "--without-symbol-versions", libc)
        offered = {line.split()[-1] for line in exports.stdout.splitlines()}
        self.assertIn("dl_iterate_phdr", needed)
        self.assertEqual({name for name in needed - offered if "racehive" not in name}, set())

    def test_static_program_has_whole_stacks(self):
        self.build("simple", "-static", "-fno-inline")
        race = self.assert_proven("./simple")["candidates"][0]["races"][0]
        stacks = [
            [frame["function"] for frame in race[side]["stack"]] for side in ("first", "second")
        ]
        self.assertIn(["sell", "race", "main"], [stack[:3] for stack in stacks])

    def test_daemon(self):
        self.build("daemon")
        self.assertEqual(self.assert_proven("./daemon")["failedExecutions"], 0)

    def test_evidence_outlives_a_killed_process(self):
        self.build("killed")
        self.assertEqual(self.assert_proven("./killed")["failedExecutions"], 4)

    def test_library_in_a_plain_host(self):
        self.build("library", "-shared", "-fPIC", output="library.so")
        self.execute("cc", SOURCES / "host.c", "-o", "host")
        self.assertEqual(self.assert_proven("./host", "./library.so")["failedExecutions"], 0)

    def test_memory_is_bounded(self):
        self.build("memory")
        alone = int(self.execute("./memory").stdout)
        command = ["racehive", "run", "--runs", "2", "--show-output", "--", "./memory"]
        peaks = self.execute(*command, status=harness.RACES).stdout.split()[:2]
        self.assertGreater(int(peaks[0]), alone + 4096, "the table was not filled")
        self.assertLess(max(map(int, peaks)), alone + 16 * 1024)

    def test_openmp_loops_are_not_accused(self):
        report = self.report("check", SOURCES / "openmp.c", "--", "-O2", "-fopenmp")
        self.assertEqual(report["executions"], 10)
        self.assertNotEqual(report["candidates"], [])

    def test_the_padding_of_a_reused_block_is_not_suspected(self):
        report = self.report("check", "--runs", "3", SOURCES / "padding.c", "--", "-O2")
        self.assertEqual({each["verdict"] for each in report["candidates"]}, {"TESTING"})

    def saved_control_file(self):
        self.build("simple")
        self.execute("racehive", "run", "--runs", "1", "--", "sh", "-c", SAVE_CONTROL, status=None)
        return self.folder / "saved"

    def takes_part(self, control, program="./simple"):
        before = control.read_bytes()
        self.execute(program, RACEHIVE_CONTROL=str(control))
        return control.read_bytes() != before

    def test_only_a_private_and_whole_control_file_is_used(self):
        control = self.saved_control_file()
        self.assertTrue(self.takes_part(control), "with its agent dead")
        control.chmod(0o660)
        self.assertFalse(self.takes_part(control))
        control.chmod(0o600)
        os.truncate(control, control.stat().st_size - 4096)
        self.assertFalse(self.takes_part(control))

    def test_damaged_control_file(self):
        control = self.saved_control_file()
        whole = control.read_bytes()
        for seed in range(6):
            chance = random.Random(seed)
            damaged = bytearray(whole)
            # The magic number stays, and so do the pause allowance and some slots' owners.
            for start, length in ((8, 64), (80, 1 << 18), (chance.randrange(1 << 20), 1 << 20)):
                if chance.random() < 0.7:
                    damaged[start : start + length] = chance.randbytes(length)
            control.write_bytes(damaged)
            self.execute("./simple", RACEHIVE_CONTROL=str(control))

    def test_inert_in_a_set_id_program(self):
        control = self.saved_control_file()
        groups = [65534] if os.getuid() == 0 else sorted(set(os.getgroups()) - {os.getgid()})
        if not groups or os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            self.skipTest("no set-group-ID program can be made here")
        os.chown(self.folder / "simple", -1, groups[0])
        (self.folder / "simple").chmod(0o2755)
        self.assertFalse(self.takes_part(control))

    def test_program_outlives_its_agent(self):
        self.build("simple")
        script = 'echo "$RACEHIVE_CONTROL"; while [ ! -e go ]; do ./simple; done; ./simple; echo $?'
        run = self.start("racehive", "run", "--", "sh", "-c", script)
        control = Path(run.stdout.readline().strip())
        self.addCleanup(control.unlink, missing_ok=True)
        run.send_signal(signal.SIGKILL)
        run.wait()
        self.write("go", "")
        self.assertEqual(run.stdout.readline(), "0\n")
