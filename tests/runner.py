#!/usr/bin/env python3
"""Runs one unittest file as a Bazel test: with --test_filter, shards and a JUnit report."""

import importlib
import os
import sys
import unittest
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree


def flatten(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def write_report(tests: list[unittest.TestCase], result: unittest.TestResult, path: str) -> None:
    suite = ElementTree.Element("testsuite", name=sys.argv[1])
    cases = {test.id(): ElementTree.SubElement(suite, "testcase", name=test.id()) for test in tests}
    outcomes = {"failure": result.failures + result.errors, "skipped": result.skipped}
    for tag, entries in outcomes.items():
        for test, _ in entries:
            # A subtest counts against its test, and a failed set-up as a case of its own.
            name = getattr(test, "test_case", test).id()
            if name not in cases:
                cases[name] = ElementTree.SubElement(suite, "testcase", name=name)
            ElementTree.SubElement(cases[name], tag)
    ElementTree.ElementTree(suite).write(path)


def main() -> int:
    sys.dont_write_bytecode = True
    sys.path[0] = str(Path.cwd())
    module = importlib.import_module(sys.argv[1].removesuffix(".py").replace("/", "."))
    tests = list(flatten(unittest.defaultTestLoader.loadTestsFromModule(module)))
    tests = [test for test in tests if os.getenv("TESTBRIDGE_TEST_ONLY", "") in test.id()]
    if not tests:
        sys.exit("no test matches")
    if shards := int(os.getenv("TEST_TOTAL_SHARDS", "0")):
        Path(os.environ["TEST_SHARD_STATUS_FILE"]).touch()
        tests = tests[int(os.environ["TEST_SHARD_INDEX"]) :: shards]
    result = unittest.TextTestRunner(verbosity=2).run(unittest.TestSuite(tests))
    write_report(tests, result, os.environ["XML_OUTPUT_FILE"])
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main())
