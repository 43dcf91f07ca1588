load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = [
    "//cli:__subpackages__",
    "//hive:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "build_index",
    srcs = ["build_index.cc"],
    hdrs = ["build_index.h"],
    deps = [
        "//proto:candidates",
        "@env//:absl",
    ],
)
