"""Puts every folder under tests/cases through `racehive check`. Its README gives the rules."""

import re
from collections import defaultdict

from tests import harness

CASES = harness.ROOT / "tests/cases"
RUNS = 10


def read_marks(folder):
    """Returns each race's lines by its letter, and the harm if one is marked."""
    races, harm = defaultdict(set), None
    for path in folder.iterdir():
        for number, text in enumerate(path.read_text().splitlines(), 1):
            if mark := re.search(r"// RACE((?: [a-z]\b)+)", text):
                for letter in mark[1].split():
                    races[letter].add((path.name, number))
            if mark := re.search(r"// HARM (crash|hang)", text):
                harm = mark[1].upper()
    return races, harm


def lines_of(*places):
    return {(place["file"].rpartition("/")[2], place["line"]) for place in places}


class Case(harness.EndToEndTest):
    def __init__(self, name):
        super().__init__("check")
        self.name = name

    def id(self):
        return self.name

    __str__ = id

    def run_racehive(self):
        code = sorted(
            path for path in (CASES / self.name).iterdir() if path.suffix in (".c", ".cc")
        )
        opaque = [path for path in code if path.name.startswith("opaque_")]
        sources = [path for path in code if path not in opaque]
        is_cxx = any(path.suffix == ".cc" for path in sources)
        flags = ["-O2", "-g", "-pthread", "-std=c++23" if is_cxx else "-std=gnu23"]
        if opaque:
            self.execute("cc", "-O2", "-pthread", "-shared", "-fPIC", *opaque, "-o", "libopaque.so")
            flags += [f"-L{self.folder}", f"-Wl,-rpath,{self.folder}", "-lopaque"]
        return self.report("check", "--runs", str(RUNS), *sources, "--", *flags, "-lm", status=None)

    def check(self):
        races, harm = read_marks(CASES / self.name)
        report = self.run_racehive()
        candidates = report.get("candidates", [])
        sites = [lines_of(*each.get("sites", [])) for each in candidates]
        spins = [
            lines
            for lines, each in zip(sites, candidates, strict=True)
            if each.get("verdict") == "SPIN_FLAG"
        ]
        proofs = [race for each in candidates for race in each.get("races", [])]
        pairs = [lines_of(race["first"], race["second"]) for race in proofs]

        self.assertIn(report.get("executions", 0), range(RUNS + 1))
        unmarked = [pair for pair in pairs if not any(pair <= lines for lines in races.values())]
        self.assertEqual(unmarked + ([] if races else spins), [], "unmarked lines were reported")
        if not harm:
            self.assertEqual(report.get("failedExecutions", 0), 0, "a correct program failed")

        faults = []
        for letter, lines in races.items():
            if not lines <= set().union(*sites):
                faults.append(f"race {letter} is not among the candidates")
            if not any(pair <= lines for pair in pairs) and not any(lines <= s for s in spins):
                faults.append(f"race {letter} was missed")
        if harm and harm not in {race.get("harm") for race in proofs}:
            faults.append(f"the {harm.lower()} was not shown")
        self.assertEqual(faults, [])


def load_tests(_loader, suite, _pattern):
    folders = sorted(path for path in CASES.glob("*/*") if path.is_dir())
    suite.addTests(Case(f"{folder.parent.name}/{folder.name}") for folder in folders)
    return suite
