load("//tools/bazel:python_test.bzl", "python_test")

python_test(
    name = "deploy_test",
    size = "medium",
    data = glob([
        "kubernetes/*",
        "systemd/*",
    ]) + [
        "Dockerfile",
        "compose.yaml",
    ],
)
