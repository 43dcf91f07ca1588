"""Runs a hive as its operator does: TLS, probes, logs, backups, restarts and a full disk."""

import contextlib
import json
import os
import ssl
import subprocess
import time
import urllib.request
from pathlib import Path

from tests.harness import RACES, ROOT, TIMEOUT_SECONDS, EndToEndTest, stop

SIMULATOR = ROOT / "tests/crowd/simulator"
PSQL = Path(os.environ["RACEHIVE_TOOLCHAIN"]) / "bin/psql"
ANY_PORTS = ["--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"]


def get(url, **options):
    with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS, **options) as response:
        return response.read().decode()


class OperationsTest(EndToEndTest):
    def publish(self):
        """Returns the environment of a tester."""
        ci = {"RACEHIVE_TOKEN": self.create_token("shop", "ci")}
        self.execute(SIMULATOR, "publish", "--candidates", "200", **ci)
        return {"RACEHIVE_TOKEN": self.create_token("shop", "tester")}

    def spool(self, tester, reports):
        shape = ["--candidates", "200", "--reports", str(reports)]
        self.execute(SIMULATOR, "spool", *shape, "1", **tester)

    def send(self, tester, reports):
        self.spool(tester, reports)
        self.execute("racehive", "agent", "flush", **tester)

    def verdicts(self, **options):
        return self.report("report", "--project", "shop", **({"status": RACES} | options))

    def database(self, name="postgres"):
        return f"host={self.home}/hive/postgres user=racehive dbname={name}"

    def sql(self, statement):
        return self.execute(PSQL, "-XAtc", statement, self.database()).stdout.strip()

    def serve(self, *arguments, prefix=()):
        """Starts a hive whose log can be read."""
        process = subprocess.Popen(
            [*prefix, "racehive", "serve", *ANY_PORTS, *arguments],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(stop, process)
        return process

    def await_ready(self, process, token_file):
        line = process.stdout.readline()
        self.assertTrue(line, line or process.stderr.read())
        self.environment["RACEHIVE_HIVE"] = line.split()[1]
        self.environment["RACEHIVE_TOKEN"] = Path(token_file).read_text()
        return process.stdout.readline().split()[1]

    def test_probes_logs_and_a_graceful_stop(self):
        data = self.home / "hive"
        hive = self.serve("--data", data)
        url = self.await_ready(hive, data / "admin.token")
        tester = self.publish()
        self.send(tester, 100)
        self.assertEqual(get(url + "healthz"), "ok\n")
        self.assertIn('racehive_reports_total{outcome="acknowledged"} 100', get(url + "metrics"))
        for secret in ["admin.token", "postgres", "postgres/.s.PGSQL.5432"]:
            self.assertEqual((data / secret).stat().st_mode & 0o077, 0, secret)
        self.assertEqual(self.sql("SHOW listen_addresses"), "")
        self.assertNotIn(tester["RACEHIVE_TOKEN"][-48:], self.sql("SELECT t::text FROM tokens t"))

        headers = {"Authorization": "Bearer " + self.environment["RACEHIVE_TOKEN"].strip()}
        get(urllib.request.Request(url + "api/p/shop/tokens", b"revoke=3", headers))
        hive.terminate()
        log = hive.stderr.read()
        self.assertEqual(hive.wait(), 0)
        messages = [json.loads(line)["message"] for line in log.splitlines()]
        self.assertIn("Publish by token 2 (ci)", messages)
        self.assertIn("POST /api/p/shop/tokens by token 1 (admin)", messages)
        self.assertNotIn("rh_", log)
        self.assertFalse((data / "postgres/postmaster.pid").exists())

    def test_refuses_what_would_be_unsafe(self):
        serve = ["racehive", "serve", "--data", self.home / "other"]
        for option in ["--grpc", "--http"]:
            self.assert_refused("refusing plain text", *serve, option, "0.0.0.0:0")
        self.assert_refused("HOST:PORT", *serve, "--grpc", "7420")
        hive = self.start_hive()
        self.assert_refused("another hive", *serve[:-1], self.home / "hive", *ANY_PORTS)
        replica = [*serve, "--database", self.database()]
        self.assert_refused("cannot listen", *replica, *ANY_PORTS[2:], "--grpc", hive.address)
        self.assert_refused("cannot listen", *replica, *ANY_PORTS[:2], "--http", hive.url[7:])
        self.sql("INSERT INTO migrations VALUES (999)")
        self.assert_refused("upgrade racehive", *replica, *ANY_PORTS)

    def test_replicas_that_start_together_migrate_once(self):
        self.start_hive()
        self.sql("CREATE DATABASE fresh")
        options = ["--data", self.home / "replicas", "--database", self.database("fresh")]
        for replica in [self.serve(*options) for _ in range(4)]:
            self.await_ready(replica, self.home / "replicas/admin.token")
            self.assertEqual(len(self.execute("racehive", "token", "list").stdout.splitlines()), 2)

    def test_tls(self):
        for name in ["hive", "stranger"]:
            self.make_certificate(f"{name}.pem", f"{name}.key")
        mismatch = ["--tls-cert", "hive.pem", "--tls-key", "stranger.key", *ANY_PORTS]
        self.assert_refused("matching pair", "racehive", "serve", *mismatch)
        hive = self.start_hive("--tls-cert", "hive.pem", "--tls-key", "hive.key")
        trust = ssl.create_default_context(cafile=self.folder / "hive.pem")
        self.assertEqual(get(hive.url + "/healthz", context=trust), "ok\n")
        self.execute("racehive", "token", "list", "--ca-file", "hive.pem")
        self.assert_refused("not available", "racehive", "token", "list")
        self.assert_refused("not available", "racehive", "token", "list", "--ca-file=stranger.pem")

    def test_tokens_and_testers_can_be_listed_and_revoked(self):
        self.start_hive()
        tester = self.publish()
        self.send(tester, 100)
        self.assertEqual(self.verdicts()["executions"], 100)
        self.assert_refused("a tester token may not", "racehive", "report", **tester)
        admin = ["racehive", "admin"]
        listed = self.execute(*admin, "testers", "--project=shop").stdout.splitlines()[1].split()
        self.assertEqual(listed[1:3], ["tester", "100"])
        self.execute(*admin, "revoke", "--project=shop", "--withdraw", listed[0])
        self.assertEqual(self.verdicts(status=None).get("executions", 0), 0)
        self.spool(tester, 1)
        self.assert_refused("tester has been revoked", "racehive", "agent", "flush", **tester)

        tokens = self.execute("racehive", "token", "list", "--project=shop").stdout.splitlines()
        self.execute("racehive", "token", "revoke", "--project=shop", tokens[-1].split()[0])
        self.assert_refused("token has been revoked", "racehive", "agent", "flush", **tester)

        self.execute(*admin, "halt", "--project=shop")
        builds = self.execute(*admin, "builds", "--project=shop").stdout
        self.assertIn("halted", builds)
        self.execute(*admin, "delete", "--project=shop", "--build", builds.splitlines()[1][:16])
        self.assert_refused("no published build", "racehive", "report", "--project=shop")

    def test_a_backup_restores_verdicts_and_tokens(self):
        hive = self.start_hive()
        tester = self.publish()
        self.send(tester, 100)
        before = self.verdicts()
        data = ["--data", self.home / "hive"]
        self.execute("racehive", "admin", "backup", "running.dump", *data)
        stop(hive.process)
        self.execute("racehive", "admin", "backup", "stopped.dump", *data)
        self.assertEqual((self.folder / "running.dump").stat().st_mode & 0o077, 0)
        self.assert_refused("holds a hive", "racehive", "admin", "restore", "stopped.dump", *data)

        moved = self.home / "moved"
        self.execute("racehive", "admin", "restore", "running.dump", "--data", moved)
        self.await_ready(self.serve("--data", moved), self.home / "hive/admin.token")
        self.assertEqual(self.verdicts(), before)
        self.send(tester, 1)
        self.assertEqual(self.verdicts()["executions"], 101)

    def test_recovers_from_a_full_disk(self):
        disk = self.home / "disk"
        disk.mkdir()
        script = f'mount -t tmpfs -o size=128m none {disk} && exec "$@"'
        hive = self.serve("--data", disk, prefix=["unshare", "-rm", "sh", "-c", script, "sh"])
        disk = Path(f"/proc/{hive.pid}/root{disk}")
        self.await_ready(hive, disk / "admin.token")
        tester = self.publish()
        self.send(tester, 100)

        with contextlib.suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
            while True:
                filler.write(bytes(1 << 20))
        self.spool(tester, 1000)
        self.assert_refused("not available", "racehive", "agent", "flush", **tester)
        (disk / "filler").unlink()
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while self.execute("racehive", "agent", "flush", status=None, **tester).returncode != 0:
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.2)
        self.assertEqual(self.verdicts()["executions"], 1100)
