load("@rules_cc//cc:defs.bzl", "cc_binary")

# `./dev fuzz` builds these with coverage and sanitizers.
READERS = {
    "candidates": [
        "//base:files",
        "//static-analyzer:candidates_file",
    ],
    "control": [
        "//agent:session",
        "//agent/runtime:control_file",
        "//base:descriptor",
        "//hive/core:planner",
        "//hive/core:tally",
    ],
    "spool": [
        "//agent:spool",
        "//agent:state",
        "//hive/core:tally",
    ],
}

[
    cc_binary(
        name = name + "_fuzzer",
        testonly = True,
        srcs = [name + "_fuzzer.cc"],
        linkopts = ["-fsanitize=fuzzer"],
        deps = deps + ["//proto:synthetic"],
    )
    for name, deps in READERS.items()
]
