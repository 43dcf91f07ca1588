"""Measures what Racehive costs, and what it finds at that cost. See docs/performance.md."""

import argparse
import json
import math
import re
import statistics
import subprocess
from typing import Any

from tests.bench import haystack
from tests.bench.programs import WORKLOADS, Program, build, build_with_thread_sanitizer, flags_for
from tests.harness import EndToEndTest, Report, Word, stop

Figures = dict[str, Any]
MEASURES = ["cpu_seconds", "wall_seconds"]
# In the steady state an agent saves up no more than this.
BURST_SECONDS = 0.1


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def percent(measure: Figures) -> str:
    ratio, low, high = (100 * (measure[key] - 1) for key in ["ratio", "low", "high"])
    return f"{ratio:+.1f}% ±{(high - low) / 2:.1f}"


def times(measure: Figures) -> str:
    return f"{measure['ratio']:.2f}x ±{(measure['high'] - measure['low']) / 2:.2f}"


def added(figures: Figures, name: str, measure: str) -> float:
    return figures[name][measure]["median"] - figures["plain"][measure]["median"]


def mean_percent(ratios: list[float]) -> str:
    return f"{100 * (statistics.geometric_mean(ratios) - 1):+.1f}%"


def found(program: Program, report: Report) -> str:
    proven, others = program.judge(report)
    if others:
        raise SystemExit(f"{program.source.name}: races that were not planted, at lines {others}")
    return f"{len(proven)} of {len(program.planted())}"


