"""Runs the tests of the given Python files, each in an empty folder. Prints TAP."""

import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path
from unittest import SkipTest


def main() -> int:
    names = {}
    for path in map(Path, sys.argv[1:]):
        sys.path.insert(0, str(path.resolve().parent))
        names |= vars(importlib.import_module(path.stem))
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
            except Exception:  # noqa: BLE001
                print(f"not ok {number} - {test.__name__}\n{traceback.format_exc()}")
                failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
