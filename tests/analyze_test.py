"""`racehive analyze` on compilation databases, caches and bad input as users have them."""

import json
import shlex

from tests import harness

MAIN = """
    #include <pthread.h>
    #include "count.h"
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, count, 0);
      COUNTER = 0;
    }
"""
COUNT = """
    #include "count.h"
    long COUNTER;
    void *count(void *argument) { COUNTER++; return argument; }
"""
HEADER = "extern long COUNTER;\nvoid *count(void *);\n"


def locations(report):
    return [candidate["location"] for candidate in report.get("candidates", [])]


class Analyze(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        self.write("my src/main.c", MAIN)
        self.write("my src/count.c", COUNT)
        self.write("my include/count.h", HEADER)
        self.write("build/flags.rsp", '"-I../my include" -DCOUNTER=hits\r\n')
        self.save_database(self.entry("main.c"), self.entry("count.c"))

    def entry(self, name, *compiler):
        words = [*(compiler or ["gcc"]), "@flags.rsp", "-c", f"../my src/{name}", "-o", f"{name}.o"]
        folder = str(self.folder / "build")
        return {"directory": folder, "file": f"../my src/{name}", "command": shlex.join(words)}

    def save_database(self, *entries, prefix=""):
        self.write("build/compile_commands.json", prefix + json.dumps(entries))

    def analyze(self, *options):
        return self.execute("racehive", "analyze", "-p", "build", *options)

    def refused(self, cause, *options):
        self.assert_refused(cause, "racehive", "analyze", *options)

    def test_reads_a_database_that_was_made_for_gcc(self):
        first = self.entry("main.c", "ccache", "gcc", "-Werror", "-fno-tree-pre", "-Wlogical-op")
        second = self.entry("count.c", "cc", "-MD", "-MF", "count.d")
        second["arguments"] = shlex.split(second.pop("command"))
        assembly = self.entry("start.S")
        self.save_database(first, second, second, assembly, prefix="\ufeff")
        report = self.report("analyze", "-p", "build/compile_commands.json")
        self.assertEqual(locations(report), ["hits"])
        self.assertEqual(report["analysis"]["units"], 2)
        files = {site["file"] for site in report["candidates"][0]["sites"]}
        self.assertEqual(files, {"my src/main.c", "my src/count.c"})
        written = {path.name for path in (self.folder / "build").iterdir()}
        self.assertEqual(written, {"compile_commands.json", "flags.rsp"})

    def test_gives_the_same_file_whatever_the_order_the_jobs_and_the_cache(self):
        self.analyze("-j1", "--no-cache", "-o", "first")
        self.save_database(self.entry("count.c"), self.entry("main.c"))
        self.analyze("-j2", "-o", "second")
        self.analyze("-o", "third")
        contents = {(self.folder / name).read_bytes() for name in ("first", "second", "third")}
        self.assertEqual(len(contents), 1)

    def test_parses_again_only_what_changed(self):
        self.assertIn("(0 from the cache)", self.analyze().stderr)
        self.write("my src/count.c", COUNT.replace("COUNTER++;", ""))
        done = self.analyze()
        self.assertIn("(1 from the cache)", done.stderr)
        self.assertIn("0 candidates", done.stdout)
        self.write("my include/count.h", HEADER + "\n")
        self.assertIn("(0 from the cache)", self.analyze().stderr)
        self.write("build/flags.rsp", '"-I../my include" -DCOUNTER=misses')
        self.assertIn("(0 from the cache)", self.analyze().stderr)

    def test_ignores_a_damaged_cache(self):
        self.analyze()
        for entry in self.home.glob(".cache/racehive/summaries/*"):
            entry.write_bytes(entry.read_bytes()[:-9])
        done = self.analyze()
        self.assertIn("(0 from the cache)", done.stderr)
        self.assertIn("hits", done.stdout)

    def test_names_a_unit_that_does_not_parse(self):
        self.write("my src/main.c", "int main( {")
        self.refused("cannot parse my src/main.c: ", "-p", "build")
        self.assertFalse((self.folder / "racehive.candidates").exists())
        report = self.report("analyze", "-p", "build", "--keep-going")
        self.assertEqual(report["analysis"]["failedUnits"], ["my src/main.c"])
        self.assertEqual(locations(report), ["hits"])

    def test_explains_a_line(self):
        said = self.analyze("--explain", "my src/count.c:4:31:", "--explain", "my src/main.c:5")
        self.assertIn("my src/count.c:4: the write of hits is in candidate 1 of 1", said.stdout)
        self.assertIn("my src/main.c:5: no candidate", said.stdout)

    def test_uses_the_models_in_the_current_folder(self):
        self.write(
            "my src/count.c", COUNT.replace("COUNTER++;", "void fill(void*); fill(&COUNTER);")
        )
        self.assertIn("Neither defined nor modelled: fill", self.analyze().stderr)
        self.write("racehive.model", "fill: write(arg0, 8)\n")
        self.assertEqual(locations(self.report("analyze", "-p", "build")), ["hits"])

    def test_keeps_text_that_is_not_utf8(self):
        source = self.folder / "my src/count.c"
        source.write_bytes(source.read_bytes().replace(b"return", b"/* caf\xe9 */ return"))
        self.assertEqual(locations(self.report("analyze", "-p", "build")), ["hits"])

    def test_refuses_bad_input(self):
        self.refused("name the sources")
        self.refused("missing.c", "missing.c")
        self.refused("not a C or C++ source", "build/flags.rsp")
        self.refused("compile_commands.json", "-p", "my src")
        self.refused("expected FILE:LINE", "-p", "build", "--explain", "main.c")
        self.refused("not among the files", "-p", "build", "--explain", "build/flags.rsp:1")
        self.write("bad.model", "\nfill: wrote(arg0)")
        self.refused("bad.model: line 2: 'wrote'", "-p", "build", "--models", "bad.model")
        for text, cause in [
            ("[{", "not JSON"),
            ("{}", "expected a list"),
            ("[]", "no entry compiles"),
            ('[{"file": "a.c"}]', "entry 1 needs"),
            ("[" * 100_000, "nested"),
        ]:
            self.write("build/compile_commands.json", text)
            self.refused(cause, "-p", "build")
