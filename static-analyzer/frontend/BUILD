load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = [
    "//cli/analyze:__pkg__",
    # For its tests.
    "//static-analyzer/analysis:__pkg__",
])

cc_library(
    name = "unit_commands",
    srcs = ["unit_commands.cc"],
    hdrs = ["unit_commands.h"],
    deps = [
        "//base:byte_order_mark",
        "//base:files",
        "//base:status_macros",
        "//static-analyzer:path_from_root",
        "//static-analyzer/compile_command",
        "@env//:absl",
        "@env//:clang",
    ],
)

cc_library(
    name = "unit_parser",
    srcs = [
        "ast_facts.cc",
        "ast_facts.h",
        "unit_parser.cc",
    ],
    hdrs = [
        "source_facts.h",
        "unit_parser.h",
    ],
    deps = [
        "//base:fingerprint",
        "//static-analyzer:library_model",
        "@env//:absl",
        "@env//:clang",
    ],
)

cc_library(
    name = "unit_summary",
    srcs = [
        "block_graph.cc",
        "block_graph.h",
        "body_writer.cc",
        "body_writer.h",
        "call_lowering.cc",
        "call_lowering.h",
        "container_parts.cc",
        "container_parts.h",
        "labels.cc",
        "labels.h",
        "markers.cc",
        "markers.h",
        "place_table.cc",
        "place_table.h",
        "publication.cc",
        "publication.h",
        "repeated_accesses.cc",
        "repeated_accesses.h",
        "runtime_parts.cc",
        "runtime_parts.h",
        "simplifier.cc",
        "simplifier.h",
        "site_marking.cc",
        "site_marking.h",
        "spin_loops.cc",
        "spin_loops.h",
        "thread_loops.cc",
        "thread_loops.h",
        "tickets.cc",
        "tickets.h",
        "unit_summary.cc",
        "value_table.cc",
        "value_table.h",
    ],
    hdrs = ["unit_summary.h"],
    deps = [
        ":unit_parser",
        "//base:fingerprint",
        "//base:loader_calls",
        "//proto:summary",
        "//static-analyzer:function_name",
        "//static-analyzer:library_model",
        "//static-analyzer:operations",
        "//static-analyzer:path_from_root",
        "@env//:absl",
        "@env//:llvm",
    ],
)

cc_library(
    name = "front_end",
    srcs = [
        "front_end.cc",
        "summary_cache.cc",
    ],
    hdrs = [
        "front_end.h",
        "summary_cache.h",
    ],
    deps = [
        ":unit_commands",
        ":unit_summary",
        "//base:files",
        "//base:fingerprint",
        "//base:layout",
        "//base:user_folders",
        "//proto:summary",
        "//static-analyzer:path_from_root",
        "@env//:absl",
        "@env//:llvm",
    ],
)
