"""An empty version of what Bazel's WORKSPACE suffix loads."""

JDK_BUILD_TEMPLATE = ""
