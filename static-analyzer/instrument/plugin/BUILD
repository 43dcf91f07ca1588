load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tools/bazel:python_test.bzl", "python_test")

# LLVM's symbols come from the compiler that loads the plugin.
cc_binary(
    name = "racehive_plugin.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    linkshared = True,
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        "//agent/runtime:abi",
        "//base:fingerprint",
        "//base:loader_calls",
        "//static-analyzer:library_model",
        "//static-analyzer:operations",
        "//static-analyzer:probe_table",
        "@env//:llvm_headers",
    ],
)

cc_library(
    name = "recorder",
    testonly = True,
    srcs = ["testdata/recorder.cc"],
    linkstatic = True,
    deps = ["//agent/runtime:abi"],
)

python_test(
    name = "plugin_test",
    size = "medium",
    data = glob(["testdata/*"]) + [":recorder"],
)
