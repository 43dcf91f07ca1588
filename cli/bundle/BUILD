load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:embed.bzl", "cc_embed")

cc_embed(
    name = "launcher",
    files = {"kLauncher": "run.sh"},
    namespace = "racehive",
)

cc_library(
    name = "bundle",
    srcs = ["bundle.cc"],
    hdrs = ["bundle.h"],
    visibility = ["//cli/hive:__pkg__"],
    deps = [
        ":launcher",
        "//agent:client",
        "//agent:program_file",
        "//base:files",
        "//base:layout",
        "//base:linked_libraries",
        "//base:status_macros",
        "//base:subprocess",
        "//cli:command",
        "//cli:remote",
        "//hive/core:roles",
    ],
)
