"""Uses the dashboard of a real hive in a real browser. Screenshots go to the test's outputs."""

import hashlib
import hmac
import http.server
import json
import os
import queue
import threading
import urllib.parse
import urllib.request
from pathlib import Path

from tests import harness
from tests.browser import ENTER, Browser, open_url, wait_for

PROGRAM = """\
    #include <pthread.h>

    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    long orders, refunds, visits, audits;

    static void *serve(void *unused) {
      orders++; /* <b>every</b> thread */
      %s
      return unused;
    }

    static void *audit(void *unused) {
      audits++;
      return unused;
    }

    int main(int argc, char **argv) {
      pthread_t threads[2];
      for (int i = 0; i < 2; i++) pthread_create(&threads[i], 0, argc > 1 ? audit : serve, 0);
      for (int i = 0; i < 2; i++) pthread_join(threads[i], 0);
      return 0;
    }
    """
VERSIONS = {
    "1.0": ("refunds++;", {"orders", "refunds"}),
    "1.1": (
        "visits++;\n      pthread_mutex_lock(&lock); refunds++; pthread_mutex_unlock(&lock);",
        {"orders", "visits"},
    ),
}
ROWS = "a[data-row]"


class HiveTest(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        self.hive = self.start_hive()
        self.tester = self.create_token("shop", "tester")

    def api(self, path, **form):
        request = urllib.request.Request(
            f"{self.hive.url}/api/p/shop{path}",
            urllib.parse.urlencode(form).encode() if form else None,
            {"Authorization": f"Bearer {self.hive.admin_token}"},
        )
        with open_url(request) as answer:
            return json.load(answer)

    def release(self, version):
        """Builds and publishes a version, and tests it until the dashboard lists its races."""
        statements, racy = VERSIONS[version]
        self.write("shop.c", PROGRAM % statements)
        self.execute("racehive", "build", "--", "cc", "-O2", "-pthread", "shop.c", "-o", "shop")
        self.execute("racehive", "publish", "--project", "shop", "--version", version, "./shop")

        def tested():
            self.execute("racehive", "agent", "--", "./shop", RACEHIVE_TOKEN=self.tester)
            return {row["summary"]["location"] for row in self.api("/races")["races"]} == racy

        wait_for(tested)


class BrowserTest(HiveTest):
    def setUp(self):
        super().setUp()
        self.browser = Browser(self.home)
        self.addCleanup(self.browser.close)

    def check_page(self, name):
        """Checks that the page loaded cleanly and fits a phone, and keeps its picture."""
        browser = self.browser
        self.assertEqual(browser.errors(), [], name)
        browser.screenshot(Path(os.environ["TEST_UNDECLARED_OUTPUTS_DIR"], f"{name}.png"))
        browser.resize(375, 700)
        self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), 375, name)
        browser.resize(1280, 900)

    def test_a_developer_finds_triages_and_compares_races(self):
        browser = self.browser
        token = self.create_token("shop", "ci", "robin")
        browser.visit(f"{self.hive.url}/p/shop/races")
        self.check_page("signin")
        browser.leave_by(lambda: browser.type("[name=token]", token + ENTER))
        self.assertIn(f"RACEHIVE_HIVE={self.hive.address}", browser.texts(".command")[0])
        self.assertEqual(browser.evaluate("document.cookie"), "")
        self.check_page("start")

        self.release("1.0")
        browser.follow("nav a[href$=races]")
        self.assertCountEqual(browser.texts(ROWS), ["orders", "refunds", "audits"])
        self.check_page("list")
        browser.click("option[value=UNTESTED]")
        browser.follow("#filters button")
        self.assertIn("verdict=UNTESTED", browser.url)
        self.assertEqual(browser.texts(ROWS), ["audits"])
        browser.follow(ROWS)
        self.assertIn("audits++", browser.texts(".hit")[0])
        self.check_page("candidate")

        browser.follow("nav a[href$=races]")
        browser.leave_by(lambda: browser.press("/ORDERS" + ENTER))
        self.assertEqual(browser.texts(ROWS), ["orders"])
        browser.leave_by(lambda: browser.press("j" + ENTER))
        self.assertEqual(browser.texts(".hit code"), ["  orders++; /* <b>every</b> thread */"] * 2)
        self.assertIn("serve shop.c:7", browser.texts(".frames")[0])
        self.assertIn("main shop.c:19", browser.texts(".frames")[1])
        self.assertIn("racehive run --replay", browser.texts(".command")[0])

        comment = "<img src=x> Needs\nan atomic."
        browser.click("[value=confirmed]")
        browser.type("[name=comment]", comment)
        browser.follow("#triage button")
        self.assertIn("robin marked it Confirmed", browser.texts(".history li")[0])
        self.assertEqual(browser.texts(".comment-text"), [comment])
        self.check_page("race")

        self.release("1.1")
        browser.follow("nav a[href$=compare]")
        for change, names in {"new": "visits", "fixed": "refunds", "remaining": "orders"}.items():
            self.assertEqual(browser.texts(f"#{change} {ROWS}"), [names])
        self.assertEqual(browser.texts("#remaining .triage"), ["Confirmed"])
        self.check_page("compare")
        browser.click("[name=base] option:first-child")
        browser.follow("#compare button")
        self.assertCountEqual(browser.texts(f"#remaining {ROWS}"), ["orders", "visits"])

        browser.follow("nav a[href$=testers]")
        self.assertEqual(len(browser.texts("tbody tr")), 1)
        self.check_page("testers")
        browser.follow("nav a")
        self.assertEqual(browser.texts(".tile strong")[:2], ["2", "1"])
        self.check_page("overview")

        browser.follow("#signout")
        browser.visit(f"{self.hive.url}/p/shop")
        self.assertIn("/signin", browser.url)

    def test_an_admin_signs_in_by_link_and_manages_tokens(self):
        browser = self.browser
        self.create_token("warehouse", "ci")
        browser.visit(f"{self.hive.url}/signin")
        browser.visit(f"{self.hive.url}/signin#{self.hive.admin_token}")
        wait_for(lambda: browser.texts(ROWS))
        self.assertEqual(browser.texts(ROWS), ["shop", "warehouse"])
        self.check_page("projects")

        background = "getComputedStyle(document.body).backgroundColor"
        light = browser.evaluate(background)
        browser.click("#theme")
        browser.follow(ROWS)
        self.assertNotEqual(browser.evaluate(background), light)

        browser.follow("nav a[href$=settings]")
        browser.click("option[value=viewer]")
        browser.leave_by(lambda: browser.type("[name=name]", "guest" + ENTER))
        [token] = browser.texts("#new-token")
        self.check_page("settings")
        report = ["racehive", "report", "--project", "shop"]
        self.assert_refused("no published build", *report, RACEHIVE_TOKEN=token)
        browser.click("tbody tr:last-child summary")
        browser.follow("tbody tr:last-child [name=revoke]")
        self.assertIn("Revoked", browser.texts("tbody tr")[-1])
        self.assertEqual(browser.texts("#new-token"), [])


class WebhookTest(HiveTest):
    def test_each_race_is_announced_once_and_signed(self):
        calls = queue.Queue()

        class Receiver(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                self.send_response(204)
                self.end_headers()
                calls.put((self.path, self.headers["X-Racehive-Signature"], body))

        server = http.server.HTTPServer(("127.0.0.1", 0), Receiver)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/hook?key=k"
        key = self.api("/webhook", url=url)["webhook"]["secret"].encode()

        def announced():
            path, signature, body = calls.get(timeout=harness.TIMEOUT_SECONDS)
            self.assertEqual(path, "/hook?key=k")
            self.assertEqual(signature, "sha256=" + hmac.new(key, body, hashlib.sha256).hexdigest())
            event = json.loads(body)
            self.assertEqual(event["url"], f"{self.hive.url}/p/shop/races/{event['race']['id']}")
            return event["race"]["location"]

        self.release("1.0")
        self.assertEqual({announced(), announced()}, {"orders", "refunds"})
        self.release("1.1")
        self.assertEqual(announced(), "visits")
        self.assertTrue(calls.empty())
