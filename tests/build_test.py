"""`racehive build` under the build systems that users have."""

import json
import os
import shutil
import signal

from tests import counter_project, harness

MAKEFILE = """
CC = gcc
CFLAGS = -O2 -pthread -MD
program: main.o libcounter.a
\t$(CC) $(CFLAGS) -o $@ $^
libcounter.a: counter.o
\tar rcs $@ $^
-include *.d
"""

CMAKE = """
cmake_minimum_required(VERSION 4.4)
project(counter C CXX)
find_package(Threads REQUIRED)
add_library(counter counter.c)
target_precompile_headers(counter PRIVATE counter.h)
add_executable(program main.c name.cc)
target_compile_features(program PRIVATE cxx_std_20)
target_link_libraries(program counter Threads::Threads)
"""

MESON = """
project('counter', 'c', default_options: ['werror=true'])
counter = shared_library('counter', 'counter.c')
executable('program', 'main.c', link_with: counter, dependencies: dependency('threads'))
"""

CONFIGURE_AC = """
AC_INIT([counter], [1])
AM_INIT_AUTOMAKE([foreign])
LT_INIT
AC_PROG_CC
AC_CHECK_FUNCS([pthread_create no_such_function])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
"""

MAKEFILE_AM = """
AM_CFLAGS = -pthread
lib_LTLIBRARIES = libcounter.la
libcounter_la_SOURCES = counter.c
bin_PROGRAMS = program
program_SOURCES = main.c
program_LDADD = libcounter.la
"""


