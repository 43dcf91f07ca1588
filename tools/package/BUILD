filegroup(
    name = "package",
    srcs = [
        "package.py",
        "tree.py",
        "//:LICENSE",
    ],
    visibility = ["//tests:__pkg__"],
)
