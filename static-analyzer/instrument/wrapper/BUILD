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

cc_library(
    name = "unseen_callers",
    srcs = ["unseen_callers.cc"],
    hdrs = ["unseen_callers.h"],
    visibility = [
        "//cli/build:__pkg__",
        "//cli/local:__pkg__",
    ],
    deps = [
        "//agent/runtime:abi",
        "//base:files",
        "//base:layout",
        "//base:status_macros",
        "//base:subprocess",
        "@env//:absl",
    ],
)

cc_binary(
    name = "racehive-callers",
    srcs = ["callers_main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        "//agent/runtime:abi",
        "//base:fingerprint",
        "//base:loader_calls",
        "@env//:llvm",
    ],
)

cc_binary(
    name = "racehive-cc",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":recording",
        ":unseen_callers",
        "//base:candidates_path",
        "//base:layout",
        "//base:status_macros",
        "//base:subprocess",
        "//static-analyzer/compile_command",
        "@env//:absl",
        "@env//:clang_options",
    ],
)
