load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "publication",
    srcs = ["publication.cc"],
    hdrs = ["publication.h"],
    deps = [
        "//agent:program_file",
        "//base:fingerprint",
        "//base:linked_libraries",
        "//base:subprocess",
        "//cli/symbols:read_symbols",
        "//hive/core:report",
        "//proto:project",
        "//static-analyzer:candidates_file",
    ],
)

cc_library(
    name = "remote",
    srcs = ["remote.cc"],
    hdrs = ["remote.h"],
    visibility = ["//cli/doctor:__pkg__"],
    deps = [
        "//agent:client",
        "//cli:command",
        "//cli:hive_options",
        "//hive/core:report",
    ],
)

cc_binary(
    name = "racehive-hive",
    srcs = [
        "admin.cc",
        "commands.h",
        "main.cc",
        "publish.cc",
        "report.cc",
        "serve.cc",
        "storage.cc",
        "storage.h",
        "token.cc",
    ],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":publication",
        ":remote",
        "//agent:client",
        "//base:candidates_path",
        "//base:layout",
        "//cli:command",
        "//cli:hive_options",
        "//cli/bundle",
        "//cli/doctor",
        "//cli/output",
        "//hive/server",
        "//hive/server:json_log",
        "//hive/store:backup",
        "//hive/store:private_postgres",
    ],
)
