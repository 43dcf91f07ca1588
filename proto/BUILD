load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools/bazel:proto.bzl", "cc_proto")

package(default_visibility = ["//visibility:public"])

cc_proto(name = "candidates")

cc_proto(
    name = "summary",
    imports = ["candidates"],
)

cc_proto(name = "task")

cc_proto(name = "symbols")

cc_proto(
    name = "evidence",
    imports = [
        "candidates",
        "task",
    ],
)

cc_library(
    name = "pair_observation",
    hdrs = ["pair_observation.h"],
    deps = [":evidence"],
)

cc_proto(
    name = "tally",
    imports = [
        "candidates",
        "evidence",
        "task",
    ],
)

cc_proto(
    name = "report",
    imports = [
        "candidates",
        "evidence",
        "task",
    ],
)

cc_proto(name = "batch")

cc_proto(
    name = "project",
    imports = [
        "candidates",
        "symbols",
    ],
)

cc_proto(
    name = "hive",
    grpc = True,
    imports = [
        "candidates",
        "project",
        "symbols",
        "task",
    ],
)

cc_proto(
    name = "agent_state",
    imports = ["task"],
)

cc_library(
    name = "synthetic",
    testonly = True,
    srcs = ["synthetic.cc"],
    hdrs = ["synthetic.h"],
    deps = [
        ":evidence",
        ":project",
        "//base:fingerprint",
        "@env//:absl",
    ],
)
