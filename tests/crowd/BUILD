load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//tools/bazel:python_test.bzl", "python_test")

cc_library(
    name = "synthetic",
    testonly = True,
    srcs = ["synthetic.cc"],
    hdrs = ["synthetic.h"],
    visibility = [
        "//agent:__pkg__",
        "//hive:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//agent:identifiers",
        "//base:fingerprint",
        "//proto:evidence",
        "//proto:project",
    ],
)

cc_binary(
    name = "simulator",
    testonly = True,
    srcs = [
        "load.cc",
        "load.h",
        "simulator.cc",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":synthetic",
        "//agent:backoff",
        "//agent:client",
        "//agent:courier",
        "//agent:spool",
        "//agent:state",
        "//cli:command",
        "//cli:hive_options",
    ],
)

python_test(
    name = "fault_test",
    size = "large",
    data = [":simulator"],
)

cc_test(
    name = "server_test",
    srcs = ["server_test.cc"],
    deps = [
        ":synthetic",
        "//agent:client",
        "//hive/server",
        "//hive/store:test_database",
        "@env//:gtest",
    ],
)

python_test(
    name = "operations_test",
    data = [":simulator"],
)

python_test(
    name = "agent_test",
    size = "large",
    data = ["testdata/visitor.c"],
)

cc_binary(
    name = "pages_bench",
    testonly = True,
    srcs = ["pages_bench.cc"],
    local_defines = ["CPPHTTPLIB_OPENSSL_SUPPORT"],
    deps = [
        "//hive/dashboard:test_site",
        "//hive/server",
        "@env//:httplib",
        "@env//:json",
    ],
)
