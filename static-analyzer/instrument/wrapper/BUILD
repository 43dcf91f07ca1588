load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "recording",
    srcs = ["recording.cc"],
    hdrs = ["recording.h"],
    visibility = ["//cli/build:__pkg__"],
    deps = [
        "//base:files",
        "//base:fingerprint",
        "//base:status_macros",
        "//static-analyzer/compile_command",
        "@env//:absl",
    ],
)

cc_binary(
    name = "racehive-cc",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":recording",
        "//base:candidates_path",
        "//base:layout",
        "//base:status_macros",
        "//base:subprocess",
        "//static-analyzer/compile_command",
        "@env//:absl",
        "@env//:clang_options",
    ],
)
