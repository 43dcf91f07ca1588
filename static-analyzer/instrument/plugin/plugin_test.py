"""Compiles programs with the plugin, and runs them against a runtime that prints each event."""

import random
import re
import textwrap

from tests.harness import PREFIX, ROOT, EndToEndTest, plain_clang

DATA = ROOT / "static-analyzer/instrument/plugin/testdata"
RECORDER = DATA.parent / "librecorder.a"
TOOLS = PREFIX / "lib/racehive/toolchain/bin"
CLANG = [*plain_clang(), "--driver-mode=g++", "-std=c++23", "-pthread", "-w", f"-I{DATA}"]
PLUGIN = [f"-fpass-plugin={PREFIX}/lib/racehive/racehive_plugin.so", "-fverify-intermediate-code"]
LLD = ["-fuse-ld=lld", f"--ld-path={TOOLS}/ld.lld"]


class PluginTest(EndToEndTest):
    def setUp(self):
        super().setUp()
        self.environment["RACEHIVE_CANDIDATES"] = "all"

    def compile(self, *arguments, **options):
        return self.execute(*CLANG, *PLUGIN, "-g", *arguments, **options)

    def events(self, source, *flags, arm="always"):
        self.write("main.cc", '#include "recorder.h"\n' + textwrap.dedent(source))
        self.compile("-O2", *flags, "main.cc", RECORDER)
        return self.execute("./a.out", ARM=arm).stdout.splitlines()

    def assert_events(self, source, expected, arm="always"):
        for level in ["-O0", "-O2"]:
            with self.subTest(level):
                self.assertEqual(self.events(source, level, arm=arm), expected)

    def code(self, source, *flags):
        self.write("unit.cc", source)
        return self.compile("-O2", "-g0", "-S", "-o-", *flags, "unit.cc").stdout

    def assert_same_output(self, source, flags):
        self.execute(*CLANG, source, "-o", "plain")
        expected = self.execute("./plain").stdout
        self.assertTrue(expected)
        for options in flags:
            self.compile(*options, source, RECORDER)
            for arm in ["never", "always", "random"]:
                with self.subTest(options=options, arm=arm):
                    self.assertEqual(self.execute("./a.out", ARM=arm).stdout, expected)


