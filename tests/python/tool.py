"""Running innorm-bench from a test, with this interpreter as its Python."""

import json
import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BENCH = Path(os.environ.get("INNORM_BENCH", TOP / "innorm-bench")).resolve()
sys.path.insert(0, str(TOP / "python"))

from innorm import _library

_library.chosen = str(
    next(path for lib in ("lib", "build/lib") for path in (BENCH.parent / lib).glob("*-bench.so"))
)


def run(code, words, program=(BENCH,), **variables):
    environment = os.environ | {"INNORM_PYTHON": sys.executable} | variables
    done = subprocess.run(
        [*program, *shlex.split(words)],
        capture_output=True,
        text=True,
        env=environment,
        check=False,
    )
    assert done.returncode == code, f"{words}: {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def rows(code, words, **variables):
    """Each provider's rows, and what was said on standard error."""
    done = run(code, f"{words} --output result.json", **variables)
    found = {}
    for case in json.loads(Path("result.json").read_text())["cases"]:
        for row in case["results"]:
            found.setdefault(row["provider"], []).append(row)
    return found, done.stderr


def write(path, *parts):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text("\n".join(map(textwrap.dedent, parts)), encoding="utf-8")
