load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "analyze",
    srcs = ["analyze.cc"],
    hdrs = ["analyze.h"],
    deps = [
        "//base:files",
        "//base:status_macros",
        "//static-analyzer:path_from_root",
        "//static-analyzer/analysis",
        "//static-analyzer/frontend:front_end",
        "@env//:absl",
    ],
)

cc_binary(
    name = "racehive-analyze",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":analyze",
        "//base:candidates_path",
        "//cli:command",
        "//cli/output",
        "//hive/core:report",
        "//static-analyzer:candidates_file",
    ],
)
