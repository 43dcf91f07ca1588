load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//tools/bazel:python_test.bzl", "python_test")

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
        "//agent:backoff",
        "//agent:client",
        "//agent:courier",
        "//agent:identifiers",
        "//agent:spool",
        "//agent:state",
        "//cli:command",
        "//cli:hive_options",
        "//proto:synthetic",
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
        "//agent:client",
        "//hive/server",
        "//hive/store:test_database",
        "//proto:synthetic",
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
