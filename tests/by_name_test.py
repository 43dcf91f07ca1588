"""Prebuilt code that calls a function of the program's by name, however it is linked."""

import shutil

from tests import harness

SHARED = ["-L.", "-lprebuilt", "-Wl,-rpath,$ORIGIN"]


class ByName(harness.EndToEndTest):
    def setUp(self):
        super().setUp()
        shutil.copytree(harness.ROOT / "tests/testdata/by_name", self.folder, dirs_exist_ok=True)
        self.build_library()

    def build_library(self, *flags):
        self.execute("cc", "-O2", "-fPIC", *flags, "-c", "library.c")
        self.execute("cc", "-shared", "library.o", "-o", "libprebuilt.so")
        self.execute("ar", "rcs", "old (1).a", "library.o")

    def build(self, flags, inputs, *options):
        flags = ["-O2", "-pthread", *flags]
        self.execute("racehive", "analyze", "--quiet", *options, "main.c", "--", *flags)
        done = self.execute("racehive-cc", "main.c", *flags, *inputs)
        self.assertEqual(done.stdout, "")
        return done.stderr

    def assert_only_the_race_is_proven(self):
        report = self.report("run", "--", "./a.out", status=harness.RACES)
        self.assertEqual(harness.proven_locations(report), {"tickets"})
        self.assertIn("events", {each["location"] for each in report["candidates"]})

    def test_the_link_notices_and_names_the_option(self):
        for flags, inputs in (
            ([], ["library.o"]),
            ([], SHARED),
            (["-static"], ["old (1).a"]),
            (["-flto"], ["old (1).a"]),
            ([], ["old (1).a", "-fuse-ld=gold", "-s", "-Wl,--gc-sections"]),
        ):
            with self.subTest(flags + inputs):
                self.assertIn("--called-by-name=on_event", self.build(flags, inputs))
                self.assert_only_the_race_is_proven()

    def test_the_option_ends_the_warning(self):
        self.assertEqual(self.build([], SHARED, "--called-by-name=on_event"), "")
        self.assert_only_the_race_is_proven()

    def test_the_runtime_notices_a_plugin(self):
        self.build(["-DLOADS"], ["-rdynamic"])
        self.assert_only_the_race_is_proven()

    def test_the_runtime_notices_a_library_that_looks_up_names(self):
        self.build_library("-DLOOKS_UP")
        self.assertEqual(self.build([], [*SHARED, "-rdynamic"]), "")
        self.assert_only_the_race_is_proven()

    def test_the_link_notices_an_object_that_looks_up_names(self):
        self.build_library("-DLOOKS_UP")
        self.assertIn("--called-by-name=on_event", self.build([], ["library.o", "-rdynamic"]))
        self.assert_only_the_race_is_proven()

    def test_the_runtime_notices_a_library_that_loads_plugins(self):
        self.execute("cc", "-shared", "-fPIC", "loader.c", "-o", "libloader.so")
        self.build([], ["./libloader.so", "-rdynamic", "-Wl,--hash-style=sysv"])
        self.assert_only_the_race_is_proven()

    def test_the_runtime_notices_a_name_that_the_program_looks_up(self):
        self.build_library("-DIS_GIVEN")
        self.build(["-DGIVES"], [*SHARED, "-rdynamic"])
        self.assert_only_the_race_is_proven()

    def test_build_analyses_again(self):
        done = self.execute("racehive", "build", "--", "cc", "-O2", "main.c", "library.o")
        self.assertEqual(done.stderr.count("building again"), 2)
        self.assertEqual(self.execute("racehive-cc", "-O2", "main.c", "library.o").stderr, "")
        self.assert_only_the_race_is_proven()

    def test_the_linker_still_prints_what_it_was_asked_for(self):
        self.build([], SHARED)
        done = self.execute("racehive-cc", "-O2", "-pthread", "main.c", *SHARED, "-Wl,-M")
        self.assertIn("\n\nLinker script and memory map\n", done.stdout)
        self.assertRegex(done.stdout, r"\.text .*/main-\w+\.o\n")
