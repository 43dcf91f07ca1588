"""Runs the commands that the README and the getting-started page show, and follows every link."""

import re
import shutil

from tests import harness

# A proven race is not a failure of the instructions.
PRELUDE = 'set -e\nracehive() { command racehive "$@" || [ $? = 66 ]; }\n'


def page(name):
    return (harness.ROOT / name).read_text()


def script_of(name):
    """The page's commands, but for ./dev, which is running this test, and the hive's own."""
    lines = "".join(re.findall(r"```sh\n(.*?)```", page(name), re.DOTALL)).splitlines()
    return PRELUDE + "\n".join(
        x for x in lines if not x.startswith("./dev") and x != "racehive serve"
    )


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Manual(harness.EndToEndTest):
    def test_getting_started_ends_in_a_verdict_from_a_tester(self):
        shutil.copytree(harness.ROOT / "examples/shortlinks", self.folder / "examples/shortlinks")
        # The page's hive, on ports that are certain to be free.
        self.start_hive()
        (self.home / ".local/share").mkdir(parents=True)
        (self.home / ".local/share/racehive").symlink_to(self.home / "hive")
        self.execute("bash", "-c", script_of("docs/getting-started.md"))
        report = self.report("report", "--project", "shortlinks", status=harness.RACES)
        self.assertTrue(any(x.endswith("answered_") for x in harness.proven_locations(report)))

    def test_the_readmes_commands_find_a_race(self):
        counter = harness.ROOT / "tests/testdata/counter"
        shutil.copy(counter / "counter.h", self.folder)
        self.write("main.c", (counter / "counter.c").read_text() + (counter / "main.c").read_text())
        self.write("Makefile", "server: main.c\n\t$(CC) -O2 main.c -o server\n")
        self.execute("bash", "-c", script_of("README.md"))
        self.execute("racehive", "run", "--", "./server", status=harness.RACES)

    def test_the_reference_has_every_command(self):
        commands = re.findall(r"^  ([a-z]+) ", self.execute("racehive", "--help").stdout, re.M)
        self.assertEqual(
            [x for x in commands if f"`racehive {x}" not in page("docs/commands.md")], []
        )

    def test_links_between_pages_lead_somewhere(self):
        broken = []
        for file in [harness.ROOT / "README.md", *harness.ROOT.glob("docs/*.md")]:
            for name, anchor in re.findall(
                r"\]\(((?:docs/)?[a-z-]+\.md)#?([\w-]*)\)", file.read_text()
            ):
                target = file.parent / name
                if not target.exists() or (anchor and anchor not in anchors(target)):
                    broken.append(f"{file.name}: {name}#{anchor}")
        self.assertEqual(broken, [])
