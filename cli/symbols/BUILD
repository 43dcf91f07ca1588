load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

cc_library(
    name = "symbol_table",
    srcs = ["symbol_table.cc"],
    hdrs = ["symbol_table.h"],
    deps = [
        "//proto:symbols",
        "//static-analyzer:path_from_root",
        "@env//:absl",
        "@env//:llvm",
    ],
)

cc_binary(
    name = "racehive-symbols",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [":symbol_table"],
)

cc_test(
    name = "symbol_table_test",
    size = "small",
    srcs = ["symbol_table_test.cc"],
    deps = [
        ":symbol_table",
        "//base:files",
        "//base:layout",
        "//base:subprocess",
        "@env//:gtest",
    ],
)

cc_library(
    name = "read_symbols",
    hdrs = ["read_symbols.h"],
    visibility = ["//cli:__subpackages__"],
    deps = [
        "//base:layout",
        "//base:subprocess",
        "//proto:symbols",
    ],
)
