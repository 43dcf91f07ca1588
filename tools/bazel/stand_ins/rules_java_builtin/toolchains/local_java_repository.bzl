"""An empty version of what Bazel's WORKSPACE suffix calls."""

def local_java_repository(**_kwargs):
    pass
