load("//tools/bazel:python_test.bzl", "python_test")

exports_files([
    "harness.py",
    "runner.py",
])

python_test(
    name = "front_test",
    size = "small",
)

python_test(
    name = "cases_test",
    size = "large",
    data = glob(["cases/**"]),
    shard_count = 4,
    tags = ["manual"],
)
