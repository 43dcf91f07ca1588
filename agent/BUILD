load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//cli:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "program_file",
    srcs = ["program_file.cc"],
    hdrs = ["program_file.h"],
    deps = [
        "//agent/runtime:abi",
        "//base:descriptor",
        "//base:status_macros",
    ],
)

cc_library(
    name = "hive_access",
    hdrs = ["hive_access.h"],
    deps = ["//base:address"],
)

cc_library(
    name = "client",
    srcs = ["client.cc"],
    hdrs = ["client.h"],
    deps = [
        ":hive_access",
        "//base:status_macros",
        "//proto:hive",
    ],
)

cc_library(
    name = "identifiers",
    srcs = ["identifiers.cc"],
    hdrs = ["identifiers.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "backoff",
    hdrs = ["backoff.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "spool",
    srcs = ["spool.cc"],
    hdrs = ["spool.h"],
    deps = [
        ":identifiers",
        "//base:files",
        "//base:status_macros",
        "//proto:evidence",
        "//proto:hive",
    ],
)

cc_library(
    name = "state_roots",
    srcs = ["state_roots.cc"],
    hdrs = ["state_roots.h"],
    deps = ["//base:user_folders"],
)

cc_library(
    name = "pass",
    srcs = ["pass.cc"],
    hdrs = ["pass.h"],
    deps = [
        ":state_roots",
        "//base:fingerprint",
    ],
)

cc_library(
    name = "state",
    srcs = ["state.cc"],
    hdrs = ["state.h"],
    deps = [
        ":identifiers",
        ":state_roots",
        "//base:descriptor",
        "//base:files",
        "//proto:agent_state",
        "//proto:hive",
    ],
)

cc_library(
    name = "leases",
    srcs = ["leases.cc"],
    hdrs = ["leases.h"],
    deps = [
        "//proto:agent_state",
        "//proto:evidence",
        "//proto:hive",
    ],
)

cc_library(
    name = "courier",
    srcs = ["courier.cc"],
    hdrs = ["courier.h"],
    deps = [
        ":backoff",
        ":client",
        ":leases",
        ":spool",
        ":state",
    ],
)

cc_library(
    name = "admission",
    srcs = ["admission.cc"],
    hdrs = ["admission.h"],
    deps = ["@env//:absl"],
)

cc_test(
    name = "admission_test",
    size = "small",
    srcs = ["admission_test.cc"],
    deps = [
        ":admission",
        "@env//:gtest",
    ],
)

cc_library(
    name = "pacer",
    srcs = ["pacer.cc"],
    hdrs = ["pacer.h"],
    deps = ["@env//:absl"],
)

cc_library(
    name = "process_status",
    srcs = ["process_status.cc"],
    hdrs = ["process_status.h"],
    deps = [
        "//base:descriptor",
        "//base:files",
    ],
)

cc_library(
    name = "session",
    srcs = [
        "control_owner.cc",
        "control_owner.h",
        "plan_writer.cc",
        "plan_writer.h",
        "session.cc",
        "trial_log.cc",
        "trial_log.h",
    ],
    hdrs = ["session.h"],
    deps = [
        ":admission",
        ":pacer",
        ":process_status",
        "//agent/runtime:control_file",
        "//base:files",
        "//base:fingerprint",
        "//base:status_macros",
        "//proto:evidence",
        "//proto:pair_observation",
    ],
)

cc_library(
    name = "execution",
    srcs = ["execution.cc"],
    hdrs = ["execution.h"],
    deps = [
        ":session",
        "//base:word_pointers",
    ],
)

cc_test(
    name = "courier_parts_test",
    size = "small",
    srcs = [
        "backoff_test.cc",
        "leases_test.cc",
        "spool_test.cc",
        "state_test.cc",
    ],
    deps = [
        ":backoff",
        ":leases",
        ":spool",
        ":state",
        "//proto:synthetic",
        "@env//:gtest",
    ],
)

cc_library(
    name = "agent",
    srcs = ["agent.cc"],
    hdrs = ["agent.h"],
    deps = [
        ":courier",
        ":deadlock_watch",
        ":pass",
        ":session",
    ],
)

cc_library(
    name = "deadlock_watch",
    srcs = ["deadlock_watch.cc"],
    hdrs = ["deadlock_watch.h"],
    deps = [":process_status"],
)

cc_test(
    name = "process_handle_test",
    size = "small",
    srcs = ["process_handle_test.cc"],
    deps = [
        ":process_status",
        "@env//:gtest",
    ],
)

cc_test(
    name = "pacer_test",
    size = "small",
    srcs = ["pacer_test.cc"],
    deps = [
        ":pacer",
        "@env//:gtest",
    ],
)
