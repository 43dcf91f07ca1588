"""Checks each deployment file with its own tool, and starts a hive with the arguments they give."""

import json
import re
import shutil
import ssl
import urllib.request

from tests import harness


class Deploy(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(harness.ROOT / "deploy", self.folder, dirs_exist_ok=True)

    def test_systemd_accepts_the_units(self):
        for unit in (self.folder / "systemd").iterdir():
            with self.subTest(unit.name):
                unit.write_text(unit.read_text().replace("/opt/racehive", str(harness.PREFIX)))
                instance = str(unit).replace("@.", "@alice.")
                errors = self.execute("systemd-analyze", "verify", instance).stderr
                self.assertNotIn("racehive", errors)

    def test_the_image_refuses_plain_text_by_default(self):
        entry_point = re.search(r"^ENTRYPOINT (.*)", (self.folder / "Dockerfile").read_text(), re.M)
        self.assert_refused("refusing plain text", *json.loads(entry_point[1]))

    def test_compose_publishes_on_loopback_only_and_its_hive_starts(self):
        config = json.loads(self.execute("docker-compose", "config", "--format=json").stdout)
        service = config["services"]["hive"]
        self.assertEqual({port["host_ip"] for port in service["ports"]}, {"127.0.0.1"})
        hive = self.start_hive(*service["command"])
        self.assertEqual(urllib.request.urlopen(hive.url + "/healthz").status, 200)

    def test_kustomize_builds_and_its_hive_is_ready_over_tls(self):
        manifests = self.execute("kustomize", "build", "kubernetes").stdout
        version = self.execute("racehive", "--version").stdout.split()[1]
        self.assertIn(f"image: racehive:{version}\n", manifests)

        arguments = re.findall(r"- (--[a-z-]+)=/etc/racehive/\w+/(.*)", manifests)
        certificate = self.make_certificate("tls.crt", "tls.key")
        self.write("admin-token", "an-admin-token-that-is-long-enough-to-be-accepted")
        hive = self.start_hive(*map("=".join, arguments), token_file=self.folder / "admin-token")
        probe = re.search(r"httpGet:\s+path: (\S+)", manifests)[1]
        context = ssl.create_default_context(cafile=certificate)
        self.assertEqual(urllib.request.urlopen(hive.url + probe, context=context).status, 200)
