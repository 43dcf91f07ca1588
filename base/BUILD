load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "fingerprint",
    hdrs = ["fingerprint.h"],
)

cc_library(
    name = "loader_calls",
    hdrs = ["loader_calls.h"],
)

cc_library(
    name = "user_folders",
    hdrs = ["user_folders.h"],
)

cc_library(
    name = "status_macros",
    hdrs = ["status_macros.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "files",
    srcs = ["files.cc"],
    hdrs = ["files.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "descriptor",
    hdrs = ["descriptor.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "token_file",
    hdrs = ["token_file.h"],
    deps = [
        ":byte_order_mark",
        ":files",
        ":status_macros",
    ],
)

cc_test(
    name = "files_test",
    size = "small",
    srcs = ["files_test.cc"],
    deps = [
        ":files",
        "@env//:gtest",
    ],
)

cc_library(
    name = "layout",
    srcs = ["layout.cc"],
    hdrs = ["layout.h"],
)

cc_library(
    name = "subprocess",
    srcs = ["subprocess.cc"],
    hdrs = ["subprocess.h"],
    deps = [
        ":descriptor",
        ":files",
        ":status_macros",
        ":word_pointers",
        "@env//:absl",
    ],
)

cc_test(
    name = "subprocess_test",
    size = "small",
    srcs = ["subprocess_test.cc"],
    deps = [
        ":subprocess",
        "@env//:gtest",
    ],
)

cc_library(
    name = "version",
    hdrs = ["version.h"],
)

cc_library(
    name = "candidates_path",
    hdrs = ["candidates_path.h"],
)

cc_library(
    name = "address",
    srcs = ["address.cc"],
    hdrs = ["address.h"],
    deps = ["@env//:absl"],
)

cc_test(
    name = "address_test",
    size = "small",
    srcs = ["address_test.cc"],
    deps = [
        ":address",
        "@env//:gtest",
    ],
)

cc_library(
    name = "linked_libraries",
    srcs = ["linked_libraries.cc"],
    hdrs = ["linked_libraries.h"],
    deps = [
        ":subprocess",
        "@env//:absl",
    ],
)

cc_library(
    name = "source_lines",
    srcs = ["source_lines.cc"],
    hdrs = ["source_lines.h"],
    deps = [
        ":byte_order_mark",
        ":files",
        ":utf8",
        "@env//:absl",
    ],
)

cc_test(
    name = "source_lines_test",
    size = "small",
    srcs = ["source_lines_test.cc"],
    deps = [
        ":source_lines",
        "@env//:gtest",
    ],
)

cc_library(
    name = "utf8",
    hdrs = ["utf8.h"],
    deps = ["@env//:protobuf"],
)

cc_library(
    name = "word_pointers",
    hdrs = ["word_pointers.h"],
)

cc_library(
    name = "byte_order_mark",
    hdrs = ["byte_order_mark.h"],
)

cc_library(
    name = "percent_encoding",
    hdrs = ["percent_encoding.h"],
    deps = ["@env//:absl"],
)
