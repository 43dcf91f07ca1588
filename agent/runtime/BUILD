load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "abi",
    hdrs = ["abi.h"],
    visibility = [
        "//agent:__subpackages__",
        "//static-analyzer/instrument:__subpackages__",
    ],
)
