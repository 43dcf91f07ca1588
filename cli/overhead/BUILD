load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "ratio",
    srcs = ["ratio.cc"],
    hdrs = ["ratio.h"],
)

cc_library(
    name = "overhead",
    srcs = [
        "comparison.cc",
        "comparison.h",
        "measured_agent.cc",
        "measured_agent.h",
        "overhead_command.cc",
        "timed_run.cc",
        "timed_run.h",
    ],
    hdrs = ["overhead_command.h"],
    visibility = ["//cli/local:__pkg__"],
    deps = [
        ":ratio",
        "//agent:process_status",
        "//agent:session",
        "//base:candidates_path",
        "//base:files",
        "//base:subprocess",
        "//cli:command",
        "//cli/local:run_commands",
        "//hive/core:planner",
        "//static-analyzer:candidates_file",
        "@env//:json",
    ],
)

cc_test(
    name = "ratio_test",
    size = "small",
    srcs = ["ratio_test.cc"],
    deps = [
        ":ratio",
        "@env//:gtest",
    ],
)
