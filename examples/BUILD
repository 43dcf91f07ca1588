filegroup(
    name = "examples",
    srcs = ["demo.py"] + glob([
        "bank/*.cc",
        "bank/Makefile",
        "shortlinks/*.cc",
        "shortlinks/*.h",
        "shortlinks/*.txt",
    ]),
    visibility = ["//tests:__subpackages__"],
)
