load("//tools/bazel:python_test.bzl", "python_test")

python_test(
    name = "overhead_test",
    size = "medium",
    data = ["programs.py"] + glob(["workloads/*"]),
)
