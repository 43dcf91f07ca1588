"""Turns the staged tree, whose toolchain is a link, into one that can be moved to any machine."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

OURS = Path("lib/racehive")
TOOLCHAIN = OURS / "toolchain"

POSTGRES = ["initdb", "postgres", "pg_dump", "pg_restore"]

# Conda builds each package under a prefix of this length, and pads the real one with zeros.
BUILD_PREFIX_LENGTH = 255

# What the full tree takes from the toolchain, beside the libraries that these and our parts load.
TOOLCHAIN_FILES = [
    "bin/clang",
    "bin/clang-scan-deps",
    "bin/ld.lld",
    "bin/llvm-ar",
    "lib/clang/*/include/**/*",
    "lib/clang/*/share/*",
    "lib/clang/*/lib/*/*.builtins-x86_64.a",
    "lib/clang/*/lib/*/*.profile-x86_64.a",
    *(f"bin/{name}" for name in POSTGRES),
    "lib/libomp.so",
    "lib/dict_snowball.so",
    "lib/plpgsql.so",
    "share/*.bki",
    "share/*.sample",
    "share/*.sql",
    "share/sql_features.txt",
    "share/extension/plpgsql*",
    "share/timezonesets/*",
    "share/tsearch_data/*.stop",
]

TESTER_PARTS = ["racehive", "racehive-agent"]


def is_loadable(file: Path) -> bool:
    with file.open("rb") as stream:
        header = stream.read(17)
    return header.startswith(b"\x7fELF") and header[16] in (2, 3)  # ET_EXEC or ET_DYN.


class TreeBuilder:
    def __init__(self, stage: Path, prefix: Path) -> None:
        self.stage = stage
        self.prefix = prefix
        self.environment = (stage / TOOLCHAIN).resolve()
        self.toolchain_files: set[Path] = set()

    def add_everything(self) -> None:
        for pattern in TOOLCHAIN_FILES:
            files = [file for file in self.environment.glob(pattern) if file.is_file()]
            if not files:
                raise FileNotFoundError(f"the toolchain has no {pattern}")
            self.add_toolchain_files(files)
        self.add_parts(self.stage_parts())

    def stage_parts(self) -> list[str]:
        return [
            file.name
            for file in (self.stage / OURS).iterdir()
            if not file.is_symlink() and file.is_file()
        ]

    def add_parts(self, names: list[str]) -> None:
        """Copies some of our own files, with the links that lead to what the tree then holds."""
        for name in names:
            self.copy(self.stage / OURS / name, self.prefix / OURS / name)
        for folder, _, files in os.walk(self.stage):
            for link in (Path(folder, name) for name in files):
                copy = self.prefix / link.relative_to(self.stage)
                if (
                    link.is_symlink()
                    and Path(os.path.normpath(copy.parent / link.readlink())).exists()
                ):
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.symlink_to(link.readlink())

    def add_toolchain_files(self, files: Iterable[Path]) -> None:
        for file in files:
            name = file.relative_to(self.environment)
            if name not in self.toolchain_files:
                self.toolchain_files.add(name)
                self.copy(file, self.prefix / TOOLCHAIN / name)

    def add_licences(self, own: Path) -> None:
        """Copies our licence, and that of each package that has a file in the tree."""
        licences = self.prefix / OURS / "licences"
        licences.mkdir()
        shutil.copyfile(own, licences / "racehive")
        compiled_in = {"cli11", "cpp-httplib", "inja", "nlohmann_json"}
        for record in self.environment.glob("conda-meta/*.json"):
            package = json.loads(record.read_text())
            shipped = self.toolchain_files.intersection(map(Path, package["files"]))
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if (shipped or package["name"] in compiled_in) and texts.exists():
                shutil.copytree(texts, licences / package["name"])

    def copy(self, source: Path, copy: Path) -> None:
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
        copy.chmod(0o755 if os.access(source, os.X_OK) else 0o644)
        if not is_loadable(source):
            return
        self.run_tool("strip", "--strip-unneeded", copy)
        if self.prefix / TOOLCHAIN not in copy.parents:
            # An RPATH, unlike a RUNPATH, wins over the LD_LIBRARY_PATH of a user's program.
            self.run_tool("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN/toolchain/lib", copy)
        copy.write_bytes(self.forget_environment(copy.read_bytes(), copy.name in POSTGRES))
        self.add_toolchain_files(self.libraries_of(source))

    def run_tool(self, name: str, *arguments: str | Path) -> None:
        subprocess.run([self.environment / "bin" / name, *arguments], check=True)

    def libraries_of(self, file: Path) -> list[Path]:
        listing = subprocess.run(["ldd", file], capture_output=True, text=True, check=True).stdout
        found = map(Path, map(os.path.normpath, re.findall(r"=> (/.*) \(0x", listing)))
        return [library for library in found if self.environment in library.parents]

    def forget_environment(self, code: bytes, full_length: bool) -> bytes:
        """Points the paths that libraries remember (time zones, certificates) at the system's.

        They would otherwise name a folder that anyone might create on another machine. PostgreSQL
        finds its files from where it runs only if its paths have the length that it was built with.
        """
        old = bytes(self.environment)
        new = b"/usr".ljust(BUILD_PREFIX_LENGTH if full_length else 0, b"/")

        def replace(padded: re.Match[bytes]) -> bytes:
            text = padded[1].replace(old + b"/ssl/cert", b"/etc/ssl/cert").replace(old, new)
            if len(text) >= len(padded[0]):
                raise OSError(f"no room to rewrite the path {padded[1].decode()}")
            return text.ljust(len(padded[0]), b"\0")

        return re.sub(b"(" + re.escape(old) + rb"[^\0]*)\0+", replace, code)
