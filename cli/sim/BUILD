load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//tools/bazel:embed.bzl", "cc_embed")

cc_embed(
    name = "page",
    files = {
        "kPageCss": "trace_page.css",
        "kPageHtml": "trace_page.html",
    },
    namespace = "racehive::sim",
)

cc_library(
    name = "schedules",
    srcs = [
        "departure.cc",
        "guide.cc",
        "shrink.cc",
    ],
    hdrs = [
        "departure.h",
        "guide.h",
        "run.h",
        "shrink.h",
    ],
    deps = [
        "//agent/sim:record",
        "//base:files",
        "//base:fingerprint",
        "//base:user_folders",
    ],
)

cc_library(
    name = "trace",
    srcs = [
        "narration.cc",
        "stale_reads.cc",
        "trace_drawing.cc",
        "trace_json.cc",
    ],
    hdrs = [
        "narration.h",
        "trace.h",
    ],
    deps = [
        ":page",
        ":schedules",
        "@env//:json",
    ],
)

cc_binary(
    name = "racehive-sim",
    srcs = [
        "exploration.cc",
        "exploration.h",
        "main.cc",
        "runner.cc",
        "runner.h",
        "simulation.cc",
        "simulation.h",
        "source_map.cc",
        "source_map.h",
        "write_rules.cc",
        "write_rules.h",
    ],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":trace",
        "//base:source_lines",
        "//base:utf8",
        "//base:word_pointers",
        "//cli/local:run_commands",
        "//hive/core:report_words",
    ],
)

cc_test(
    name = "schedules_test",
    size = "small",
    srcs = ["schedules_test.cc"],
    deps = [
        ":trace",
        "@env//:gtest",
    ],
)