class Bench(EndToEndTest):
    def __init__(self, options: argparse.Namespace) -> None:
        super().__init__()
        self.options = options
        self.arguments = [str(options.threads), str(options.scale)]
        self.built: dict[str, Program] = {}

    def programs(self) -> list[Program]:
        for name in self.options.workload or WORKLOADS:
            if name not in self.built:
                self.built[name] = build(self, WORKLOADS[name])
        return list(self.built.values())

    def compare(self, program: Program, rounds: int, *options: Word) -> Figures:
        """Runs `racehive overhead`, which may take longer than a test's command is allowed."""
        command = ["racehive", "overhead", "--json", "-", "--rounds", str(rounds), *options]
        command += ["--baseline", program.plain, "--candidates", program.candidates]
        command += ["--", program.instrumented, *self.arguments]
        return json.loads(subprocess.check_output(command, cwd=self.folder, env=self.environment))

    def publish(self, program: Program) -> dict[str, str]:
        """Returns the environment of a new tester of the program."""
        if "RACEHIVE_HIVE" not in self.environment:
            self.start_hive()
        project = program.source.stem.replace("_", "-")
        token = self.create_token(project, "tester")
        options = ["--project", project, "--candidates", program.candidates]
        self.execute("racehive", "publish", *options, program.instrumented)
        return {"RACEHIVE_TOKEN": token, "XDG_STATE_HOME": str(self.home / project)}

    def start_agent(self, tester: dict[str, str]) -> subprocess.Popen[str]:
        agent = self.start("racehive", "agent", **tester)
        agent.stdout.readline()
        return agent

    def spend_starting_balance(self, program: Program, tester: dict[str, str]) -> None:
        before, left = math.inf, 1.0
        # Tasks that cost less than they earn never spend it.
        while BURST_SECONDS < left < before:
            agent = self.start_agent(tester)
            for _ in range(10):
                self.execute(program.instrumented, *self.arguments)
            # It saves its balance when it stops.
            stop(agent)
            status = self.execute("racehive", "agent", "status", **tester).stdout
            before, left = left, float(re.findall(r"(\S+) s left in the budget", status)[0])

    def hive_report(self, program: Program) -> Report:
        return self.report(
            "report", "--project", program.source.stem.replace("_", "-"), status=None
        )

    def instructions(self, program: str) -> int:
        # This Valgrind cannot read Clang's debug information.
        self.execute("strip", "--strip-debug", program, "-o", "counted")
        tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes"]
        scale = str(max(self.options.scale // 10, 1))
        errors = self.execute(
            *tool, "--cachegrind-out-file=/dev/null", "./counted", self.arguments[0], scale
        ).stderr
        return sum(int(n.replace(",", "")) for n in re.findall(r"I +refs: +([\d,]+)", errors))

    def measure_code(self) -> None:
        columns = ["Candidates", "Instructions", "Compile time", "Code size"]
        heading("The instrumented build, with no agent", "Workload", *columns)
        ratios = []
        for program in self.programs():
            listed = self.report("analyze", program.source, "--", *flags_for(program.source))
            ratios.append(
                self.instructions(program.instrumented) / self.instructions(program.plain)
            )
            costs = [f"{ratio:.2f}x" for ratio in [program.compile_ratio, program.code_ratio]]
            row(program.source.stem, len(listed["candidates"]), mean_percent(ratios[-1:]), *costs)
        row("mean", "", mean_percent(ratios), "", "")

    def measure_agent(self) -> None:
        columns = ["No agent: CPU", "wall", "Agent: CPU", "wall", "memory", "Races proven"]
        heading("Under a resident agent and a hive, at the default budget", "Workload", *columns)
        cells = [(name, measure) for name in ["no agent", "agent"] for measure in MEASURES]
        table, notes = [], []
        for program in self.programs():
            tester = self.publish(program)
            self.spend_starting_balance(program, tester)
            agent = self.start_agent(tester)
            latency = ["--figure", "p99_ns"] if program.source.stem == "kv_server" else []
            figures = self.compare(
                program, self.options.rounds, "--agent", str(agent.pid), *latency
            )
            stop(agent)
            table.append(figures)
            row(
                program.source.stem,
                *(percent(figures[name][measure]) for name, measure in cells),
                f"{added(figures, 'agent', 'memory_mib'):+.1f} MiB",
                found(program, self.hive_report(program)),
            )
            if latency:
                notes.append(f"p99 latency under the agent: {percent(figures['agent']['p99_ns'])}")
        means = [[figures[name][measure]["ratio"] for figures in table] for name, measure in cells]
        row("mean", *map(mean_percent, means), "", "")
        print("", *notes, sep="\n")

    def measure_run(self) -> None:
        columns = [
            "Racehive: CPU",
            "wall",
            "Races proven",
            "ThreadSanitizer: CPU",
            "wall",
            "memory",
        ]
        heading("One execution of `racehive run`", "Workload", *columns)
        for program in self.programs():
            run = ["--runs", "1", "--candidates", program.candidates, "--", program.instrumented]
            others = ["--also", f"run=racehive run {' '.join(run)}"]
            others += ["--also", f"tsan={build_with_thread_sanitizer(self, program.source)}"]
            figures = self.compare(program, 5, "--warm-up", "0", *others)
            row(
                program.source.stem,
                *(times(figures["run"][measure]) for measure in MEASURES),
                found(program, self.report("run", *run, *self.arguments, status=None)),
                *(times(figures["tsan"][measure]) for measure in [*MEASURES, "memory_mib"]),
            )

    def measure_start(self) -> None:
        heading("Added to a program that ends at once", "", "Wall time", "Memory")
        source = """
            #include <pthread.h>
            int shared;
            void* set(void* unused) { shared = 1; return unused; }
            int main(int argc, char** argv) {
              pthread_t thread;
              if (argc > 9) pthread_create(&thread, 0, set, 0);
              return shared;
            }"""
        figures = self.compare(build(self, self.write("empty.c", source)), 500)
        for name in ["no agent", "agent"]:
            milliseconds = 1000 * added(figures, name, "wall_seconds")
            row(name, f"{milliseconds:+.2f} ms", f"{added(figures, name, 'memory_mib'):+.1f} MiB")

    def measure_haystack(self) -> None:
        program = build(self, self.write("haystack.c", haystack.source(candidates=2000, races=20)))
        heading("A haystack, through a hive", "Executions", "Candidates", "Races proven")
        tester = self.publish(program)
        for executions in range(10, 201, 10):
            for _ in range(10):
                self.execute("racehive", "agent", "--", program.instrumented, **tester)
            report = self.hive_report(program)
            row(executions, len(report["candidates"]), found(program, report))
            if len(program.judge(report)[0]) == len(program.planted()):
                break


def main() -> None:
    parts = ["code", "agent", "run", "start", "haystack"]
    parser = argparse.ArgumentParser(prog="./dev bench overhead", description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="by default, all")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="by default, all")
    parser.add_argument("--threads", type=int, default=4)
    parser.add_argument("--scale", type=int, default=100, help="percent of the usual input")
    parser.add_argument("--rounds", type=int, default=30)
    bench = Bench(parser.parse_args())
    bench.setUp()
    try:
        for part in bench.options.part or parts:
            getattr(bench, f"measure_{part}")()
    finally:
        bench.doCleanups()


if __name__ == "__main__":
    main()
