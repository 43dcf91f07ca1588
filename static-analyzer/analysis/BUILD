load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//cli/analyze:__pkg__"])

cc_library(
    name = "program",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    deps = [
        "//base:fingerprint",
        "//proto:summary",
        "@env//:absl",
    ],
)

cc_library(
    name = "points_to",
    srcs = [
        "call_graph.cc",
        "memory.cc",
        "offsets.cc",
        "points_to.cc",
    ],
    hdrs = [
        "call_graph.h",
        "memory.h",
        "offsets.h",
        "points_to.h",
        "sorted_set.h",
    ],
    deps = [
        ":program",
        "@env//:absl",
    ],
)

cc_library(
    name = "contexts",
    srcs = [
        "contexts.cc",
        "locks.cc",
        "lockset.cc",
        "names.cc",
        "stability.cc",
        "terms.cc",
        "threads.cc",
    ],
    hdrs = [
        "contexts.h",
        "dataflow.h",
        "locks.h",
        "lockset.h",
        "names.h",
        "stability.h",
        "terms.h",
        "threads.h",
    ],
    deps = [
        ":points_to",
        "@env//:absl",
    ],
)

cc_library(
    name = "conflicts",
    srcs = [
        "accesses.cc",
        "confinement.cc",
        "conflicts.cc",
        "counters.cc",
        "locations.cc",
        "own_elements.cc",
        "race_rule.cc",
        "sharing.cc",
    ],
    hdrs = [
        "accesses.h",
        "confinement.h",
        "conflicts.h",
        "counters.h",
        "locations.h",
        "own_elements.h",
        "race_rule.h",
        "sharing.h",
    ],
    deps = [
        ":contexts",
        "//static-analyzer:probe_table",
        "@env//:absl",
    ],
)

cc_library(
    name = "analysis",
    srcs = [
        "analysis.cc",
        "candidate_list.cc",
        "explanation.cc",
        "plugin_facts.cc",
        "user_places.cc",
    ],
    hdrs = [
        "analysis.h",
        "candidate_list.h",
        "explanation.h",
        "plugin_facts.h",
        "user_places.h",
    ],
    deps = [
        ":conflicts",
        "//base:fingerprint",
        "//base:source_lines",
        "//base:utf8",
        "//proto:candidates",
        "//static-analyzer:path_from_root",
        "//static-analyzer:probe_table",
        "@env//:absl",
    ],
)

cc_test(
    name = "offsets_test",
    size = "small",
    srcs = ["offsets_test.cc"],
    deps = [
        ":points_to",
        "@env//:gtest",
    ],
)

cc_test(
    name = "analysis_test",
    size = "medium",
    srcs = ["analysis_test.cc"],
    data = glob(["testdata/*"]),
    deps = [
        ":analysis",
        "//base:files",
        "//base:fingerprint",
        "//static-analyzer/frontend:front_end",
        "@env//:gtest",
    ],
)
