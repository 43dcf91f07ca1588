load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "doctor",
    srcs = ["doctor.cc"],
    hdrs = ["doctor.h"],
    visibility = ["//cli/hive:__pkg__"],
    deps = [
        "//agent:client",
        "//agent:program_file",
        "//base:candidates_path",
        "//base:files",
        "//base:layout",
        "//base:status_macros",
        "//base:subprocess",
        "//cli:command",
        "//cli:remote",
        "//hive/core:report",
        "//hive/core:roles",
    ],
)