class BehaviourTest(PluginTest):
    def test_every_kind_of_build_computes_the_same(self):
        builds = [["-O0"], ["-Os", "-static"], ["-O3"], ["-O2", "-flto", *LLD]]
        self.assert_same_output(DATA / "shapes.cc", [*builds, ["-O2", "-flto=thin", *LLD]])

    def test_a_load_with_one_guard_gives_the_value_that_its_hooks_reported(self):
        # The hook before the load ends the list early, as another thread could.
        self.write(
            "unit.cc",
            """
            struct Link { Link* next; } links[3] = {{&links[1]}, {&links[2]}, {}};
            int main() {
              int steps = 0;
              for (Link* link = links; link; ++steps)
                link = __atomic_load_n(&link->next, __ATOMIC_ACQUIRE);
              return steps;
            }""",
        )
        self.write(
            "hooks.cc",
            """
            extern void* links[];
            extern "C" {
            char __racehive_tracking = 1;
            [[clang::preserve_most]] void __racehive_sync(int, void** object) {
              if (object == links + 1) *object = nullptr;
            }
            }""",
        )
        self.execute(*CLANG, "-c", "hooks.cc")
        self.compile("-O2", "unit.cc", "hooks.o", RACEHIVE_CANDIDATES="")
        self.execute("./a.out", status=2)

    def test_random_control_flow_computes_the_same(self):
        dice = random.Random(1)

        def value():
            return dice.choice(["a", "b", "c", "g[a % 64]", "g[b % 64]", "*p", "g[7]"])

        def statements(depth, in_loop):
            return " ".join(statement(depth, in_loop) for _ in range(dice.randint(1, 3)))

        def statement(depth, in_loop):
            kind = dice.randrange(8) if depth else 0
            if kind < 2:
                return f"{value()} += ({dice.choice('abc')} >> 3) * 5 + {dice.randrange(99)};"
            if kind == 2:
                return "c += Mix(a);"
            if kind == 3:
                jumps = ["goto done;", *(["break;", "continue;"] if in_loop else [])]
                return f"if ({value()} % 11 == 0) {dice.choice(jumps)}"
            if kind == 4:
                arms = [statements(depth - 1, in_loop) for _ in range(2)]
                return f"if ({value()} & 4) {{ {arms[0]} }} else {{ {arms[1]} }}"
            bound = dice.choice(["3", "40", "n"])
            return f"for (int i = 0; i < {bound}; ++i) {{ b += i; {statements(depth - 1, True)} }}"

        source = "#include <cstdio>\nunsigned g[64];\n"
        source += "[[gnu::noinline]] unsigned Mix(unsigned x) { return g[3] += x * 31; }\n"
        count = 60
        for i in range(count):
            source += f"""[[gnu::noinline]] unsigned F{i}(unsigned* p, int n) {{
                unsigned a = 1, b = 2, c = 3; {statements(3, False)} done: return a ^ b ^ c; }}\n"""
        calls = "".join(f'printf("%u\\n", F{i}(g + {i}, 8 + argc));' for i in range(count))
        source += f"int main(int argc, char**) {{ {calls} }}"
        self.assert_same_output(self.write("random.cc", source), [["-O2"]])

    def test_a_bad_candidates_file_fails_the_compile(self):
        self.write("unit.cc", "int x;")
        damaged = str(self.write("damaged", "not candidates"))
        errors = self.compile("-c", "unit.cc", status=1, RACEHIVE_CANDIDATES=damaged).stderr
        self.assertIn(f"racehive: {damaged}: ", errors)


