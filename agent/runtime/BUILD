load("@env//:paths.bzl", "ENV_PREFIX")
load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "abi",
    hdrs = [
        "abi.h",
        "link_check.h",
    ],
    visibility = [
        "//agent:__subpackages__",
        "//static-analyzer/instrument:__subpackages__",
    ],
)

cc_library(
    name = "control_file",
    hdrs = ["control_file.h"],
    visibility = [
        "//agent:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [":abi"],
)

# It lives in users' programs, so it uses nothing but libc.
cc_library(
    name = "runtime",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "abi.h",
            "control_file.h",
            "link_check.h",
        ],
    ),
    copts = [
        "-fno-exceptions",
        "-fno-rtti",
        "-fno-threadsafe-statics",
        "-fno-stack-protector",
        "-fasynchronous-unwind-tables",
        "-fvisibility=hidden",
        "-U_FORTIFY_SOURCE",
    ],
    linkstatic = True,
    # The scheduler's library takes the unwinder from this archive.
    visibility = ["//agent/sim:__pkg__"],
    deps = [
        ":control_file",
        "//base:fingerprint",
        "//base:loader_calls",
    ],
)

# One object whose only global symbols are those of abi.h and annotations.cc, so that nothing in it
# can replace, or be replaced by, an inline function of the user's.
genrule(
    name = "object",
    srcs = [":runtime"],
    outs = ["racehive_runtime.o"],
    cmd = """
        {bin}/ld.lld -r --force-group-allocation --whole-archive $(SRCS) -o $@ &&
        {bin}/llvm-objcopy --wildcard --keep-global-symbol='__racehive_*' \\
            --keep-global-symbol='__tsan_*' --keep-global-symbol='AnnotateHappens*' $@
    """.format(bin = ENV_PREFIX + "/bin"),
    visibility = ["//tools/stage:__pkg__"],
)

exports_files(
    ["racehive_runtime.lds"],
    visibility = ["//tools/stage:__pkg__"],
)
