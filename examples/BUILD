filegroup(
    name = "examples",
    srcs = ["demo.py"] + glob([
        "*/*.cc",
        "*/*.h",
        "*/*.txt",
        "*/Makefile",
    ]),
    visibility = ["//tests:__subpackages__"],
)
