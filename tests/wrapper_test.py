"""racehive-cc and racehive-c++ as drop-in compilers."""

from tests import counter_project

SOURCES = ["main.c", "counter.c"]
GCC_FLAGS = """-fconserve-stack -fno-var-tracking-assignments -fno-tree-loop-distribute-patterns
    -mindirect-branch=keep -Wlogical-op -Wno-maybe-uninitialized -Werror=stringop-overflow
    -Wimplicit-fallthrough=3 -ffat-lto-objects -finline-limit=64 --param=max-inline-insns-auto=9
    --param ssp-buffer-size=4 -fno-semantic-interposition -fmax-errors=3 -static-libgcc"""


class Wrapper(counter_project.CounterProjectTest):
    def analyze(self, *flags):
        self.execute("racehive", "analyze", *SOURCES, "--", *flags)

    def compile(self, *arguments, **options):
        return self.execute("racehive-cc", "-pthread", *arguments, **options)

    def test_instruments_however_the_program_is_optimised_and_linked(self):
        for flags in "-O0", "-Os -no-pie", "-O2 -static", "-O2 -flto=2", "-O2 -flto=thin", "-O2 -s":
            with self.subTest(flags):
                self.analyze(*flags.split())
                self.compile(*SOURCES, *flags.split(), "-o", "program")
                self.assert_race_is_proven()

    def test_links_a_shared_library_with_no_undefined_symbol(self):
        self.analyze("-fPIC")
        self.compile("-fPIC", "-shared", "-Wl,-z,defs", "counter.c", "-o", "libcounter.so")
        self.compile("-fPIC", "main.c", "-L.", "-lcounter", "-Wl,-rpath,$ORIGIN", "-o", "program")
        self.assert_race_is_proven()

    def test_accepts_gccs_flags_under_werror(self):
        flags = ["-O2", "-Wall", "-Werror", *GCC_FLAGS.split()]
        self.execute("gcc", *flags, "-c", *SOURCES)
        self.analyze(*flags)
        self.assertEqual(self.compile(*flags, "-c", *SOURCES).stderr, "")
        self.assertEqual(self.compile(*flags, "main.o", "counter.o", "-o", "program").stderr, "")
        self.assert_race_is_proven()

    def test_still_fails_on_a_real_warning_under_werror(self):
        self.write("bad.c", "void f(void) { int unused; }")
        self.assertIn("unused", self.compile("-Wall", "-Werror", "-c", "bad.c", status=1).stderr)

    def test_compiles_old_c_that_gcc_only_warns_of(self):
        self.write("old.c", "main() { char *p = 5; long *q = p; return abs(0); }")
        for flag in ["-fpermissive", "-std=gnu89"]:
            self.compile(flag, "old.c")
            self.execute("./a.out")

    def test_links_cxx_that_gcc_built_and_uses_the_systems_libraries(self):
        self.write("name.cc", '#include <string>\nstd::string name() { throw std::string("gcc"); }')
        self.write(
            "use.c",
            """
            #include <iostream>
            std::string name();
            int main() { try { name(); } catch (const std::string& text) { std::cout << text; } }
            """,
        )
        self.execute("g++", "-O2", "-c", "name.cc")
        self.execute("racehive-c++", "-Werror", "use.c", "name.o", RACEHIVE_CANDIDATES="all")
        self.assertEqual(self.execute("./a.out").stdout, "gcc")
        self.assertNotIn("PATH", self.execute("readelf", "--dynamic", "a.out").stdout)

    def test_takes_response_files_assembly_and_partial_links(self):
        self.analyze()
        self.write("zero.S", '.globl zero\nzero: ret\n.section .note.GNU-stack,"",@progbits\n')
        self.write("my flags", "-c\r\n'main.c' counter.c zero.S\r\n")
        self.compile("-Werror", "@my flags")
        self.compile("-r", "counter.o", "zero.o", "-o", "both.o")
        self.compile("main.o", "both.o", "-o", "program")
        self.assert_race_is_proven()

    def test_finds_the_candidates_from_a_subfolder(self):
        self.analyze()
        (self.folder / "out").mkdir()
        self.compile("../main.c", "../counter.c", "-o", "../program", folder="out")
        self.assert_race_is_proven()

    def test_warns_when_there_are_no_candidates(self):
        self.assertIn("no racehive.candidates", self.compile(*SOURCES).stderr)

    def test_refuses_a_named_candidates_file_that_is_missing(self):
        self.assert_refused("typo", "racehive-cc", "-c", "main.c", RACEHIVE_CANDIDATES="typo")

    def test_ccache_never_returns_an_object_made_for_other_candidates(self):
        self.analyze("-O2")
        command = ["ccache", "racehive-cc", "-O2", "-MD", "-c"]
        for candidates in "none", "all", "racehive.candidates":
            for source in SOURCES:
                self.execute(*command, source, RACEHIVE_CANDIDATES=candidates)
        self.compile("main.o", "counter.o", "-o", "program")
        self.assert_race_is_proven()
        self.assert_refused("CCACHE_NODEPEND=1", *command, "main.c", CCACHE_DEPEND="1")
