"""Measures a real hive under a simulated crowd, beside pgbench on the same database."""

import argparse
import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

AGENTS = 20_000
Figures = dict[str, float]


def cpu_seconds(process: int) -> float:
    """Its own, and that of the children that it has reaped."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


class Bench:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.folder = folder
        self.racehive = options.prefix / "bin/racehive"
        ports = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        self.hive = subprocess.Popen(
            [self.racehive, "serve", "--data", folder, *ports], stdout=subprocess.PIPE, text=True
        )
        addresses = dict(self.hive.stdout.readline().split() for _ in range(2))
        self.url = addresses["http"]
        self.environment = os.environ | {
            "RACEHIVE_HIVE": addresses["grpc"],
            "RACEHIVE_TOKEN": (folder / "admin.token").read_text(),
            "XDG_STATE_HOME": str(folder),
            "PGHOST": str(folder / "postgres"),
            "PGPORT": "5432",
            "PGUSER": "racehive",
            "PGDATABASE": "postgres",
        }
        self.script = folder / "insert.sql"
        self.acknowledged = 0

    def run(self, *command: str | Path) -> str:
        return subprocess.check_output(command, cwd=self.folder, env=self.environment, text=True)

    def sql(self, statement: str) -> str:
        return self.run(self.options.postgres / "psql", "-XAtqc", statement).strip()

    def simulate(self, *commands: list[str]) -> list[Figures]:
        processes = [
            subprocess.Popen(
                [self.options.simulator, *command], env=self.environment, stdout=subprocess.PIPE
            )
            for command in commands
        ]
        figures = [json.loads(process.communicate()[0]) for process in processes]
        self.acknowledged += int(sum(each.get("acknowledged", 0) for each in figures))
        return figures

    def settle(self) -> float:
        """Waits until the verdicts count every report, and returns how long that took."""
        start = time.monotonic()
        while self.sql("SELECT EXISTS (SELECT FROM batches WHERE NOT folded)") == "t":
            time.sleep(0.1)
        return time.monotonic() - start

    def pgbench(self) -> float:
        self.sql("CREATE TABLE bench (id bigserial PRIMARY KEY, value integer)")
        self.script.write_text("INSERT INTO bench (value) VALUES (1);")
        seconds = str(self.options.seconds)
        settings = ["-n", "-c", "16", "-j", "2", "-T", seconds, "-f", self.script]
        output = self.run(self.options.postgres / "pgbench", *settings)
        self.sql("DROP TABLE bench")
        rate = float(re.search(r"tps = ([\d.]+)", output)[1])
        print(f"pgbench, 16 clients: {rate:,.0f} commits/s")
        return rate

    def steady(self, *settings: str) -> Figures:
        return self.simulate(["steady", "--seconds", str(self.options.seconds), *settings])[0]

    def throughput(self, baseline: float, batch: int, *settings: str) -> float:
        figures = self.steady("--batch", str(batch), *settings)
        rate = figures["acknowledged"] / figures["seconds"]
        counted = figures["acknowledged"] / (figures["seconds"] + self.settle())
        print(
            f"{batch} to an upload{''.join(' ' + each for each in settings)}: "
            f"{rate:,.0f} reports/s acknowledged ({rate / baseline:.2f} of pgbench), "
            f"{counted:,.0f}/s with their verdicts, {figures['failures']:.0f} refusals"
        )
        return rate

    def latency(self, rate: float) -> None:
        figures = self.steady("--rate", str(rate))
        self.settle()
        print(
            f"Fetching tasks at {figures['acknowledged'] / figures['seconds']:,.0f} reports/s: "
            f"p50 {1000 * figures['fetch_p50']:.1f} ms, p99 {1000 * figures['fetch_p99']:.1f} ms, "
            f"{figures['failures']:.0f} failures"
        )

    def server_cpu(self) -> tuple[float, float]:
        """Of the hive, and of PostgreSQL."""
        postgres = int((self.folder / "postgres/postmaster.pid").read_text().split()[0])
        children = Path(f"/proc/{postgres}/task/{postgres}/children").read_text().split()
        total = 0.0
        for process in [*map(int, children), postgres]:
            # One that has just ended counts as its parent's.
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                total += cpu_seconds(process)
        return cpu_seconds(self.hive.pid), total

    def contacts(self) -> None:
        """As real agents make them: a new connection, one report, and a fetch of tasks."""
        before = self.server_cpu()
        figures = self.steady("--batch=1", "--reconnect", "--then-fetch", "--agents=1000000")
        self.settle()
        count = figures["acknowledged"]
        hive, postgres = (now - then for now, then in zip(self.server_cpu(), before, strict=True))
        print(
            f"Whole contacts: {count / figures['seconds']:,.0f}/s, each {1000 * hive / count:.2f} "
            f"ms of the hive's CPU time and {1000 * postgres / count:.2f} ms of PostgreSQL's"
        )

    def storm(self) -> None:
        # In two halves, to stay under the limit on one process's open files.
        half = ["storm", "--agents", str(AGENTS // 2), "--reports", str(self.options.storm // 2)]
        halves = self.simulate(half, [*half, "--first-agent", str(AGENTS // 2)])
        total = {name: sum(each[name] for each in halves) for name in halves[0]}
        seconds = max(each["seconds"] for each in halves)
        print(
            f"{AGENTS:,} agents at once with full spools: {total['acknowledged']:,.0f} reports in "
            f"{seconds:.0f} s ({total['acknowledged'] / seconds:,.0f}/s), "
            f"{total['failures']:,.0f} refusals, verdicts {self.settle():.1f} s later"
        )
        urllib.request.urlopen(self.url + "healthz").close()

    def cpu_per_run(self, *command: str | Path) -> float:
        runs = 50
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        for _ in range(runs):
            self.run(*command)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / runs

    def wrapper(self) -> None:
        shutil.copy(Path(__file__).parent / "testdata/visitor.c", self.folder)
        self.run(self.racehive, "build", "--", "sh", "-c", "$CC -O2 -pthread visitor.c -o visitor")
        self.run(self.racehive, "publish", "visitor")
        wrapped = self.cpu_per_run(self.racehive, "agent", "--", "./visitor")
        cost = wrapped - self.cpu_per_run("./visitor")
        print(f"The agent as a wrapper: {1000 * cost:.0f} ms of CPU time for each execution")

    def measure(self) -> None:
        create = ["token", "create", "--project", "bench", "--role", "ci", "--name", "bench"]
        self.environment["RACEHIVE_TOKEN"] = self.run(self.racehive, *create)
        self.wrapper()
        self.simulate(["publish"])
        baseline = self.pgbench()
        self.latency(self.throughput(baseline, 16) / 2)
        self.throughput(baseline, 1)
        self.throughput(baseline, 16, "--reconnect")
        self.contacts()
        if self.options.storm:
            self.storm()
            baseline = self.pgbench()
            self.latency(self.throughput(baseline, 16) / 2)
        counted = int(self.sql("SELECT reports FROM builds ORDER BY id DESC LIMIT 1"))
        size = int(self.sql("SELECT pg_database_size(current_database())"))
        status = Path(f"/proc/{self.hive.pid}/status").read_text()
        peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1])
        print(f"{self.acknowledged:,} reports acknowledged, {counted:,} counted")
        print(f"Database: {size / counted:,.0f} bytes a report. Hive: {peak >> 10} MiB at most")
        # A call that timed out may still have been committed, so more can be counted.
        if counted < self.acknowledged:
            sys.exit("reports were lost")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, prog="./dev bench hive")
    for name in ["prefix", "simulator", "postgres"]:
        parser.add_argument(name, type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--seconds", type=int, default=15, help="of each steady measurement")
    parser.add_argument("--storm", type=int, default=10_000_000, help="reports; 0 for no storm")
    options = parser.parse_args()
    # So that the database is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(line_buffering=True)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # Not /tmp, which may be in memory, where a commit costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bench = Bench(options, Path(folder))
        try:
            bench.measure()
        finally:
            bench.hive.terminate()
            bench.hive.wait()


if __name__ == "__main__":
    main()
