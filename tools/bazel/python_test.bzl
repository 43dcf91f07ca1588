"""Runs a Python unittest file against the staged tree."""

def python_test(name, data = [], **kwargs):
    """Declares the test NAME.py. It can import tests.harness, and any Python file in `data`.

    Args:
      name: The file's name without its extension.
      data: Further files, which it finds under harness.ROOT.
      **kwargs: As for any test, such as size and shard_count.
    """

    # buildifier: disable=native-sh-test
    native.sh_test(
        name = name,
        srcs = ["//tests:runner.py"],
        args = ["$(rootpath :%s.py)" % name],
        data = data + [name + ".py", "//tests:harness.py", "//tools/stage"],
        **kwargs
    )
