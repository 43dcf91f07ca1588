load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools/bazel:embed.bzl", "cc_embed")

cc_embed(
    name = "completion",
    files = {
        "kBashCompletion": "completion/racehive.bash",
        "kZshCompletion": "completion/racehive.zsh",
    },
    namespace = "racehive",
)

cc_binary(
    name = "racehive",
    srcs = ["main.cc"],
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":completion",
        "//agent:pass",
        "//base:layout",
        "//base:version",
        "//base:word_pointers",
    ],
)
