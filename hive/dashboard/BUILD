load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools/bazel:embed.bzl", "cc_embed")

package(default_visibility = ["//visibility:private"])

cc_embed(
    name = "queries",
    files = {
        "kPagesSql": "sql/pages.sql",
        "kRacesSql": "sql/races.sql",
        "kSessionsSql": "sql/sessions.sql",
    },
    namespace = "racehive::dashboard",
)

# templates/race_row.html becomes kRaceRowHtml. A new one is also listed in render.cc.
cc_embed(
    name = "templates",
    files = {
        "k%sHtml" % file[len("templates/"):-len(".html")].title().replace("_", ""): file
        for file in glob(["templates/*.html"])
    },
    namespace = "racehive::dashboard",
)

cc_embed(
    name = "assets",
    files = {
        "kLogo": "assets/logo.svg",
        "kScript": "assets/dashboard.js",
        "kStyleSheet": "assets/dashboard.css",
    },
    namespace = "racehive::dashboard",
)

cc_library(
    name = "http",
    srcs = ["http.cc"],
    hdrs = ["http.h"],
    visibility = ["//hive/server:__pkg__"],
    deps = [
        "//base:percent_encoding",
        "@env//:absl",
    ],
)

cc_library(
    name = "dashboard",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "dashboard.h",
            "http.*",
            "test_*",
        ],
    ),
    hdrs = ["dashboard.h"],
    local_defines = ["CPPHTTPLIB_OPENSSL_SUPPORT"],
    visibility = ["//hive/server:__pkg__"],
    deps = [
        ":assets",
        ":http",
        ":queries",
        ":templates",
        "//base:byte_order_mark",
        "//base:percent_encoding",
        "//hive/core:annotations",
        "//hive/core:report",
        "//hive/core:roles",
        "//hive/core:tally",
        "//hive/store:builds",
        "//hive/store:candidate_lists",
        "//hive/store:secrets",
        "//hive/store:tokens",
        "@env//:httplib",
        "@env//:inja",
        "@env//:json",
        "@env//:openssl",
    ],
)

cc_library(
    name = "test_site",
    testonly = True,
    srcs = ["test_site.cc"],
    hdrs = ["test_site.h"],
    visibility = ["//tests/crowd:__pkg__"],
    deps = [
        ":dashboard",
        "//hive/core:report_fixture",
        "//hive/store:evidence",
        "//hive/store:fold",
        "//hive/store:projects",
        "//hive/store:test_database",
    ],
)

cc_test(
    name = "dashboard_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":test_site",
        "@env//:gtest",
    ],
)
