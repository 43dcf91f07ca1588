filegroup(
    name = "examples",
    srcs = ["demo.py"] + glob([
        "shortlinks/*.cc",
        "shortlinks/*.h",
        "shortlinks/*.txt",
        "shortlinks/Makefile",
    ]),
    visibility = ["//tests:__subpackages__"],
)
