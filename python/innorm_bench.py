"""What innorm-bench starts, for Python providers: innorm_bench.py CORE HOME PROGRAM ARGUMENT..."""

import sys

if __name__ == "__main__":
    if sys.version_info < (3, 10):  # noqa: UP036 - it may be any interpreter
        sys.stderr.write("innorm-bench: " + sys.executable + " is older than Python 3.10\n")
        sys.exit(3)
    sys.path.insert(0, __file__.rpartition("/")[0])
    from innorm._host import run_tool

    sys.exit(run_tool(sys.argv[1], sys.argv[2], sys.argv[3:]))
