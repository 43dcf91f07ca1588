load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "publication",
    srcs = ["publication.cc"],
    hdrs = ["publication.h"],
    deps = [
        "//agent:program_file",
        "//base:fingerprint",
        "//base:layout",
        "//base:subprocess",
        "//hive/core:report",
        "//proto:project",
        "//static-analyzer:candidates_file",
    ],
)

cc_binary(
    name = "racehive-hive",
    srcs = [
        "admin.cc",
        "commands.h",
        "main.cc",
        "publish.cc",
        "remote.cc",
        "remote.h",
        "report.cc",
        "serve.cc",
        "storage.cc",
        "storage.h",
        "token.cc",
    ],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":publication",
        "//agent:client",
        "//base:candidates_path",
        "//base:layout",
        "//cli:command",
        "//cli:hive_options",
        "//cli/output",
        "//hive/server",
        "//hive/server:json_log",
        "//hive/store:backup",
        "//hive/store:private_postgres",
    ],
)
