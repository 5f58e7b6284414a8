"""Result files with known figures, for the tests of the report forms."""

import json
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# "\udcff" is written as the byte 0xff, which is not UTF-8.
AWKWARD = [
    "<b>bold</b> & </title></svg></pre><script>document.title='ran'</script>",
    "a|b \\| `c` *d* _e_ [f](g) ~~h~~ $i$ &amp; https://example.invalid a@example.invalid",
    "\"double\", 'single' ]]> --> %s%n",
    "two\nlines\r\tand a tab",
    "\x1b[31mred\x07 \x9b \u202e \uffff",
    "stray \udcff\udcc3 bytes",
    "=1+1",
    " @SUM(A1)",
    "µs 日本語",
]


def shown(text: str) -> str:
    """The text as a reader should get it back."""
    return "".join(
        c
        if c.isprintable() or c == "\n"
        else "".join(f"\\x{byte:02x}" for byte in c.encode(errors="surrogateescape"))
        for c in text
    )


def timing(us: float) -> Json:
    return {"median_us": us, "samples_us": [round(us * (1 + i / 2000), 4) for i in range(-7, 8)]}


def row(provider: str, us: float, status: str = "ok") -> Json:
    made = {"provider": provider, "status": status, "peer": provider.startswith("cudnn")}
    reason = {} if status == "ok" else {"reason": f"why {provider} is {status}"}
    return made | reason | (timing(us) | {"error_units": 1.5} if us else {})


def case(channels: int, width: int, copy_us: float, rows: list[Json], **keys: Any) -> Json:
    keys = {"N": 8, "C": channels, "W": width, "dtype": "fp16", "format": "nhwc"} | keys
    for each in rows:
        if "median_us" in each:
            each["vs_copy"] = each["median_us"] / copy_us
    return {
        "id": f"8x{channels}x{width}-{keys['dtype']}-{keys['format']}",
        "bytes": 32 * channels * width,
        "copy": timing(copy_us),
        "results": rows,
    } | keys


def save(path: Path, cases: list[Json], complete: bool = True, **facts: str) -> None:
    environment = {"device": "Some GPU", "method": "m", "config": "sample"} | facts
    run = {"schema": 1, "complete": complete, "environment": environment, "cases": cases}
    path.write_bytes(json.dumps(run, ensure_ascii=False).encode(errors="surrogateescape"))


def plain(tuned_us: float = 12.5) -> list[Json]:
    """In nhwc, tuned has 80% of the copy's speed and the best correct peer 20%."""
    first = [row("16x2", 40), row("8x4", 20), row("tuned", tuned_us), row("cudnn-bn", 50)]
    second = [row("16x2", 200), row("8x4", 300), row("tuned", 125), row("cudnn-bn", 500)]
    third = [row("16x2", 0, "crashed"), row("8x4", 1, "wrong"), row("tuned", 10)]
    return [
        case(8, 49, 10, [*first, row("cudnn-graph", 5, "wrong")], name="stem"),
        case(64, 784, 100, second),
        case(8, 49, 5, [*third, row("cudnn-bn", 0, "unsupported")], format="nchw"),
    ]


def marked() -> list[Json]:
    """A plugin that is fragile in one case and implausible in the other, and no peer."""
    marks: list[Json] = [{"fragile": ["large-mean", "outlier"]}, {"implausible": True}]
    rows = [row("mine", us) | {"plugin": "m.so"} | m for us, m in zip((20, 1), marks, strict=True)]
    return [
        case(8, 49, 10, [row("tuned", 40), rows[0]], expected_matches=True),
        case(8, 50, 10, [row("tuned", 40), rows[1]]),
    ]


def awkward(us: float = 20) -> list[Json]:
    """Each text in every place that a user's text can reach."""
    cases = []
    for text in AWKWARD:
        wrong = row("8x4", 5, "wrong") | {"reason": text, "reproduce": text}
        rows = [row(text, us) | {"detail": text}, row("tuned", 12), wrong]
        cases.append(case(8, 49, 10, rows, id=text, name=text, dtype=text))
    return cases


def many(count: int) -> list[Json]:
    cases = []
    for i in range(count):
        channels, width = 8 * (1 + i % 100), 49 * (1 + i // 100)
        us = 2 + channels * width / 8e4
        rows = [row("tuned", 1.2 * us), row("16x2", 1.5 * us), row("cudnn-bn", (3 + i % 7) * us)]
        cases.append(case(channels, width, us, [*rows, row("8x4", (1.3 + channels / 1e3) * us)]))
    return cases
