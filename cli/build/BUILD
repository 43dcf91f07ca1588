load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "racehive-build",
    srcs = [
        "compiler_names.cc",
        "compiler_names.h",
        "main.cc",
        "other_compilers.cc",
        "other_compilers.h",
        "outdated_products.cc",
        "outdated_products.h",
        "products.cc",
        "products.h",
        "two_pass_build.cc",
        "two_pass_build.h",
    ],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        "//base:candidates_path",
        "//base:files",
        "//base:fingerprint",
        "//base:layout",
        "//base:status_macros",
        "//base:subprocess",
        "//base:user_folders",
        "//cli:command",
        "//static-analyzer/instrument/wrapper:recording",
        "//static-analyzer/instrument/wrapper:unseen_callers",
        "@env//:absl",
        "@env//:clang_options",
        "@env//:json",
    ],
)
