# Bazel lives apart: its own dependencies would hold gRPC back.
channels:
  - conda-forge
dependencies:
  - bazel=7.7.1
