"""From the archives to a verdict: what a team and its testers do on their first day."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import counter_project, harness

BUILD = """$CC -O2 -g -fPIC -shared counter.c -o libcounter.so &&
    gcc -O2 -g main.c -L. -lcounter -Wl,--no-as-needed,-rpath,"$PWD" -l:libz.so.1 -o program"""


class Package(counter_project.CounterProjectTest):
    @classmethod
    def setUpClass(cls):
        cls.dist = Path(cls.enterClassContext(tempfile.TemporaryDirectory(" with a space")))
        tool = harness.ROOT / "tools/package/package.py"
        subprocess.run(
            [sys.executable, "-B", tool, "package", harness.PREFIX, cls.dist], check=True
        )
        for archive in cls.dist.glob("*.tar.gz"):
            subprocess.run(["tar", "-xzf", archive], cwd=cls.dist, check=True)
        [cls.full] = cls.dist.glob("racehive-[0-9]*-x86_64")
        [cls.tester] = cls.dist.glob("racehive-tester-*-x86_64")

    def setUp(self):
        super().setUp()
        self.environment["PATH"] = f"{self.full}/bin:{harness.SYSTEM_PATH}"

    def test_the_checksums_match_and_the_testers_archive_is_small(self):
        sums = dict(
            line.split()[::-1] for line in (self.dist / "SHA256SUMS").read_text().splitlines()
        )
        archives = {file.name: file.read_bytes() for file in self.dist.glob("*.tar.gz")}
        self.assertEqual(
            sums, {name: hashlib.sha256(data).hexdigest() for name, data in archives.items()}
        )
        self.assertLess(len(archives[self.tester.name + ".tar.gz"]), 20_000_000)

    def test_nothing_refers_to_the_toolchain_that_built_it(self):
        toolchain = os.environ["RACEHIVE_TOOLCHAIN"]
        found = self.execute("grep", "-rlF", toolchain, self.full, self.tester, status=None)
        self.assertEqual((found.returncode, found.stdout), (1, ""))
        self.assertTrue(all(self.dist in file.resolve().parents for file in self.dist.rglob("*")))

    def test_the_testers_archive_holds_only_the_agent(self):
        front = self.tester / "bin/racehive"
        self.assertIn("No agent has served", self.execute(front, "agent", "status").stdout)
        self.assert_refused("needs the full Racehive archive", front, "serve")

    def test_a_bundle_brings_a_verdict_from_a_tester_over_tls(self):
        certificate = self.make_certificate("hive.crt", "hive.key")
        self.start_hive("--tls-cert", certificate, "--tls-key", "hive.key")
        self.environment["RACEHIVE_CA_FILE"] = str(certificate)
        self.execute("racehive", "build", "--", "sh", "-c", BUILD)
        doctor = ["racehive", "doctor", "--project", "counter", "--", "program"]
        bundle = ["racehive", "bundle", "program", "-o", self.home / "kit.tar.gz"]
        tester = {"RACEHIVE_TOKEN": self.create_token("counter", "tester")}
        for token in [{}, tester]:
            found = self.execute(*doctor, status=harness.CANNOT_RUN, **token).stdout
            self.assertIn("not published", found)
        self.assertIn("not published", self.execute(*bundle, **tester).stderr)
        self.execute("racehive", "publish", "--project", "counter", "program")
        for token in [{}, tester]:
            self.assertIn("published in counter", self.execute(*doctor, **token).stdout)

        self.assert_refused("only a tester's token", *bundle)
        packed = self.execute(*bundle, **tester)
        self.assertIn("Their systems need libz.so.1.", packed.stdout)
        self.assertNotIn("not published", packed.stderr)
        shutil.rmtree(self.folder)
        (self.folder / "a tester").mkdir(parents=True)
        self.execute("tar", "-xzf", self.home / "kit.tar.gz", folder="a tester")
        kit = self.folder / "a tester/program-testers"
        self.assertNotIn(
            ".debug", self.execute("readelf", "-S", *(kit / "program").iterdir()).stdout
        )

        self.environment["RACEHIVE_CA_FILE"] = str(kit / "racehive/ca.pem")
        for _ in range(30):
            run = self.execute(
                kit / "run", RACEHIVE_HIVE="", RACEHIVE_TOKEN="", PATH="/usr/bin:/bin"
            )
            self.assertEqual(run.stdout, "counted\n")
            self.assertIn("Never your data", run.stderr)
            report = self.report("report", "--project", "counter", status=None)
            if harness.proven_locations(report):
                break
        self.assertEqual(harness.proven_locations(report), {"hits"}, json.dumps(report))
        status = [kit / "run", "--racehive-status"]
        self.assertRegex(self.execute(*status).stdout, r'(?s){"id":.*\nReports +\d+ sent[^{]*$')
        self.assertIn("Sent:", self.execute(*status, "--all").stdout)

    def test_bundle_refuses_a_plain_program_and_a_private_key(self):
        self.execute("gcc", "main.c", "counter.c", "-o", "plain")
        self.assert_refused("has no probes", "racehive", "bundle", "plain")
        self.execute("racehive-cc", "main.c", "counter.c", RACEHIVE_CANDIDATES="all")
        self.assert_refused("would replace", "racehive", "bundle", "a.out", "-o", "./a.out")
        both = (
            self.make_certificate("c.pem", "k.pem").read_text()
            + (self.folder / "k.pem").read_text()
        )
        command = ["racehive", "bundle", "a.out", "--ca-file", self.write("both.pem", both)]
        self.assert_refused("private key", *command, RACEHIVE_TOKEN="x")

    def test_doctor_names_what_is_wrong(self):
        self.assertEqual(self.execute("racehive", "doctor").stdout.count("ok  "), 2)
        self.execute("gcc", "main.c", "counter.c", "-o", "plain")
        self.write("broken/pthread.h", "#error no headers here\n")
        self.start_hive()
        found = self.execute(
            "racehive",
            "doctor",
            "plain",
            status=harness.CANNOT_RUN,
            RACEHIVE_TOKEN="wrong",
            CPATH=str(self.folder / "broken"),
        ).stdout
        self.assertRegex(found, r"FAILED +C: .*no headers here")
        self.assertRegex(found, r"FAILED +hive: .*token")
        self.assertRegex(found, r"FAILED +plain: .*no probes")