class ProbeTest(PluginTest):
    def test_probes_follow_the_source_and_not_the_optimised_code(self):
        source = """
            int x, y;
            [[gnu::noinline]] int Pick(bool first) { return first ? x : y; }
            int main(int argc, char**) { WATCH(x); WATCH(y); x = 1; x = 0; return Pick(argc); }"""
        self.assert_events(source, ["write x+0 4", "write x+0 4", "read x+0 4"])
        self.assert_events(source, [], arm="never")

    def test_a_compare_exchange_writes_only_when_it_succeeds(self):
        self.assert_events(
            """
            long x;
            int main() {
              WATCH(x);
              __sync_bool_compare_and_swap(&x, 1, 2);
              __sync_bool_compare_and_swap(&x, 0, 2);
            }""",
            [
                event
                for size in [0, 8]
                for event in [
                    "atomic-read x+0 8",
                    "atomic-write x+0 begins",
                    f"atomic-write x+0 {size}",
                ]
            ],
        )

    def test_library_calls_report_what_they_touch(self):
        self.assert_events(
            """
            #include <string.h>
            #include <unistd.h>
            char text[16] = "abc";
            int main(int argc, char**) {
              int ends[2];
              pipe(ends);
              write(ends[1], "12", 2);
              WATCH(text);
              memset(text + 8, 0, argc + 2);
              read(ends[0], text, 9);
              return strlen(text) - 3;
            }""",
            ["write text+8 3", "write text+0 begins", "write text+0 2", "read text+0 4"],
        )

    def test_a_thread_that_stays_in_a_loop_is_armed_and_released(self):
        self.assert_events(
            """
            int cells[6];
            int main(int argc, char**) {
              WATCH(cells);
              for (int i = 0; i < 5 + argc; ++i) { cells[i] = i; arm(i == 1 || i == 4); }
            }""",
            ["write cells+8 4", "write cells+20 4"],
            arm="never",
        )

    def test_a_long_loop_leaves_its_probed_copy(self):
        source = """
            int cells[100000];
            [[gnu::noinline]] void Fill(int n) { for (int i = 0; i < n; ++i) cells[i] = i; }
            int main(int argc, char**) { WATCH(cells); Fill(99999 + argc); }"""
        self.assertEqual(len(self.events(source)), 100000)
        self.assertLess(len(self.events(source, arm="random")), 100)

    def test_a_plain_spin_is_probed_once_and_ends_as_in_a_plain_build(self):
        source = """
            int ready;
            int main() { WATCH(ready); while (!ready) {} }"""
        self.assertEqual(self.events(source), ["read ready+0 4"])

    def test_locals_that_never_escape_cost_nothing(self):
        code = self.code("""
            static void Add(int* sum, int x) { *sum += x; }
            static int Apply(auto f) { return f(); }
            int main(int argc, char**) {
              int sum = 0;
              return Apply([&] { Add(&sum, argc); return sum; });
            }""")
        self.assertNotIn("__racehive_probe", code)
        self.assertNotIn("%rsp", code)

    def test_the_fast_copy_of_a_loop_is_vectorised(self):
        code = self.code("""
            void Scale(float* to, const float* from, int rows, int n) {
              for (int row = 0; row < rows; ++row)
                for (int i = 0; i < n; ++i) to[row * n + i] = from[i] * 3;
            }""")
        self.assertIn("mulps", code)
        self.assertIn("__racehive_probe", code)

    def fast_path(self, source):
        """The instructions of `Get`, up to its first return."""
        fast = re.search(r"^_Z3Get\S*:.*?retq", self.code(source), re.MULTILINE | re.DOTALL)[0]
        return re.findall(r"^\t([a-z]+)", fast, re.MULTILINE)

    def test_a_simple_function_pays_one_test_even_if_unknown_code_may_call_it(self):
        operations = self.fast_path("int Get(int* p) { return p[0] + p[1]; }")
        self.assertEqual(operations, ["cmpb", "jne", "movl", "addl", "retq"])

    def test_the_fast_copy_of_a_loop_keeps_no_field_address_in_a_register(self):
        code = self.code("""
            struct Page { long first, second, third; };
            bool Next(long);
            void Walk(Page* page) { while (Next(page->second + page->third)) {} }""")
        self.assertRegex(code, r"addq\t(8|16)\(%r\w+\), %r")
        self.assertNotRegex(code, r"leaq\t(8|16)\(")

    def test_offsets_and_sizes_too_large_for_a_site_are_still_probed(self):
        source = """
            struct Big { char a[300]; char b[40000]; int c; } big;
            [[gnu::noinline]] void Set(Big* p, int* end) {
              __builtin_memset(p->a + 1, 1, 255); __builtin_memset(p->b, 1, 256);
              p->c = 1; end[-1] = 2;
            }
            int main() { WATCH(big); Set(&big, &big.c + 1); }"""
        expected = ["1 255", "300 256", "40300 4", "40300 4"]
        self.assert_events(source, [f"write big+{each}" for each in expected])


