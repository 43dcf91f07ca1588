load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//cli:__subpackages__",
    "//hive:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "report",
    srcs = [
        "report.cc",
        "report_ids.cc",
        "report_stacks.cc",
    ],
    hdrs = [
        "report.h",
        "report_ids.h",
        "report_stacks.h",
    ],
    deps = [
        ":build_index",
        ":verdict",
        "//base:fingerprint",
        "//proto:report",
        "//proto:symbols",
        "//proto:tally",
    ],
)

cc_library(
    name = "report_words",
    srcs = ["report_words.cc"],
    hdrs = ["report_words.h"],
    deps = [
        "//proto:report",
        "@env//:absl",
    ],
)

cc_library(
    name = "annotations",
    srcs = ["annotations.cc"],
    hdrs = ["annotations.h"],
    deps = [":report_words"],
)

cc_library(
    name = "report_fixture",
    testonly = True,
    srcs = ["report_fixture.cc"],
    hdrs = ["report_fixture.h"],
    deps = [":report"],
)

cc_test(
    name = "report_test",
    size = "small",
    srcs = ["report_test.cc"],
    deps = [
        ":report_fixture",
        ":report_words",
        "@env//:gtest",
    ],
)

cc_library(
    name = "roles",
    hdrs = ["roles.h"],
    deps = [
        "//proto:project",
        "@env//:absl",
    ],
)

cc_library(
    name = "build_index",
    srcs = ["build_index.cc"],
    hdrs = ["build_index.h"],
    deps = [
        "//proto:candidates",
        "@env//:absl",
    ],
)

cc_library(
    name = "tally",
    srcs = ["tally.cc"],
    hdrs = ["tally.h"],
    deps = [
        ":build_index",
        ":report_words",
        "//proto:evidence",
        "//proto:pair_observation",
        "//proto:tally",
        "@env//:absl",
    ],
)

cc_library(
    name = "verdict",
    srcs = ["verdict.cc"],
    hdrs = ["verdict.h"],
    deps = [
        ":report_words",
        ":tally",
        "//proto:report",
    ],
)

cc_library(
    name = "planner",
    srcs = [
        "experiments.cc",
        "planner.cc",
    ],
    hdrs = [
        "experiments.h",
        "planner.h",
    ],
    deps = [
        ":verdict",
        "//base:fingerprint",
        "//proto:task",
    ],
)

cc_test(
    name = "rules_test",
    size = "small",
    srcs = [
        "evidence_fixture.h",
        "planner_test.cc",
        "verdict_test.cc",
    ],
    deps = [
        ":planner",
        "@env//:gtest",
    ],
)
