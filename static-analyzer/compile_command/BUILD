load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//cli:__subpackages__",
    "//static-analyzer:__subpackages__",
])

cc_library(
    name = "users_gcc",
    srcs = ["users_gcc.cc"],
    hdrs = ["users_gcc.h"],
    deps = [
        "//base:subprocess",
        "@env//:absl",
    ],
)

cc_test(
    name = "users_gcc_test",
    size = "small",
    srcs = ["users_gcc_test.cc"],
    deps = [
        ":users_gcc",
        "//base:files",
        "@env//:gtest",
    ],
)

# A binary adds Clang's option table itself: @env//:clang, or @env//:clang_options to start faster.
cc_library(
    name = "compile_command",
    srcs = [
        "compile_command.cc",
        "gcc_flags.cc",
        "gcc_flags.h",
    ],
    hdrs = ["compile_command.h"],
    deps = [
        ":users_gcc",
        "//base:layout",
        "@env//:absl",
        "@env//:llvm_headers",
    ],
)

cc_test(
    name = "compile_command_test",
    size = "small",
    srcs = ["compile_command_test.cc"],
    deps = [
        ":compile_command",
        "//base:files",
        "@env//:clang_options",
        "@env//:gtest",
    ],
)
