load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//cli:__subpackages__",
    "//static-analyzer:__subpackages__",
    "//tests:__subpackages__",
])

# The plugin links everything here but `candidates_file`, so the rest uses only LLVM's headers.

cc_library(
    name = "function_name",
    srcs = ["function_name.cc"],
    hdrs = ["function_name.h"],
    deps = ["@env//:llvm_headers"],
)

cc_library(
    name = "library_model",
    srcs = [
        "library_model.cc",
        "model_parser.cc",
        "model_parser.h",
    ],
    hdrs = ["library_model.h"],
    deps = [
        ":function_name",
        "//base:byte_order_mark",
        "//static-analyzer/models:builtin",
        "@env//:llvm_headers",
    ],
)

cc_library(
    name = "operations",
    srcs = ["operations.cc"],
    hdrs = ["operations.h"],
    deps = [
        ":library_model",
        "//base:fingerprint",
        "@env//:llvm_headers",
    ],
)

cc_library(
    name = "probe_table",
    srcs = ["probe_table.cc"],
    hdrs = ["probe_table.h"],
    deps = ["//base:fingerprint"],
)

cc_library(
    name = "candidates_file",
    srcs = ["candidates_file.cc"],
    hdrs = ["candidates_file.h"],
    deps = [
        ":probe_table",
        "//base:files",
        "//proto:candidates",
        "@env//:absl",
    ],
)

cc_test(
    name = "candidates_file_test",
    size = "small",
    srcs = ["candidates_file_test.cc"],
    deps = [
        ":candidates_file",
        "//base:files",
        "@env//:gtest",
    ],
)

cc_test(
    name = "operations_test",
    size = "small",
    srcs = ["operations_test.cc"],
    deps = [
        ":function_name",
        ":operations",
        "@env//:gtest",
        "@env//:llvm",
    ],
)

cc_library(
    name = "path_from_root",
    hdrs = ["path_from_root.h"],
)
