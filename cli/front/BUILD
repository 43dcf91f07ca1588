load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "racehive",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        "//base:layout",
        "//base:version",
    ],
)
