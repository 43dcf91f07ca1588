"""Prints "N passed, N failed" for the test cases of one Bazel run, given its build events file."""

import json
import sys
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def main() -> None:
    passed = failed = 0
    for line in Path(sys.argv[1]).read_text().splitlines():
        event = json.loads(line)
        failed += "completed" in event and not event["completed"].get("success")
        result = event.get("testResult")
        if not result:
            continue
        cases: list[ElementTree.Element] = []
        for output in result.get("testActionOutput", []):
            if output["name"] == "test.xml":
                cases += ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testcase")
        outcomes = [{child.tag for child in case} for case in cases]
        failures = sum(bool(tags & {"failure", "error"}) for tags in outcomes)
        passed += sum(not tags & {"failure", "error", "skipped"} for tags in outcomes)
        # A test that crashed or timed out may have recorded no failure.
        failed += failures or result["status"] != "PASSED"
    print(f"{passed} passed, {failed} failed")


if __name__ == "__main__":
    main()
