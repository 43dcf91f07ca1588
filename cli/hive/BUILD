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
        "subcommands.cc",
        "subcommands.h",
        "table.cc",
        "table.h",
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
        "//cli:remote",
        "//cli/bundle",
        "//cli/doctor",
        "//cli/output",
        "//hive/core:roles",
        "//hive/server",
        "//hive/server:json_log",
        "//hive/store:backup",
        "//hive/store:private_postgres",
    ],
)