class HookTest(PluginTest):
    def assert_hooks(self, declarations, body, expected, watched=()):
        watches = "".join(f"WATCH({name});" for name in watched)
        source = f"""{textwrap.dedent(declarations)}
            int main() {{ {watches} __racehive_tracking = 1; {body} __racehive_tracking = 0; }}"""
        self.assert_events(source, expected, arm="never")

    def test_locks(self):
        self.assert_hooks(
            "#include <mutex>\nstd::mutex m;",
            "{ std::lock_guard guard(m); m.try_lock(); }",
            ["before-lock m+0 0", "locked m+0 0", "before-lock m+0 0", "locked", "unlock m+0 0"],
            watched=["m"],
        )

    def test_atomics_and_fences(self):
        self.environment["RACEHIVE_CANDIDATES"] = ""
        self.assert_hooks(
            "#include <atomic>\nusing namespace std;\natomic<int> a;",
            """a.store(1, memory_order_relaxed); a.store(2, memory_order_release);
               a.load(memory_order_acquire); ++a; atomic_signal_fence(memory_order_seq_cst);
               atomic_thread_fence(memory_order_acquire);""",
            [
                *["before-store a+0 0", "atomic-release a+0 4"],
                *["before-load a+0 4", "atomic-acquire a+0 4"],
                *["before-lock a+0 0", "atomic-release a+0 4", "atomic-acquire a+0 4"],
                "fence-acquire",
            ],
            watched=["a"],
        )

    def test_a_relaxed_operation_has_a_hook_only_in_its_probed_copy(self):
        source = """
            #include <atomic>
            std::atomic<int> a;
            int main() {
              WATCH(a); __racehive_tracking = 1; a.fetch_add(1, std::memory_order_relaxed);
            }"""
        self.assertEqual(self.events(source, arm="never"), [])
        self.assertEqual(self.events(source), ["atomic-write a+0 4", "before-store a+0 0"])

    def test_assembly_is_unknown_unless_it_is_a_hint(self):
        self.assert_hooks(
            "",
            """asm volatile("" ::: "memory"); asm volatile("rep; nop"); asm volatile("mfence");""",
            ["into-unknown", "from-unknown"],
        )

    def test_unknown_code_and_its_callbacks(self):
        self.write("plain.cc", "void Call(void (*f)()) { try { f(); } catch (int) {} }")
        self.execute(*CLANG, "-c", "plain.cc")
        source = """
            void Call(void (*f)());
            int x;
            static void Return() { x = 1; }
            static void Throw() { x = 2; throw 1; }
            int main() {
              WATCH(x);
              __racehive_tracking = 1; Call(Return); Call(Throw); __racehive_tracking = 0;
            }"""
        passage = ["into-unknown", "from-unknown"]
        self.assertEqual(self.events(source, "plain.o"), [*passage, "write x+0 4", *passage] * 2)

    def test_a_callback_releases_after_its_last_event_on_every_path(self):
        self.write("plain.cc", "void Call(int (*f)(int), int n) { f(n); }")
        self.execute(*CLANG, "-c", "plain.cc")
        source = """
            #include <atomic>
            void Call(int (*f)(int), int n);
            std::atomic<int> a;
            static int Load(int n) { return n ? a.load(std::memory_order_acquire) * 7 : 0; }
            int main() {
              WATCH(a);
              __racehive_tracking = 1; Call(Load, 1); __racehive_tracking = 0;
            }"""
        passage = ["into-unknown", "from-unknown"]
        expected = [*passage, "atomic-acquire a+0 4", *passage]
        self.assertEqual(self.events(source, "plain.o", arm="never"), expected)

    def test_a_thread_that_we_start_has_no_unknown_caller(self):
        self.assert_hooks(
            "#include <pthread.h>\nstatic void* Run(void*) { return 0; }",
            "pthread_t t; pthread_create(&t, 0, Run, 0); pthread_join(t, 0);",
            ["posix-create", "joined"],
        )

    def test_a_std_thread_begins_with_the_object_that_spawned_it(self):
        source = """
            #include <thread>
            int main() { __racehive_tracking = 1; std::thread([] {}).join(); }"""
        events = [each for each in self.events(source) if "unknown" not in each]
        self.assertEqual(events, ["began", "joined"])

    def test_an_inline_function_keeps_its_hooks_beside_a_plain_copy(self):
        self.write("plain.cc", "#include <mutex>\nvoid Lock(std::mutex& m) { m.lock(); }")
        self.execute(*CLANG, "-c", "plain.cc")
        source = """
            #include <mutex>
            std::mutex m;
            int main() { WATCH(m); __racehive_tracking = 1; m.lock(); }"""
        self.assertIn("locked m+0 0", self.events(source, "-O0", "plain.o"))


