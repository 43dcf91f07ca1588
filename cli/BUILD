load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "command",
    srcs = ["command.cc"],
    hdrs = ["command.h"],
    deps = [
        "@env//:absl",
        "@env//:cli11",
    ],
)

cc_library(
    name = "hive_options",
    srcs = ["hive_options.cc"],
    hdrs = ["hive_options.h"],
    deps = [
        "//agent:hive_access",
        "//base:token_file",
        "@env//:cli11",
    ],
)

cc_library(
    name = "remote",
    srcs = ["remote.cc"],
    hdrs = ["remote.h"],
    deps = [
        ":hive_options",
        "//agent:client",
        "//base:status_macros",
        "//hive/core:report",
    ],
)
