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
)

filegroup(
    name = "counter_project",
    srcs = ["counter_project.py"] + glob(["testdata/counter/*"]),
)

python_test(
    name = "wrapper_test",
    size = "medium",
    data = [":counter_project"],
)

python_test(
    name = "build_test",
    size = "large",
    data = [":counter_project"],
    shard_count = 2,
)

python_test(
    name = "package_test",
    size = "large",
    data = [
        ":counter_project",
        "//tools/package",
    ],
)

python_test(
    name = "demo_test",
    size = "large",
    data = ["//examples"],
)

python_test(
    name = "dashboard_test",
    size = "large",
    data = ["browser.py"],
)

python_test(
    name = "gate_test",
    size = "large",
    data = [
        "//deploy/ci:github-actions.yml",
        "//deploy/ci:gitlab-ci.yml",
    ],
)

python_test(
    name = "generated_test",
    size = "large",
    data = ["program_generator.py"],
    shard_count = 2,
)

python_test(
    name = "run_test",
    size = "large",
    data = glob(["cases/**"]),
)

python_test(
    name = "runtime_test",
    size = "large",
    data = glob(["testdata/runtime/*"]),
)

python_test(
    name = "manual_test",
    size = "medium",
    data = [
        ":counter_project",
        "//:manual",
        "//examples",
    ],
)

python_test(
    name = "annotations_test",
    size = "medium",
    data = ["//deploy/include:racehive/annotations.h"],
)

python_test(
    name = "confinement_test",
    size = "medium",
    data = glob(["testdata/confinement/*"]) + ["//deploy/include:racehive/annotations.h"],
)

python_test(
    name = "sim_test",
    size = "large",
    data = glob(["testdata/sim/*"]) + ["//examples"],
)

python_test(
    name = "analyze_test",
    size = "medium",
)

python_test(
    name = "by_name_test",
    size = "medium",
    data = glob(["testdata/by_name/*"]),
)
