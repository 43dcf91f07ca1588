load(":staged_tree.bzl", "staged_tree")

staged_tree(
    name = "stage",
    links = {
        "bin/racehive": "../lib/racehive/racehive",
        "bin/racehive-c++": "../lib/racehive/racehive-cc",
        "bin/racehive-cc": "../lib/racehive/racehive-cc",
        "lib/racehive/racehive-c++": "racehive-cc",
    },
    parts = [
    ],
    visibility = ["//visibility:public"],
)
