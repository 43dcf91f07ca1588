load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "racehive-agent",
    srcs = [
        "main.cc",
        "modes.cc",
        "modes.h",
        "status.cc",
        "status.h",
    ],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        "//agent",
        "//agent:execution",
        "//agent:program_file",
        "//base:subprocess",
        "//cli:command",
        "//cli:hive_options",
    ],
)