class Build(counter_project.CounterProjectTest):
    def build(self, script, *options, **settings):
        command = ["racehive", "build", "--compile-commands", "units.json", *options]
        return self.execute(*command, "--", "sh", "-c", script, **settings)

    def recorded(self):
        units = json.loads((self.folder / "units.json").read_text())
        return {unit["file"].rpartition("/")[2] for unit in units}

    def test_make_that_names_gcc_itself(self):
        self.write("Makefile", MAKEFILE)
        self.execute("racehive", "build", "--", "make", "-j2")
        self.assert_race_is_proven()
        self.execute("make", "--question")

    def test_compilers_with_a_version_in_their_name(self):
        for name in ("gcc-99", "x86_64-linux-gnu-g++-99.1", "gcc-ar-99", "arm-linux-gnueabi-gcc"):
            self.write(f"bin/{name}", "#!/bin/sh\necho installed\n").chmod(0o755)
        path = f"{self.folder}/bin:{self.environment['PATH']}"
        self.write_cmake_project()
        output = self.build(
            "CC=gcc-99 CXX=x86_64-linux-gnu-g++-99.1 cmake -B out -G Ninja && ninja -C out"
            " && gcc-ar-99 && arm-linux-gnueabi-gcc",
            PATH=path,
        ).stdout
        self.assertEqual(output.count("installed\n"), 4)
        self.assertEqual(self.recorded(), {"main.c", "counter.c", "name.cc"})
        (self.folder / "counter.c").touch()
        self.execute("ninja", "-C", "out")
        self.assert_race_is_proven("out/program")

    def test_code_that_relies_on_the_library_and_the_defaults_of_gcc(self):
        self.write(
            "old.cc", '#include <format>\nstd::string Text() { return std::format("{}", 7); }'
        )
        self.execute("g++", "-c", "old.cc", "-o", "prebuilt.obj")
        self.write("part.c", "bool ready(void) { constexpr int yes = 1; return yes; }")
        self.write(
            "main.cc",
            """
            #include <format>
            #include <thread>
            extern "C" bool ready();
            std::string Text();
            int total;
            int main() {
              std::jthread other([] { ++total; });
              ++total;
              return !ready() || Text() != std::format("{}", 7);
            }""",
        )
        script = "gcc -c part.c && g++ main.cc part.o prebuilt.obj"
        self.assertNotIn(
            "warning", self.execute("racehive", "build", "--", "sh", "-c", script).stderr
        )
        for command in (["run", "--", "./a.out"], ["check", "main.cc", "part.c", "old.cc"]):
            report = self.report(*command, status=harness.RACES)
            self.assertEqual(harness.proven_locations(report), {"total"})
            self.assertEqual(report["failedExecutions"], 0)

    def test_sources_that_are_links(self):
        (self.folder / "real").mkdir()
        (self.folder / "counter.c").rename(self.folder / "real/count.c")
        (self.folder / "counter.c").symlink_to("real/count.c")
        self.build("gcc -O2 -I. main.c counter.c -o program")
        report = self.report("run", "--", "./program", status=harness.RACES)
        access = report["candidates"][0]["races"][0]["first"]
        self.assertEqual((access["file"], access["stack"][0]["file"]), ("real/count.c",) * 2)

    def test_a_compiler_as_the_command(self):
        self.execute("racehive", "build", "--", "gcc", "main.c", "counter.c", "-o", "program")
        self.assert_race_is_proven()

    def test_a_tree_that_is_already_built_in_part_or_in_whole(self):
        self.write("Makefile", MAKEFILE)
        self.execute("make")
        (self.folder / "main.c").touch()
        for _ in range(2):
            self.build("make")
            self.assertEqual(self.recorded(), {"main.c", "counter.c"})
            self.assert_race_is_proven()

    def test_a_warm_ccache(self):
        self.write("Makefile", MAKEFILE)
        self.execute("make", "CC=ccache gcc")
        for _ in range(2):
            self.build("make CC='ccache gcc'")
        self.assertEqual(self.recorded(), {"main.c", "counter.c"})
        self.assert_race_is_proven()

    def write_cmake_project(self):
        self.write("CMakeLists.txt", CMAKE)
        self.write("name.cc", '#include <string>\nstd::string name = "counter";')

    def test_cmake(self):
        self.write_cmake_project()
        for name, options in {
            "make": "-DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON",
            "ninja": "-G Ninja -DCMAKE_NINJA_FORCE_RESPONSE_FILE=ON",
            "lto": "-G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
        }.items():
            with self.subTest(name):
                self.build(f"cmake -B {name} {options} && cmake --build {name}")
                self.assertEqual(self.recorded(), {"main.c", "counter.c", "name.cc"})
                self.assert_race_is_proven(f"{name}/program")

    def test_a_tree_configured_for_gcc_says_what_to_do(self):
        self.write_cmake_project()
        self.execute("cmake", "-B", "old", "-G", "Ninja")
        errors = self.build("ninja -C old", status=harness.CANNOT_RUN).stderr
        options = ["-DCMAKE_C_COMPILER=racehive-cc", "-DCMAKE_CXX_COMPILER=racehive-c++"]
        self.assertIn(" ".join(options), errors)
        self.execute("cmake", "-B", "new", "-G", "Ninja", *options)
        self.assertNotIn("another compiler", self.build("ninja -C new").stderr)
        self.assert_race_is_proven("new/program")

    def test_a_makefile_that_names_its_compiler_by_a_full_path(self):
        self.write("Makefile", MAKEFILE.replace("gcc", shutil.which("gcc")))
        errors = self.build("make", status=harness.CANNOT_RUN).stderr
        self.assertIn("add CC=racehive-cc CXX=racehive-c++ to make's arguments", errors)
        errors = self.build("make CC=racehive-cc CXX=racehive-c++").stderr
        self.assertNotIn("another compiler", errors)
        self.assert_race_is_proven()

    def test_names_an_object_that_went_round_the_wrappers(self):
        self.write("idle.s", "")
        script = f"{shutil.which('gcc')} -c counter.c && gcc -c idle.s && gcc main.c counter.o"
        last = self.build(script).stderr.splitlines()[-1]
        self.assertIn("warning: counter.o came from another compiler", last)
        self.assertNotIn("another compiler", self.build(script.partition("&&")[2]).stderr)

    def test_meson(self):
        self.write("meson.build", MESON)
        self.build("meson setup out && meson compile -C out")
        self.assertEqual(self.recorded(), {"main.c", "counter.c"})
        self.assert_race_is_proven("out/program")

    def test_autotools_with_libtool_configured_for_gcc(self):
        self.write("configure.ac", CONFIGURE_AC)
        self.write("Makefile.am", MAKEFILE_AM)
        self.execute("sh", "-c", "autoreconf --install && ./configure")
        self.build("make")
        self.assert_race_is_proven()

    def test_configure_probes_are_neither_recorded_nor_fooled(self):
        self.write("configure.ac", CONFIGURE_AC.replace("LT_INIT", ""))
        self.write("Makefile.am", "bin_PROGRAMS = program\nprogram_SOURCES = main.c counter.c\n")
        self.execute("autoreconf", "--install")
        self.assertIn("no_such_function... no", self.build("./configure && make").stdout)
        self.assertEqual(self.recorded(), {"main.c", "counter.c"})

    def test_sources_that_a_host_tool_generates_and_make_deletes(self):
        (self.folder / "counter.c").rename(self.folder / "counter.in")
        self.write(
            "tool.c",
            """
            #include <stdio.h>
            int main(void) {
              puts("#line 1 \\"counter.in\\"");
              for (int c; (c = getchar()) != EOF;) putchar(c);
            }
            """,
        )
        self.write("Makefile", MAKEFILE.replace(" -MD", "") + "%.c: %.in tool\n\t./tool <$< >$@\n")
        self.build("make tool program")
        self.assertFalse((self.folder / "counter.c").exists())
        self.assert_race_is_proven()

    def test_leaves_alone_what_it_did_not_see_compiled(self):
        self.write("vendor.c", "int vendor(void) { return 1; }")
        self.execute("gcc", "-c", "vendor.c")
        (self.folder / "vendor.c").unlink()
        prebuilt = self.folder / "vendor.o"
        os.utime(prebuilt, (1e9, 1e9))
        contents = prebuilt.read_bytes()
        self.write("Makefile", MAKEFILE + "program: vendor.o\n")
        self.build("make")
        self.assertEqual((prebuilt.read_bytes(), prebuilt.stat().st_mtime), (contents, 1e9))
        self.assert_race_is_proven()

    def test_an_interrupt_gives_files_their_dates_back(self):
        prebuilt = self.write("vendor.o", "")
        os.utime(prebuilt, (1e9, 1e9))
        command = ["racehive", "build", "--", "sh", "-c", "kill -INT $PPID $$"]
        self.execute("env", "--default-signal=INT", *command, status=-signal.SIGINT)
        self.assertEqual(prebuilt.stat().st_mtime, 1e9)

    def test_a_folder_named_like_a_configure_probe(self):
        (self.folder / "conftests").mkdir()
        self.build("cd conftests && gcc ../main.c ../counter.c -o ../program")
        self.assert_race_is_proven()

    def test_a_warning_that_only_clang_gives_does_not_stop_the_build(self):
        self.write("extra.c", "int same(int x) { x = x; return x; }")
        command = "gcc -Wall -Werror main.c counter.c extra.c -o program"
        self.execute("sh", "-c", command)
        self.build(command)
        self.assert_race_is_proven()

    def test_every_access_with_no_analysis(self):
        self.write("Makefile", MAKEFILE)
        self.build("make", "--candidates", "all")
        self.assertFalse((self.folder / "racehive.candidates").exists())
        self.execute("racehive", "run", "--candidates", "all", "--", "./program", status=66)

    def test_names_a_source_that_the_second_run_skipped(self):
        script = "[ -e stamp ] || { gcc -c counter.c && touch stamp; }; gcc -c main.c"
        self.assertIn("counter.c again", self.build(script, status=harness.CANNOT_RUN).stderr)

    def test_a_failed_build_and_a_missing_command(self):
        self.assertIn("status 3", self.build("exit 3", status=harness.CANNOT_RUN).stderr)
        self.assert_refused("name the build command", "racehive", "build")
        self.assert_refused("no-such-make", "racehive", "build", "--", "no-such-make")
