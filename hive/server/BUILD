load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "expiring_cache",
    hdrs = ["expiring_cache.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "rate_limiter",
    srcs = ["rate_limiter.cc"],
    hdrs = ["rate_limiter.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "metrics",
    srcs = ["metrics.cc"],
    hdrs = ["metrics.h"],
    deps = [
        "@env//:absl",
        "@env//:prometheus",
    ],
)

cc_library(
    name = "json_log",
    srcs = ["json_log.cc"],
    hdrs = ["json_log.h"],
    deps = [
        "@env//:absl",
        "@env//:json",
    ],
)

cc_library(
    name = "gate",
    srcs = ["gate.cc"],
    hdrs = ["gate.h"],
    deps = [
        ":expiring_cache",
        ":rate_limiter",
        "//base:fingerprint",
        "//hive/store:projects",
        "//hive/store:secrets",
        "//hive/store:tokens",
        "//proto:hive",
    ],
)

cc_library(
    name = "upkeep",
    srcs = ["upkeep.cc"],
    hdrs = ["upkeep.h"],
    deps = [
        ":metrics",
        "//hive/store:builds",
        "//hive/store:fold",
    ],
)

cc_library(
    name = "crowd",
    srcs = ["crowd.cc"],
    hdrs = ["crowd.h"],
    deps = [
        ":gate",
        "//hive/core:planner",
        "//hive/core:tally",
        "//hive/store:builds",
        "//hive/store:evidence",
        "//hive/store:fold",
    ],
)

cc_library(
    name = "service",
    srcs = ["service.cc"],
    hdrs = ["service.h"],
    deps = [
        ":crowd",
        ":upkeep",
        "//hive/core:report",
    ],
)

cc_library(
    name = "tls",
    hdrs = ["tls.h"],
)

cc_library(
    name = "grpc_listener",
    srcs = ["grpc_listener.cc"],
    hdrs = ["grpc_listener.h"],
    deps = [
        ":tls",
        "//base:address",
        "//proto:hive",
        "@env//:grpc_reflection",
    ],
)

cc_library(
    name = "http_listener",
    srcs = ["http_listener.cc"],
    hdrs = ["http_listener.h"],
    local_defines = [
        "CPPHTTPLIB_LISTEN_BACKLOG=128",
        "CPPHTTPLIB_OPENSSL_SUPPORT",
    ],
    deps = [
        ":tls",
        "//base:address",
        "//hive/dashboard:http",
        "@env//:httplib",
        "@env//:openssl",
    ],
)

cc_library(
    name = "server",
    srcs = ["server.cc"],
    hdrs = ["server.h"],
    deps = [
        ":grpc_listener",
        ":http_listener",
        ":service",
        "//hive/dashboard",
    ],
)

cc_test(
    name = "limits_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":expiring_cache",
        ":rate_limiter",
        "@env//:gtest",
    ],
)
