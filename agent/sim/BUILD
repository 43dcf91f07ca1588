load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

cc_library(
    name = "record",
    hdrs = [
        "record.h",
        "seed.h",
    ],
    visibility = ["//cli/sim:__pkg__"],
    deps = ["//agent/runtime:control_file"],
)

# It is preloaded into users' programs, so it uses nothing but libc.
cc_binary(
    name = "racehive_sim.so",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "record.h",
            "seed.h",
        ],
    ),
    copts = [
        "-fno-exceptions",
        "-fno-rtti",
        "-fno-threadsafe-statics",
        "-fasynchronous-unwind-tables",
        "-fvisibility=hidden",
        "-U_FORTIFY_SOURCE",
    ],
    linkopts = ["-Wl,--as-needed,-z,defs,-z,now"],
    linkshared = True,
    visibility = ["//tools/stage:__pkg__"],
    deps = [
        ":record",
        "//agent/runtime",
        "//base:fingerprint",
    ],
)
