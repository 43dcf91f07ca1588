"""Builds a workload in each way that the benchmarks compare, and reads its planted races."""

import re
import resource
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from tests.harness import EndToEndTest, Report, Word, plain_clang

WORKLOADS = {path.stem: path for path in sorted(Path(__file__).parent.glob("workloads/*.c*"))}


@dataclass
class Program:
    """The builds of one source file. Each is a path relative to the bench's folder."""

    source: Path
    candidates: str
    plain: str
    instrumented: str
    # Instrumented over plain.
    compile_ratio: float
    code_ratio: float

    def planted(self) -> dict[str, set[int]]:
        """The lines of each planted race, by its name."""
        lines = defaultdict(set)
        for number, line in enumerate(self.source.read_text().splitlines(), start=1):
            if marked := re.search(r"// planted: (\w+)", line):
                lines[marked[1]].add(number)
        return lines

    def judge(self, report: Report) -> tuple[set[str], list[set[int]]]:
        """The planted races that a report proves, and the lines of any other race in it."""
        planted = self.planted()
        found, others = set(), []
        for candidate in report.get("candidates", []):
            for race in candidate.get("races", []):
                lines = {race["first"]["line"], race["second"]["line"]}
                names = {name for name, marked in planted.items() if lines <= marked}
                found |= names
                if not names:
                    others.append(lines)
        return found, others


def flags_for(source: Path) -> list[str]:
    # Unaligned, the same inner loop runs several percent faster or slower by where it lies.
    common = ["-O2", "-g", "-pthread", "-falign-loops=64"]
    return [*common, "-std=c++23" if source.suffix == ".cc" else "-std=gnu23"]


def clang_for(source: Path) -> list[Word]:
    return [*plain_clang(), *(["--driver-mode=g++"] if source.suffix == ".cc" else [])]


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(bench: EndToEndTest, source: Path) -> Program:
    flags = flags_for(source)
    candidates = f"{source.stem}.candidates"
    bench.execute("racehive", "analyze", "--quiet", "-o", candidates, source, "--", *flags)

    def make(compiler: list[Word], output: str) -> tuple[float, int]:
        """Returns the CPU time of the compilation, and the bytes of code that it made."""
        before = children_cpu()
        bench.execute(
            *compiler, *flags, "-c", source, "-o", "unit.o", RACEHIVE_CANDIDATES=candidates
        )
        seconds = children_cpu() - before
        bench.execute(
            *compiler, *flags, "unit.o", "-lm", "-o", output, RACEHIVE_CANDIDATES=candidates
        )
        sections = bench.execute("size", "-A", "unit.o").stdout
        return seconds, sum(map(int, re.findall(r"^\.text\S*\s+(\d+)", sections, re.MULTILINE)))

    plain, instrumented = f"./{source.stem}.plain", f"./{source.stem}"
    base = make(clang_for(source), plain)
    ours = make(["racehive-c++" if source.suffix == ".cc" else "racehive-cc"], instrumented)
    return Program(source, candidates, plain, instrumented, ours[0] / base[0], ours[1] / base[1])


def build_with_thread_sanitizer(bench: EndToEndTest, source: Path) -> str:
    output = f"./{source.stem}.tsan"
    options = [*flags_for(source), "-fsanitize=thread"]
    bench.execute(*clang_for(source), *options, source, "-lm", "-o", output)
    return output
