"""Takes the example through the whole loop, for `./dev demo`."""

import argparse
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

EXAMPLE = Path(__file__).parent / "shortlinks"
PROJECT = "shortlinks"
PROGRAM = ["./shortlinks", "requests.txt"]
TESTERS = 4
# So brief a program earns a tester next to no budget, so new testers take over, with a fresh one.
ROUNDS_PER_TESTER = 8
MAX_ROUNDS = 100

# The demo goes on until the hive has given these verdicts.
AWAITED = {
    "Service::answered_": ("TRUE_RACE", "a plain race"),
    "Monitor::workers_": ("TRUE_RACE", "a race that a lock hides"),
    "Janitor::store_": ("CRASH", "a race that crashes when steered"),
    "Service::Worker::misses": ("LIKELY_FALSE_POSITIVE", "a false candidate"),
}


class DemoError(Exception):
    pass


class Shell:
    """Runs commands in the copy of the example, away from the user's own settings."""

    def __init__(self, prefix: Path, scratch: Path) -> None:
        self.scratch = scratch
        self.folder = Path(shutil.copytree(EXAMPLE, scratch / PROJECT))
        self.environment = {
            "HOME": str(scratch),
            "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        }

    def run(self, *command: str, statuses: tuple[int, ...] = (0,), **environment: str) -> str:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode not in statuses:
            raise DemoError(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def show(self, *command: str, statuses: tuple[int, ...] = (0,)) -> str:
        print(f"$ {shlex.join(command)}", flush=True)
        return self.run(*command, statuses=statuses)


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


@contextmanager
def hive(shell: Shell) -> Iterator[str]:
    """Runs a hive, points `shell` at it as its admin, and gives the dashboard's address."""
    data = shell.scratch / "hive"
    ports = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
    command = ["racehive", "serve", "--data", str(data), *ports]
    print(f"$ {shlex.join(command)}", flush=True)
    log = shell.scratch / "hive.log"
    with log.open("w") as errors:
        process = subprocess.Popen(
            command, env=shell.environment, stdout=subprocess.PIPE, stderr=errors, text=True
        )
    try:
        assert process.stdout is not None
        listening: dict[str, str] = {}
        while not {"grpc", "http"} <= listening.keys():
            line = process.stdout.readline()
            if not line:
                raise DemoError(f"the hive did not start:\n{log.read_text()}")
            kind, _, listening[kind] = line.strip().partition(" ")
        shell.environment["RACEHIVE_HIVE"] = listening["grpc"]
        shell.environment["RACEHIVE_TOKEN"] = (data / "admin.token").read_text().strip()
        yield listening["http"].rstrip("/")
    finally:
        process.terminate()
        process.communicate()


def create_token(shell: Shell, role: str, name: str) -> str:
    options = ["--project", PROJECT, "--role", role, "--name", name]
    return shell.show("racehive", "token", "create", *options).strip()


def outcomes(shell: Shell) -> dict[str, set[str]]:
    """Maps each location to its verdict and the harm of its races."""
    command = ["racehive", "report", "--project", PROJECT, "--json", "-"]
    found: dict[str, set[str]] = {}
    for candidate in json.loads(shell.run(*command, statuses=(0, 66)))["candidates"]:
        harms = [race["harm"] for race in candidate["races"] if "harm" in race]
        found.setdefault(candidate["location"], set()).update([candidate["verdict"], *harms])
    return found


def test_until_decided(shell: Shell, token: str) -> None:
    command = ["racehive", "agent", "--steering=full", "--", *PROGRAM]
    print(f"$ {shlex.join(command)}", flush=True)

    def execute(tester: int) -> None:
        state = shell.scratch / f"tester{tester}"
        crashed = (-signal.SIGSEGV, 128 + signal.SIGSEGV)
        shell.run(*command, statuses=(0, *crashed), RACEHIVE_TOKEN=token, XDG_STATE_HOME=str(state))

    decided: set[str] = set()
    with ThreadPoolExecutor(TESTERS) as pool:
        for rounds in range(1, MAX_ROUNDS + 1):
            first = (rounds - 1) // ROUNDS_PER_TESTER * TESTERS
            list(pool.map(execute, range(first, first + TESTERS)))
            found = outcomes(shell)
            waiting = []
            for location, (outcome, kind) in AWAITED.items():
                # Only a proof is final: later evidence can put harm in doubt again.
                if outcome not in found.get(location, ()):
                    waiting.append(location)
                elif location not in decided:
                    decided.add(location)
                    print(f"After {rounds * TESTERS} executions: {location} is {kind}.", flush=True)
            if not waiting:
                return
    raise DemoError(f"{MAX_ROUNDS * TESTERS} executions did not decide {', '.join(waiting)}")


def demonstrate(shell: Shell) -> None:
    heading("Analyse the example, and build it with probes")
    shell.show("racehive", "build", "--", "make", "-B", f"-j{os.cpu_count()}")

    heading("Start a hive, and publish the build")
    with hive(shell) as dashboard:
        tester_token = create_token(shell, "tester", "testers")
        shell.show("racehive", "publish", "--project", PROJECT, "--version", "1.0", PROGRAM[0])

        heading(f"Run testers, {TESTERS} at a time")
        test_until_decided(shell, tester_token)

        heading("The verdicts")
        print(shell.show("racehive", "report", "--project", PROJECT, statuses=(66,)))
        link = f"{dashboard}/signin#{shell.environment['RACEHIVE_TOKEN']}"
        print(f"Dashboard: {link}", flush=True)
        if sys.stdin.isatty():
            print("Press Ctrl-C to stop.", flush=True)
            with suppress(KeyboardInterrupt):
                signal.pause()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="holds bin/racehive")
    prefix = parser.parse_args().prefix.absolute()
    for ending in signal.SIGTERM, signal.SIGHUP:
        signal.signal(ending, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="racehive-demo-") as scratch:
        try:
            demonstrate(Shell(prefix, Path(scratch)))
        except DemoError as error:
            print(f"demo: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
    return 0


if __name__ == "__main__":
    sys.exit(main())