class LinkTest(PluginTest):
    """Calls into another analysed unit have no hooks, so the link must show that it has its own."""

    def setUp(self):
        super().setUp()
        self.write("callee.cc", "int total; void Add() { ++total; }")
        self.write(
            "main.cc",
            """
            #include "recorder.h"
            void Add();
            int main() { __racehive_tracking = 1; Add(); return has_unhooked_code(); }""",
        )
        self.environment["RACEHIVE_CANDIDATES"] = str(self.folder / "list")
        self.execute(
            "racehive", "analyze", "-o", "list", "main.cc", "callee.cc", "--", "-O2", f"-I{DATA}"
        )

    def has_unhooked_code(self, *inputs):
        self.compile("-O2", "main.cc", *inputs, RECORDER, "-Wl,--gc-sections,-rpath,$ORIGIN")
        return self.execute("./a.out", status=None).returncode == 1

    def test_a_callee_with_hooks_is_known(self):
        self.assertFalse(self.has_unhooked_code("callee.cc"))
        # The one passage is that of the call to the recorder.
        self.assertEqual(self.execute("./a.out").stdout.split(), ["into-unknown", "from-unknown"])
        self.assertFalse(self.has_unhooked_code("callee.cc", "-flto=thin", *LLD))

    def test_a_callee_in_a_shared_library_is_known(self):
        self.compile(
            "-O2", "-fPIC", "-shared", "-Wl,-z,defs", "callee.cc", RECORDER, "-o", "lib.so"
        )
        self.assertFalse(self.has_unhooked_code("./lib.so"))

    def test_a_callee_that_another_compiler_built_is_noticed(self):
        self.execute(*CLANG, "-c", "callee.cc")
        self.assertTrue(self.has_unhooked_code("callee.o"))

    def test_a_caller_that_another_compiler_built_is_noticed(self):
        self.execute(*CLANG, "-c", "main.cc")
        self.compile("-O2", "main.o", "callee.cc", RECORDER)
        self.execute("./a.out", status=1)

    def test_an_inline_function_that_another_compiler_built_is_noticed(self):
        shared = """
            #include <mutex>
            inline void Lock(std::mutex& m) { m.lock(); }
            """
        self.write("plain.cc", shared + "auto* theirs = Lock;")
        self.write(
            "main.cc",
            shared
            + """#include "recorder.h"
            auto* ours = Lock;
            int main() { return has_unhooked_code(); }""",
        )
        self.environment["RACEHIVE_CANDIDATES"] = "all"
        self.execute(*CLANG, "-c", "plain.cc")
        for options in [[], LLD, ["-fno-pie", "-no-pie"], ["-flto=thin", *LLD]]:
            with self.subTest(options):
                self.assertFalse(self.has_unhooked_code("plain.o", *options))
                self.compile("-O2", "plain.o", "main.cc", RECORDER, *options)
                self.execute("./a.out", status=1)

    def test_ordinary_threads_leave_nothing_unhooked(self):
        source = """
            #include <thread>
            int total;
            int main() { std::thread([] { ++total; }).join(); return has_unhooked_code(); }"""
        self.environment["RACEHIVE_CANDIDATES"] = "all"
        self.assertEqual(self.events(source), [])

    def test_a_function_that_changed_is_named_and_noticed(self):
        self.write("callee.cc", "int total, more; void Add() { total += more; }")
        warning = self.compile("-O2", "-Werror", "-c", "callee.cc").stderr
        self.assertIn("no probes in 'Add()'", warning)
        self.assertTrue(self.has_unhooked_code("callee.o"))

    def test_the_flags_fill_whole_pages_under_link_time_optimisation(self):
        self.write("unit.c", "int x; int main() { return ++x; }")
        self.execute("racehive-cc", "-flto", "unit.c", RACEHIVE_CANDIDATES="all")
        sections = self.execute("size", "-A", "a.out").stdout
        size, address = re.search(r"racehive_flags +(\d+) +(\d+)", sections).groups()
        self.assertEqual((int(size), int(address) % 4096), (4096, 0))
