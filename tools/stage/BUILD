load(":staged_tree.bzl", "staged_tree")

# `racehive build` puts these first on PATH.
COMPILER_NAMES = [
    "cc",
    "c++",
    "gcc",
    "g++",
    "clang",
    "clang++",
    "x86_64-linux-gnu-gcc",
    "x86_64-linux-gnu-g++",
    "racehive-cc",
    "racehive-c++",
]

staged_tree(
    name = "stage",
    links = {
        "bin/racehive": "../lib/racehive/racehive",
        "bin/racehive-c++": "../lib/racehive/racehive-cc",
        "bin/racehive-cc": "../lib/racehive/racehive-cc",
        "include/racehive/annotations.h": "../../lib/racehive/annotations.h",
        # CMake looks for these beside the compiler.
        "lib/racehive/clang-scan-deps": "racehive-cc",
        "lib/racehive/llvm-ar": "toolchain/bin/llvm-ar",
        "lib/racehive/llvm-ranlib": "toolchain/bin/llvm-ar",
        "lib/racehive/racehive-llvm-ar": "toolchain/bin/llvm-ar",
        "lib/racehive/racehive-llvm-ranlib": "toolchain/bin/llvm-ar",
        # On the library path of programs, so alone in its folder.
        "lib/racehive/openmp/libomp.so": "../toolchain/lib/libomp.so",
        "lib/racehive/racehive-c++": "racehive-cc",
    } | {"lib/racehive/compilers/" + name: "../racehive-cc" for name in COMPILER_NAMES},
    parts = [
        "//cli/analyze:racehive-analyze",
        "//agent/runtime:racehive_runtime.lds",
        "//agent/runtime:racehive_runtime.o",
        "//cli/build:racehive-build",
        "//cli/agent:racehive-agent",
        "//cli/front:racehive",
        "//cli/local:racehive-local",
        "//cli/hive:racehive-hive",
        "//cli/sim:racehive-sim",
        "//agent/sim:racehive_sim.so",
        "//cli/symbols:racehive-symbols",
        "//static-analyzer/instrument/wrapper:racehive-callers",
        "//deploy/cmake:RacehiveConfig.cmake",
        "//deploy/include:racehive/annotations.h",
        "//static-analyzer/instrument/plugin:racehive_plugin.so",
        "//static-analyzer/instrument/wrapper:racehive-cc",
    ],
    visibility = ["//visibility:public"],
)
