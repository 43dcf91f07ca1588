load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//cli:__subpackages__"])

cc_library(
    name = "findings",
    srcs = [
        "baseline.cc",
        "findings.cc",
        "suppressions.cc",
    ],
    hdrs = [
        "baseline.h",
        "findings.h",
        "options.h",
        "suppressions.h",
        "text_file.h",
    ],
    deps = [
        "//base:byte_order_mark",
        "//base:utf8",
        "//hive/core:annotations",
        "//hive/core:report",
    ],
)

cc_library(
    name = "formats",
    srcs = [
        "json.cc",
        "junit.cc",
        "sarif.cc",
        "text.cc",
    ],
    hdrs = [
        "json.h",
        "junit.h",
        "sarif.h",
        "text.h",
    ],
    deps = [
        ":findings",
        "//base:byte_order_mark",
        "//base:files",
        "//base:percent_encoding",
        "//base:status_macros",
        "//base:utf8",
        "//base:version",
        "//static-analyzer:candidates_file",
        "@env//:json",
    ],
)

cc_library(
    name = "output",
    srcs = ["output.cc"],
    hdrs = ["output.h"],
    deps = [
        ":formats",
        "//cli:command",
    ],
)

cc_library(
    name = "baseline_command",
    srcs = ["baseline_command.cc"],
    hdrs = ["baseline_command.h"],
    deps = [
        ":formats",
        "//cli:command",
    ],
)

cc_test(
    name = "output_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":output",
        "//hive/core:report_fixture",
        "@env//:gtest",
    ],
)
