workspace(name = "racehive")

local_repository(
    name = "rules_cc",
    path = "tools/bazel/stand_ins/rules_cc",
)

load("//tools/bazel:environment.bzl", "environment")

environment(name = "env")
