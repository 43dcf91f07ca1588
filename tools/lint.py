"""Runs the formatters and linters for `./dev lint` and `./dev format`, which set PATH."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

# Programs that tests feed to Racehive. Their line numbers and their oddities are the point.
TEST_INPUTS = re.compile(r"(^|/)(cases|testdata)/")

# The files that a tool takes, the command that checks them, and the one that mends them.
TOOLS = [
    (r"\.(c|cc|h|proto)$", "clang-format --dry-run -Werror", "clang-format -i"),
    (r"(BUILD|WORKSPACE|\.bzl)$", "buildifier -mode=check -lint=warn", "buildifier"),
    (r"(\.sh|\.bash|^dev|^\.ci/run)$", "shellcheck --shell=bash --external-sources", None),
    (r"\.py$", "ruff check --quiet --no-cache", "ruff check --quiet --no-cache --fix-only"),
    (r"^(examples|tools)/.*\.py$", "mypy --strict --no-error-summary --cache-dir=/dev/null", None),
    (r"\.py$", "ruff format --quiet --no-cache --diff", "ruff format --quiet --no-cache"),
]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def project_files(paths: list[str]) -> list[str]:
    listing = output_of("git", "ls-files", "-z", "-co", "--exclude-standard", "--", *paths)
    names = listing.split("\0")
    return [name for name in names if Path(name).is_file() and not TEST_INPUTS.search(name)]


def compile_flags() -> dict[str, list[str]]:
    """Maps each source that Bazel compiles to its flags."""
    query = ["aquery", "--output=jsonproto", "--ui_event_filters=-info"]
    actions = json.loads(output_of("./dev", "bazel", *query, "mnemonic(CppCompile, //...)"))
    flags = {}
    for action in actions["actions"]:
        words = action["arguments"]
        source = words[words.index("-c") + 1]
        # clang-tidy would visit all of a precompiled header, and miss an include that it hides.
        for flag in {"-c", "-o", "-MF", "-include-pch"} & set(words):
            del words[words.index(flag) : words.index(flag) + 2]
        flags[source] = [word for word in words if not word.startswith("-frandom-seed")]
    return flags


@cache
def own_includes(file: Path) -> list[Path]:
    names = re.findall(r'^\s*#include "(.+)"', file.read_text(), re.MULTILINE)
    places = [Path(folder, name) for name in names for folder in (".", "bazel-bin")]
    return [place for place in places if place.exists()]


def content_key(source: str, flags: list[str]) -> str:
    """Hashes all that clang-tidy's answer depends on. The flags name the toolchain's version."""
    files = [Path(source)]
    for file in files:
        files += [header for header in own_includes(file) if header not in files]
    digest = hashlib.sha256(json.dumps([source, flags]).encode())
    for file in [Path(".clang-tidy"), *files]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def tidy(sources: list[str], passed_folder: Path) -> bool:
    flags = compile_flags()
    sources = [source for source in sources if source in flags]
    if not sources:
        return True
    # Generates the headers, and compiles nothing.
    group = "--output_groups=compilation_prerequisites_INTERNAL_"
    build = ["build", "--ui_event_filters=-info", group, "//..."]
    if subprocess.run(["./dev", "bazel", *build]).returncode != 0:
        return False
    execution_root = output_of("./dev", "bazel", "info", "execution_root").strip()
    passed_folder.mkdir(parents=True, exist_ok=True)

    def check(source: str) -> bool:
        passed = passed_folder / content_key(source, flags[source])
        if passed.exists():
            return True
        options = ["--quiet", f"--config-file={Path.cwd()}/.clang-tidy"]
        command = ["clang-tidy", *options, source, "--", *flags[source]]
        done = subprocess.run(command, cwd=execution_root, capture_output=True, text=True)
        if done.returncode == 0:
            passed.touch()
        else:
            print((done.stdout or done.stderr).replace(execution_root + "/", ""), flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(check, sources)).count(False) == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("paths", nargs="*")
    arguments = parser.parse_args()
    files = project_files(arguments.paths)
    if not files:
        parser.error("no file of the project matches")
    clean = True
    for pattern, check, mend in TOOLS:
        command = mend if arguments.fix else check
        matching = [file for file in files if re.search(pattern, file)]
        if command and matching:
            clean &= subprocess.run(command.split() + matching).returncode == 0
    sources = [file for file in files if file.endswith(".cc")]
    if sources and not arguments.fix:
        clean &= tidy(sources, arguments.cache / "tidy")
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
