load("@env//:paths.bzl", "ENV_PREFIX")
load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/bazel:embed.bzl", "cc_embed")

package(default_visibility = [
    "//cli:__subpackages__",
    "//hive/dashboard:__pkg__",
    "//hive/server:__pkg__",
    "//tests:__subpackages__",
])

# A new one is also listed in database.cc.
cc_embed(
    name = "migrations",
    files = {
        "kMigration001": "migrations/001_hive.sql",
        "kMigration002": "migrations/002_dashboard.sql",
    },
    namespace = "racehive",
)

cc_embed(
    name = "queries",
    files = {
        "kBuildsSql": "sql/builds.sql",
        "kEvidenceSql": "sql/evidence.sql",
        "kFoldSql": "sql/fold.sql",
        "kProjectsSql": "sql/projects.sql",
        "kSchemaSql": "sql/schema.sql",
        "kTokensSql": "sql/tokens.sql",
    },
    namespace = "racehive",
)

cc_library(
    name = "database",
    srcs = [
        "database.cc",
        "sql.cc",
    ],
    hdrs = [
        "database.h",
        "sql.h",
    ],
    deps = [
        ":migrations",
        ":queries",
        "//base:status_macros",
        "@env//:absl",
        "@env//:pqxx",
        "@env//:protobuf",
    ],
)

cc_library(
    name = "private_postgres",
    srcs = ["private_postgres.cc"],
    hdrs = ["private_postgres.h"],
    deps = [
        "//base:descriptor",
        "//base:files",
        "//base:status_macros",
        "//base:word_pointers",
        "@env//:pqxx",
    ],
)

cc_library(
    name = "secrets",
    srcs = ["secrets.cc"],
    hdrs = ["secrets.h"],
    deps = [
        "@env//:absl",
        "@env//:openssl",
    ],
)

cc_library(
    name = "tokens",
    srcs = ["tokens.cc"],
    hdrs = ["tokens.h"],
    deps = [
        ":database",
        ":queries",
        ":secrets",
        "//base:token_file",
        "//hive/core:roles",
        "//proto:project",
    ],
)

cc_library(
    name = "candidate_lists",
    srcs = ["candidate_lists.cc"],
    hdrs = ["candidate_lists.h"],
    deps = [
        ":database",
        ":queries",
        "//proto:candidates",
    ],
)

cc_library(
    name = "builds",
    srcs = ["builds.cc"],
    hdrs = ["builds.h"],
    deps = [
        ":candidate_lists",
        ":database",
        ":queries",
        "//hive/core:build_index",
        "//proto:symbols",
        "//proto:tally",
    ],
)

cc_library(
    name = "projects",
    srcs = ["projects.cc"],
    hdrs = ["projects.h"],
    deps = [
        ":candidate_lists",
        ":database",
        ":queries",
        "//hive/core:build_index",
        "//proto:project",
    ],
)

cc_library(
    name = "evidence",
    srcs = ["evidence.cc"],
    hdrs = ["evidence.h"],
    deps = [
        ":database",
        ":queries",
        "//proto:batch",
    ],
)

cc_library(
    name = "fold",
    srcs = [
        "fold.cc",
        "verdicts.cc",
        "verdicts.h",
    ],
    hdrs = ["fold.h"],
    deps = [
        ":database",
        ":queries",
        "//hive/core:build_index",
        "//hive/core:tally",
        "//hive/core:verdict",
        "//proto:batch",
    ],
)

cc_library(
    name = "test_database",
    testonly = True,
    srcs = ["test_database.cc"],
    hdrs = ["test_database.h"],
    local_defines = ['POSTGRES_PROGRAMS=\\"%s/bin\\"' % ENV_PREFIX],
    deps = [
        ":database",
        ":private_postgres",
    ],
)

cc_test(
    name = "store_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":builds",
        ":evidence",
        ":fold",
        ":projects",
        ":test_database",
        ":tokens",
        "//proto:synthetic",
        "@env//:gtest",
    ],
)

cc_library(
    name = "backup",
    srcs = ["backup.cc"],
    hdrs = ["backup.h"],
    deps = [
        "//base:descriptor",
        "//base:status_macros",
        "//base:subprocess",
        "@env//:pqxx",
    ],
)
