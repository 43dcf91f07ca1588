"""Kills replicas, PostgreSQL and agents under load; no report may be lost or counted twice."""

import contextlib
import os
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.harness import RACES, ROOT, TIMEOUT_SECONDS, EndToEndTest

SIMULATOR = ROOT / "tests/crowd/simulator"
SHAPE = ["--candidates", "200"]
AGENTS = 4
REPORTS_PER_ROUND = 40
FAULTS = ["owner", "replica", "postgres"] * 3


def without_times(value):
    if isinstance(value, dict):
        return {k: without_times(v) for k, v in value.items() if k not in ("firstSeen", "lastSeen")}
    return [without_times(each) for each in value] if isinstance(value, list) else value


class FaultTest(EndToEndTest):
    def setUp(self):
        super().setUp()
        # One replica owns the private PostgreSQL, so killing it takes the database down too.
        self.cluster = self.home / "hive/postgres"
        self.hives = {}
        self.revive("owner")
        self.revive("replica")

    def revive(self, name):
        options = ["--database", f"host={self.cluster} user=racehive dbname=postgres"]
        self.hives[name] = self.start_hive(
            "--tester-rate=100000", *(options if name == "replica" else [])
        )

    def new_project(self, name):
        self.execute(SIMULATOR, "publish", *SHAPE, RACEHIVE_TOKEN=self.create_token(name, "ci"))
        token = self.create_token(name, "tester")
        return [
            {"RACEHIVE_TOKEN": token, "XDG_STATE_HOME": str(self.home / f"{name}{agent}")}
            for agent in range(AGENTS)
        ]

    def spool(self, agent, seed):
        self.execute(
            SIMULATOR, "spool", *SHAPE, "--reports", str(REPORTS_PER_ROUND), str(seed), **agent
        )

    def shelf(self, agent, name):
        return list(Path(agent["XDG_STATE_HOME"]).glob(f"racehive/*/{name}/*"))

    def await_health(self, name):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        ask = ["racehive", "token", "list", "--hive", self.hives[name].address]
        while self.execute(*ask, status=None).returncode != 0:
            self.assertLess(time.monotonic(), deadline, f"the {name} did not recover")
            time.sleep(0.1)

    def inflict(self, fault):
        if fault == "postgres":
            server = int((self.cluster / "postmaster.pid").read_text().split()[0])
            children = Path(f"/proc/{server}/task/{server}/children").read_text().split()
            for process in [server, *map(int, children)]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
        else:
            self.hives[fault].process.kill()
            self.hives[fault].process.wait()
            self.revive(fault)
        for name in self.hives:
            self.await_health(name)

    def work(self, number, agent, calm):
        """Spools and uploads until `calm`. Returns the seeds of its reports, and how runs ended."""
        chance = random.Random(number)
        seeds, endings, usual = [], set(), 0.1
        while not calm.is_set():
            if len(self.shelf(agent, "waiting")) < 10 * REPORTS_PER_ROUND:
                seeds.append(1_000_000 * number + len(seeds))
                self.spool(agent, seeds[-1])
            hive = chance.choice(list(self.hives.values()))
            started = time.monotonic()
            flush = subprocess.Popen(
                ["racehive", "agent", "flush", "--hive", hive.address],
                env=self.environment | agent,
                stderr=subprocess.DEVNULL,
            )
            if chance.random() < 0.4:
                time.sleep(usual * chance.uniform(0.3, 1))
                flush.kill()
            endings.add(flush.wait(TIMEOUT_SECONDS))
            if flush.returncode == 0:
                usual = time.monotonic() - started
        return seeds, endings

    def test_every_report_counts_once_and_verdicts_equal_those_of_a_calm_run(self):
        agents = self.new_project("stormy")
        calm = threading.Event()
        chance = random.Random(0)
        with ThreadPoolExecutor(AGENTS) as pool:
            workers = [pool.submit(self.work, *each, calm) for each in enumerate(agents)]
            try:
                for fault in chance.sample(FAULTS, len(FAULTS)):
                    time.sleep(chance.uniform(0.3, 1.2))
                    self.inflict(fault)
            finally:
                calm.set()
        seeds, endings = zip(*(worker.result() for worker in workers), strict=True)
        self.assertEqual(set().union(*endings), {0, 2, -signal.SIGKILL})
        for agent in agents:
            self.execute("racehive", "agent", "flush", **agent)
            self.assertEqual(self.shelf(agent, "waiting") + self.shelf(agent, "refused"), [])

        for agent, own_seeds in zip(self.new_project("calm"), seeds, strict=True):
            for count, seed in enumerate(own_seeds, 1):
                self.spool(agent, seed)
                if count % 10 == 0 or count == len(own_seeds):
                    self.execute("racehive", "agent", "flush", **agent)
        stormy = self.report("report", "--project", "stormy", status=RACES)
        expected = self.report("report", "--project", "calm", status=RACES)
        self.assertEqual(stormy["executions"], REPORTS_PER_ROUND * sum(map(len, seeds)))
        self.assertEqual(without_times(stormy), without_times(expected))
        print(f"{stormy['executions']} reports through {len(FAULTS)} faults")
