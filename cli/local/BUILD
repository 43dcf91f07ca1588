load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//cli:__subpackages__"])

cc_library(
    name = "local_run",
    srcs = [
        "all_sites.cc",
        "all_sites.h",
        "local_run.cc",
        "replay.cc",
    ],
    hdrs = [
        "local_run.h",
        "replay.h",
    ],
    deps = [
        "//agent:execution",
        "//agent:pacer",
        "//base:files",
        "//base:source_lines",
        "//base:user_folders",
        "//cli/symbols:read_symbols",
        "//hive/core:planner",
        "//hive/core:report",
        "//hive/core:report_words",
        "//proto:pair_observation",
        "//static-analyzer:candidates_file",
    ],
)

cc_library(
    name = "run_commands",
    srcs = [
        "check_command.cc",
        "run_command.cc",
    ],
    hdrs = [
        "check_command.h",
        "run_command.h",
    ],
    deps = [
        ":local_run",
        "//base:candidates_path",
        "//cli:command",
        "//cli/output",
        "//static-analyzer/instrument/wrapper:unseen_callers",
    ],
)

cc_binary(
    name = "racehive-local",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":run_commands",
        "//cli/output:baseline_command",
        "//cli/overhead",
    ],
)
