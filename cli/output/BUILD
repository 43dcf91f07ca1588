load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//cli:__subpackages__"])

cc_library(
    name = "options",
    hdrs = ["options.h"],
)

cc_library(
    name = "json",
    srcs = ["json.cc"],
    hdrs = ["json.h"],
    deps = [
        "//base:status_macros",
        "//proto:report",
    ],
)

cc_library(
    name = "text",
    srcs = ["text.cc"],
    hdrs = ["text.h"],
    deps = [
        ":options",
        "//hive/core:report",
    ],
)

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    deps = [
        ":json",
        ":options",
        ":text",
        "//base:files",
        "//cli:command",
    ],
)
