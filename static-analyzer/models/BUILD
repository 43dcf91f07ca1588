load("//tools/bazel:embed.bzl", "cc_embed")

cc_embed(
    name = "builtin",
    files = {
        "kCxx": "cxx.model",
        "kLibc": "libc.model",
        "kSync": "sync.model",
    },
    namespace = "racehive::models",
    visibility = ["//static-analyzer:__pkg__"],
)
