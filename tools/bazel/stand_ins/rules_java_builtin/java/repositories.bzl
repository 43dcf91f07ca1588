"""Empty versions of what Bazel's WORKSPACE suffix calls."""

def rules_java_dependencies():
    pass

def rules_java_toolchains():
    pass
