"""What end-to-end tests share: the staged tree, a scratch folder, commands and a real hive."""

import json
import os
import subprocess
import tempfile
import textwrap
import unittest
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The test's data files, laid out as in the checkout.
ROOT = Path.cwd()
PREFIX = (ROOT / "tools/stage/prefix/lib/racehive/racehive").resolve().parents[2]
SYSTEM_PATH = os.environ["PATH"]

CLEAN, PROGRAM_FAILED, CANNOT_RUN, RACES = 0, 1, 2, 66

# Only to end a hang: a busy machine must not fail a test.
TIMEOUT_SECONDS = 300

Word = str | Path
Report = dict[str, Any]


@dataclass
class Hive:
    process: subprocess.Popen[str]
    address: str
    url: str
    admin_token: str


def stop(process: subprocess.Popen[str]) -> None:
    process.terminate()
    process.communicate(timeout=TIMEOUT_SECONDS)


def plain_clang() -> list[Word]:
    """The compiler that the wrappers run, against the same headers and libraries."""
    start_file = subprocess.check_output(["g++", "-print-file-name=crtbegin.o"], text=True)
    return [
        PREFIX / "lib/racehive/toolchain/bin/clang",
        "--no-default-config",
        "--target=x86_64-linux-gnu",
        "--sysroot=/",
        f"--gcc-install-dir={Path(start_file).resolve().parent}",
    ]


def proven_locations(report: Report) -> set[str]:
    candidates = report.get("candidates", [])
    return {each["location"] for each in candidates if each.get("verdict") == "TRUE_RACE"}


class EndToEndTest(unittest.TestCase):
    """Gives each test an empty `folder`, and an `environment` with the staged tree on PATH."""

    def setUp(self) -> None:
        # Not under TEST_TMPDIR, whose path is too long for a socket.
        scratch = tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name, "work")
        self.home = Path(scratch.name, "home")
        self.folder.mkdir()
        self.home.mkdir()
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{PREFIX}/bin:{os.environ['RACEHIVE_CHECK_TOOLS']}:{SYSTEM_PATH}",
            "RACEHIVE_CONTROL": str(self.home / "control"),
        }

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path

    def execute(
        self, *command: Word, status: int | None = CLEAN, folder: str = "", **environment: str
    ) -> subprocess.CompletedProcess[str]:
        """Runs a command to its end, and checks its exit status unless that is None."""
        done = subprocess.run(
            command,
            cwd=self.folder / folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}\n{done.stdout}{done.stderr}")
        return done

    def start(self, *command: Word, **environment: str) -> subprocess.Popen[str]:
        """Starts a command whose output can be read, and stops it when the test ends."""
        process = subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(stop, process)
        return process

    def report(self, command: str, *arguments: Word, **options: Any) -> Report:  # noqa: ANN401
        """Runs `racehive COMMAND` as `execute` does, and returns its JSON report."""
        file = self.home / "report.json"
        file.unlink(missing_ok=True)
        done = self.execute("racehive", command, "--json", file, *arguments, **options)
        self.assertTrue(file.exists(), f"no report was written\n{done.stderr}")
        return json.loads(file.read_text())

    def assert_refused(self, cause: str, *command: Word, **environment: str) -> None:
        """Checks that a command ends with status 2 and one line that holds `cause`."""
        errors = self.execute(*command, status=CANNOT_RUN, **environment).stderr
        self.assertIn(cause, errors)
        self.assertEqual(len(errors.splitlines()), 1, errors)

    def make_certificate(self, name: str, key: str) -> Path:
        """Writes a self-signed certificate for 127.0.0.1, and its key."""
        request = "req -x509 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=hive"
        options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", name, "-keyout", key]
        self.execute("openssl", *request.split(), *options)
        return self.folder / name

    def start_hive(self, *options: Word, token_file: Path | None = None) -> Hive:
        """Starts a hive with a private PostgreSQL, and points later commands at it as its admin."""
        data = self.home / "hive"
        ports = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        process = self.start("racehive", "serve", "--data", data, *ports, *options)
        listening = {}
        while not {"grpc", "http"} <= listening.keys():
            line = process.stdout.readline()
            self.assertTrue(line, "the hive ended before it was ready")
            kind, _, address = line.strip().partition(" ")
            listening[kind] = address.strip()
        token = (token_file or data / "admin.token").read_text().strip()
        self.environment |= {"RACEHIVE_HIVE": listening["grpc"], "RACEHIVE_TOKEN": token}
        return Hive(process, listening["grpc"], listening["http"].rstrip("/"), token)

    def create_token(self, project: str, role: str, name: str = "") -> str:
        options = ["--project", project, "--role", role, "--name", name or role]
        return self.execute("racehive", "token", "create", *options).stdout.strip()
