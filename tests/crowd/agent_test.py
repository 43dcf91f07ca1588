"""Runs a real instrumented program under the agent, against a real hive."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

from tests.harness import ROOT, TIMEOUT_SECONDS, EndToEndTest, proven_locations, stop

BUILD = ["racehive", "build", "--", "sh", "-c", "$CC -O1 -pthread visitor.c -o visitor"]
AGENT = ["racehive", "agent", "--"]


def varint(number):
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length(), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


class Tap:
    """Relays connections to the hive, and keeps all that clients send."""

    def __init__(self, address):
        host, port = address.split(":")
        self.hive = (host, int(port))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.sent = bytearray()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        while True:
            client, _ = self.listener.accept()
            hive = socket.create_connection(self.hive)
            for flow in [(client, hive, self.sent), (hive, client, bytearray())]:
                threading.Thread(target=self.relay, args=flow, daemon=True).start()

    @staticmethod
    def relay(source, sink, record):
        try:
            while data := source.recv(1 << 16):
                record += data
                sink.sendall(data)
        except OSError:
            pass
        sink.close()


class AgentTest(EndToEndTest):
    def setUp(self):
        super().setUp()
        self.hive = self.start_hive()
        self.ci = {"RACEHIVE_TOKEN": self.create_token("shop", "ci")}
        self.environment["RACEHIVE_TOKEN"] = self.create_token("shop", "tester")
        shutil.copy(ROOT / "tests/crowd/testdata/visitor.c", self.folder)
        self.execute(*BUILD)
        self.execute("racehive", "publish", "./visitor", **self.ci)

    def verdicts(self):
        return self.report("report", status=None, **self.ci)

    def repeat_until(self, done, step=lambda: time.sleep(0.1)):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not done():
            self.assertLess(time.monotonic(), deadline)
            step()

    def flush(self):
        """On a busy machine, an agent may leave its report in the spool."""
        self.execute("racehive", "agent", "flush")

    def is_proven(self):
        return "visits" in proven_locations(self.verdicts())

    def status(self):
        return self.execute("racehive", "agent", "status", "--all").stdout

    def reports(self):
        return [json.loads(line) for line in self.status().splitlines() if line.startswith("{")]

    def is_steering(self):
        return re.search(r" [1-9]\d* of them steered", self.status())

    def test_no_secret_leaves_the_machine(self):
        private = self.folder / "secret-folder"
        private.mkdir()
        shutil.copy(self.folder / "visitor", private / "secret-name")
        self.execute("strip", private / "secret-name")
        tap = Tap(self.hive.address)
        addresses = []

        def run():
            command = [*AGENT, private / "secret-name", "0", "secret-argument"]
            variables = {"SECRET_VARIABLE": "secret-value", "RACEHIVE_HIVE": tap.address}
            output = self.execute(*command, folder=private.name, **variables).stdout
            addresses.extend(int(word, 16) for word in output.split())

        self.repeat_until(self.is_proven, run)
        race = self.verdicts()["candidates"][0]["races"][0]
        self.assertEqual(race["first"]["stack"][0]["function"], "visit")
        # The tap does see what is sent: the token, and each report as `agent status` shows it.
        self.assertIn(self.environment["RACEHIVE_TOKEN"].encode(), tap.sent)
        sent_files = list(self.home.glob(".local/state/racehive/*/sent/*"))
        self.assertTrue(any(file.read_bytes()[16:] in tap.sent for file in sent_files))

        secrets = [b"secret", b"in-memory-42", bytes(self.home.parent), b"\xe7\xc2\x5e\xe7\xc2\x5e"]
        secrets.append(varint(0x5EC2E75EC2E70000)[2:])
        for address in addresses:
            secrets += [address.to_bytes(8, "little")[1:6], varint(address)[1:]]
        for secret in secrets:
            self.assertNotIn(secret, tap.sent)
        self.assertNotIn(b"SECRET", tap.sent)

    def test_keeps_the_output_the_exit_status_and_the_signal(self):
        done = self.execute(*AGENT, "sh", "-c", "echo out; echo err >&2; ./visitor 7", status=7)
        self.assertRegex(done.stdout, r"^out\n0x.*\n$")
        self.assertEqual(done.stderr, "err\n")
        self.execute(*AGENT, "./visitor", "crash", status=-signal.SIGABRT)
        waiting = self.start(*AGENT, "./visitor", "wait")
        waiting.stdout.readline()
        waiting.terminate()
        self.assertEqual(waiting.wait(TIMEOUT_SECONDS), signal.SIGTERM)
        self.flush()
        verdicts = self.verdicts()
        self.assertEqual((verdicts["executions"], verdicts["failedExecutions"]), (3, 3))

        self.assert_refused("cannot run ./missing", *AGENT, "./missing")
        self.assert_refused("percentage", "racehive", "agent", "--budget=nan", "--", "true")
        done = self.execute(*AGENT, "./visitor", "5", status=5, RACEHIVE_TOKEN="rh_not_known")
        self.assertRegex(done.stderr, r"^(racehive: no evidence was sent: .* this token\n)?$")

    def test_the_next_agent_removes_the_control_file_of_a_killed_one(self):
        def start():
            script = 'echo "$RACEHIVE_CONTROL" $$; exec sleep 600'
            agent = self.start(*AGENT, "sh", "-c", script)
            control, program = agent.stdout.readline().split()
            return agent, Path(control), int(program)

        killed, abandoned, orphan = start()
        self.addCleanup(os.kill, orphan, signal.SIGKILL)
        _, in_use, _ = start()
        killed.kill()
        killed.wait()
        self.execute(*AGENT, "true")
        self.assertFalse(abandoned.exists())
        self.assertTrue(in_use.exists())

    def test_the_program_has_the_terminal(self):
        ours, theirs = pty.openpty()
        script = 'read -r word </dev/tty && echo "got $word" && exec ./visitor wait'
        agent = subprocess.Popen(
            ["setsid", "--ctty", *AGENT, "sh", "-c", script],
            cwd=self.folder,
            env=self.environment,
            stdin=theirs,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(stop, agent)
        os.write(ours, b"hello\n")
        self.assertEqual(agent.stdout.readline(), "got hello\n")
        agent.stdout.readline()
        os.write(ours, b"\x03")
        self.assertEqual(agent.wait(TIMEOUT_SECONDS), -signal.SIGINT)

    def test_evidence_waits_while_the_hive_is_stalled_or_gone(self):
        self.repeat_until(lambda: "Next tasks" in self.status(), self.run_once)
        self.flush()
        before = self.verdicts()["executions"]
        self.hive.process.send_signal(signal.SIGSTOP)
        try:
            self.run_once()
        finally:
            self.hive.process.kill()
            self.hive.process.wait()
        self.run_once()
        self.assertIn("2 waiting", self.status())
        self.assertTrue(self.reports()[-1]["observations"], "the tasks were not kept")

        tester = self.environment["RACEHIVE_TOKEN"]
        self.start_hive()
        self.environment["RACEHIVE_TOKEN"] = tester
        self.flush()
        self.assertIn("0 waiting", self.status())
        self.assertEqual(self.verdicts()["executions"], before + 2)

    def run_once(self, *options):
        self.assertEqual(self.execute("racehive", "agent", *options, "--", "./visitor").stderr, "")

    def test_a_spent_agent_is_not_started_for_short_executions(self):
        def runs_alone(*options):
            script = './visitor >/dev/null; cat "/proc/$PPID/comm"'
            parent = self.execute("racehive", "agent", *options, "--", "sh", "-c", script).stdout
            return "racehive" not in parent

        self.assertFalse(runs_alone())
        # A later value of a field replaces the earlier: a whole second has been spent.
        (state,) = self.home.glob(".local/state/racehive/*/state")
        state.write_bytes(state.read_bytes() + b"\x18" + varint(1_000_000))
        self.assertEqual([runs_alone() for _ in range(3)], [False, True, True])
        self.execute(*AGENT, "sh", "-c", "exit 7", status=7)
        # Other options have a pass of their own, which ends once it has earned enough.
        self.assertFalse(runs_alone("--budget=100%"))
        self.assertTrue(runs_alone("--budget=100%"))
        self.repeat_until(lambda: not runs_alone("--budget=100%"), lambda: None)

    def test_steering_off_is_the_testers_choice(self):
        self.repeat_until(self.is_steering, self.run_once)
        known = {report["id"] for report in self.reports()}
        for _ in range(3):
            self.run_once("--steering=off")
        new = [report for report in self.reports() if report["id"] not in known]
        self.assertEqual([report.get("steered") for report in new], [None] * 3)

    def test_a_hang_after_steering_is_reported_and_the_program_is_left_alone(self):
        def hang():
            self.repeat_until(self.is_steering, self.run_once)
            known = len(self.reports())
            agent = self.start(*AGENT, "./visitor", "deadlock")
            self.repeat_until(lambda: len(self.reports()) > known)
            self.assertIsNone(agent.poll())
            stop(agent)

        self.repeat_until(lambda: "EXIT_HANG" in self.status(), hang)

    def test_the_daemon_serves_programs_that_it_did_not_start(self):
        daemon = self.start("racehive", "agent")
        daemon.stdout.readline()
        self.assert_refused("another agent", "racehive", "agent")
        self.repeat_until(self.is_proven, lambda: self.execute("./visitor"))
        daemon.terminate()
        self.assertEqual(daemon.wait(TIMEOUT_SECONDS), 0)
        self.assertFalse(Path(self.environment["RACEHIVE_CONTROL"]).exists())

    def test_the_daemon_reports_a_crash_after_steering(self):
        self.start("racehive", "agent").stdout.readline()

        def crash():
            # Unreaped, so that any kernel can tell how it ended.
            self.start("./visitor", "crash").stdout.read()
            time.sleep(0.5)

        self.repeat_until(lambda: "EXIT_CRASH" in self.status(), crash)
        self.flush()
        self.assertIn(" 0 refused", self.status())

    def test_works_as_the_first_process_of_a_bare_container(self):
        read_only = "mount -o remount,bind,ro / && mount -o bind,ro /tmp /tmp"
        full = 'mount -t tmpfs -o size=64k none "$HOME" && ! cat /dev/zero 2>&- >"$HOME/filler"'
        memory = "mount -t tmpfs none /dev/shm"
        container = ["unshare", "-rmpf", "--mount-proc", "sh", "-c"]
        for setup in [f"{read_only} && {memory} && unset HOME", full]:
            with self.subTest(setup):
                before = self.verdicts().get("executions", 0)
                script = f'{setup} && exec "$@"'

                def run(script=script):
                    command = [*container, script, "sh", *AGENT, "./visitor"]
                    self.assertEqual(self.execute(*command, "3", status=3).stderr, "")
                    self.execute(*command, "crash", status=128 + signal.SIGABRT)

                self.repeat_until(lambda n=before: self.verdicts().get("executions", 0) > n, run)
        no_memory = 'mount -t tmpfs -o ro none /dev/shm && exec "$@"'
        done = self.execute(*container, no_memory, "sh", *AGENT, "./visitor", "4", status=4)
        self.assertIn("running without an agent", done.stderr)

    def test_publish_refuses_a_program_that_lacks_its_probes(self):
        self.execute("racehive-cc", "visitor.c", "-o", "plain", RACEHIVE_CANDIDATES="none")
        self.execute("racehive-cc", "visitor.c", "-o", "other", RACEHIVE_CANDIDATES="all")
        for file, cause in [
            ("plain", "has no probes"),
            ("other", "not built from"),
            ("visitor.c", "not an executable"),
            ("missing", "No such file"),
        ]:
            self.assert_refused(cause, "racehive", "publish", file, **self.ci)
        self.assert_refused("a tester token may not publish", "racehive", "publish", "visitor")
        self.write("visitor.c", "edited since")
        done = self.execute("racehive", "publish", "visitor", **self.ci)
        self.assertIn("left out 1 source", done.stderr)
