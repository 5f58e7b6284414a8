"""Runs the tests of config_from_onnx.py, each in an empty folder. Prints TAP."""

import os
import sys
import tempfile
import traceback
from unittest import SkipTest

import test_family
import test_models


def main() -> int:
    names = vars(test_models) | vars(test_family)
    tests = [test for name, test in names.items() if name.startswith("test_")]
    failures = 0
    for number, test in enumerate(tests, 1):
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                test()
                print(f"ok {number} - {test.__name__}")
            except SkipTest as reason:
                print(f"ok {number} # SKIP {reason}")
            except AssertionError:
                print(f"not ok {number} - {test.__name__}\n{traceback.format_exc()}")
                failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
