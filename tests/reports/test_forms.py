"""Reads each form back with a parser that is not ours. Prints TAP, as the cmocka programs do."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import traceback
import xml.etree.ElementTree as ET
from html.parser import HTMLParser
from pathlib import Path
from unittest import SkipTest

import samples
from samples import AWKWARD, save, shown

BENCH = str(Path(os.environ.get("INNORM_BENCH", "innorm-bench")).resolve())
SVG = "{http://www.w3.org/2000/svg}"


def run(*command: str, status: int = 0, given: str = "") -> str:
    """Standard output, which must be UTF-8."""
    if not shutil.which(command[0]):
        raise SkipTest(f"no {command[0]}")
    done = subprocess.run(command, input=given.encode(), capture_output=True, check=False)
    assert done.returncode == status, (command, done.returncode, done.stderr)
    return done.stdout.decode()


def report(form: str, *files: str) -> str:
    return run(BENCH, "report", *files, "--as", form)


def compare(form: str, base: str = "plain", new: str = "slower", status: int = 1) -> str:
    return run(BENCH, "compare", base, new, "--as", form, status=status)


class Page(HTMLParser):
    """The tags and attributes of a page, its pieces of text, and its tables' rows."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.attributes: set[str] = set()
        self.texts: list[str] = []
        self.rows: list[list[str]] = []
        self.in_cell = False
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attrs)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag: str) -> None:
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data: str) -> None:
        self.texts.append(data)
        if self.in_cell:
            self.rows[-1][-1] += data


def rendered(markdown: str) -> Page:
    extensions = ("-e", "table", "-e", "autolink", "-e", "strikethrough")
    return Page(run("cmark-gfm", "--unsafe", *extensions, given=markdown))


def records(text: str) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(text), strict=True))


def test_csv_has_a_record_to_each_row() -> None:
    rows = records(report("csv", "plain", "slower"))
    assert len(rows) == 26 and rows[13]["file"] == "slower"
    wanted = {"provider": "tuned", "median_us": "12.5", "vs_copy": "1.25", "speedup": "4"}
    assert wanted.items() <= rows[2].items()
    assert (rows[9]["status"], rows[9]["median_us"]) == ("crashed", "")


def test_csv_keeps_text_and_disarms_formulas() -> None:
    wanted = [("'" if text.lstrip()[0] in "=@" else "") + shown(text) for text in AWKWARD]
    for text in report("csv", "awkward"), compare("csv", "awkward", "awkward"):
        assert [row["name"] for row in records(text) if row["provider"] == "tuned"] == wanted


def test_junit_fails_for_our_faults_alone() -> None:
    suite = ET.fromstring(report("junit", "plain"))[0]
    counts = [suite.get(key) for key in ("tests", "failures", "errors", "skipped")]
    assert counts == ["13", "1", "1", "2"]
    assert [test.get("name") for test in suite.findall("testcase[failure]")] == ["8x4"]
    assert ET.fromstring(report("junit", "stopped"))[0].get("errors") == "1"


def test_junit_keeps_text() -> None:
    root = ET.fromstring(report("junit", "awkward"))
    bodies = [f"wrong: {shown(text)}\n{shown(text)}" for text in AWKWARD]
    assert [each.text for each in root.iter("failure")] == bodies
    for tree in root, ET.fromstring(compare("junit", "awkward", "awkward")):
        ids = [test.get("classname") for test in tree.findall(".//testcase[@name='tuned']")]
        assert ids == [shown(text) for text in AWKWARD]


def test_github_lists_correct_rows_under_unique_names() -> None:
    entries = json.loads(report("github", "plain", "plain"))
    assert len({entry["name"] for entry in entries}) == len(entries) == 18
    wanted = {"name": "8x8x49-fp16-nhwc tuned", "unit": "us", "value": 12.5, "extra": "stem"}
    assert entries[2] == wanted
    assert json.loads(report("github", "stopped")) == []
    names = [entry["name"] for entry in json.loads(report("github", "awkward"))][1::2]
    assert names == [text.encode(errors="replace").decode() + " tuned" for text in AWKWARD]


def test_markdown_renders_as_tables() -> None:
    rows = rendered(report("markdown", "plain")).rows
    assert ["", "tuned", "2/2", "2", "1.25×", "4.00×", "137.5"] in rows
    assert ["8x8x49-fp16-nchw", "8x4", "wrong", "why 8x4 is wrong"] in rows


def test_markdown_and_html_keep_text() -> None:
    markdown, html = rendered(report("markdown", "awkward")), Page(report("html", "awkward"))
    assert not {"a", "script", "em", "code", "del"} & set(markdown.tags)
    assert html.tags.count("script") == 1 and not {"src", "href"} & html.attributes
    changes = rendered(compare("markdown", "awkward", "awkward"))
    for text in map(shown, AWKWARD):
        for page in markdown, html, changes:
            assert any(
                text.strip() == row[1 if page is changes else 0].strip() for row in page.rows
            )
        assert text in html.texts


def test_html_draws_the_figures() -> None:
    texts = Page(report("html", "plain")).texts
    assert {"80% tuned", "20% best peer", "Bandwidth against tensor size"} <= set(texts)
    cells = [text for text in texts[texts.index("Which reduction variant wins") :] if text.strip()]
    assert cells[cells.index("2.00×") - 1] == "8x4" and cells[cells.index("1.50×") - 1] == "16x2"
    assert "What changed" not in texts and "Accuracy" not in texts


def test_html_draws_the_accuracy_sweeps() -> None:
    run(BENCH, "accuracy", "--device=cpu", "--providers=cpu", "--set=C=1", "--output=accuracy")
    texts = Page(report("html", "accuracy")).texts
    assert texts.count("Error units") == texts.count("Largest absolute error") == 2
    assert sum(text.startswith("cpu at ") for text in texts) == 24


def test_svg_is_the_headline_alone() -> None:
    texts = [each.text for each in ET.fromstring(report("svg", "plain")).iter(SVG + "text")]
    assert {"80% tuned", "20% best peer", "4.00×", "50% tuned"} <= set(texts)
    texts = [each.text for each in ET.fromstring(report("svg", "awkward")).iter(SVG + "text")]
    assert {f"{shown(text)} nhwc" for text in AWKWARD} <= set(texts)
    assert "fragile on 1" in report("svg", "marked")
    assert "fragile" not in report("svg", "plain")
    assert not run(BENCH, "report", "stopped", "--as", "svg", status=2)
    assert not run(BENCH, "report", "plain", "elsewhere", "--as", "svg", status=2)
    assert not compare("svg", status=2)


def test_every_form_shows_a_regression() -> None:
    wanted = ["▲ slower", "8x8x49-fp16-nhwc", "stem", "tuned", "12.50", "25.00", "2.000×"]
    for html in report("html", "plain", "slower"), compare("html"):
        assert wanted in [row[:7] for row in Page(html).rows]
        assert "+100.0%" in Page(html).texts
    assert " | ".join(wanted[1:6]) in compare("markdown")
    slower = [row for row in records(compare("csv")) if row["verdict"] == "slower"]
    assert [(row["ratio"], row["fails"]) for row in slower] == [("2", "true")]
    assert ET.fromstring(compare("junit")).findall(".//testcase[@name='tuned']/failure")
    assert json.loads(compare("github"))[2]["extra"] == "stem\nslower"


def test_every_form_shows_the_marks() -> None:
    for form in "table", "html", "markdown", "csv", "junit", "github":
        assert re.search("expected.*matches|name=.expected", report(form, "marked")), form
        for text in report(form, "marked"), compare(form, "marked", "marked", 6):
            assert "large-mean, outlier" in text.replace("\\", "") and "implausible" in text, form
    rows = records(report("csv", "marked"))
    assert list(rows[0])[31:33] == ["file", "probes"]  # new columns follow the released ones
    assert [row["implausible"] for row in rows] == ["false", "false", "false", "true"]
    assert ET.fromstring(report("junit", "marked"))[0].get("failures") == "0"


def test_html_leads_with_a_plugin_and_leaves_out_its_implausible_row() -> None:
    page = Page(report("html", "marked"))
    assert {"50% mine", "1 case", "no peer to compare with"} <= set(page.texts)
    assert ["", "mine", "1/2", "1", "2.00×", "-"] in page.rows
    assert ["8x8x50-fp16-nhwc", "mine", "1.00"] in [row[:3] for row in page.rows]


def test_html_tells_its_speed_ups_apart() -> None:
    texts = set(Page(report("html", "plain")).texts)
    assert {"over best peer", "speed-up over cuDNN"} <= texts and "speed-up" not in texts


def test_a_merge_has_a_model_total_only_for_one_config() -> None:
    for config, title in ("other", "sample + other"), ("configs/sample.json", "sample"):
        save(Path("part"), samples.many(3)[1:], config=config)
        run(BENCH, "merge", "plain", "part", "--output", "merged")
        texts = Page(report("html", "merged")).texts
        assert f"{title} on Some GPU" in texts and f"{title}: innorm-bench" in texts
        assert ("model total (µs)" in texts) == (title == "sample")


def test_junit_fails_runs_that_cannot_be_compared() -> None:
    assert ET.fromstring(compare("junit", "many", "elsewhere", 5))[0].get("failures") == "1"


def test_long_runs_keep_every_case_but_bound_the_rest() -> None:
    assert Page(report("html", "many")).tags.count("pre") == 400
    assert "the first 150 of 400 rows" in report("markdown", "many")


# Runs in the loaded page, and leaves what it saw in the title.
PROBE = """<script>
const input = document.querySelector('input'), seen = [document.title];
seen.push([...document.querySelectorAll('.panels svg')].every(svg => svg.getBBox().width > 100));
seen.push(performance.getEntriesByType('resource').length);
input.value = 'STRAY bytes';
input.dispatchEvent(new Event('input'));
seen.push([...document.querySelectorAll('.case')].filter(item => item.offsetHeight).length);
seen.push(getComputedStyle(document.body).backgroundColor);
document.title = seen.join(';');
</script>"""


def test_chromium_shows_the_page_in_light_and_dark() -> None:
    page = Path("page.html").resolve()
    page.write_text(report("html", "awkward") + PROBE, encoding="utf-8")
    # Its sandbox cannot start as root, which CI is.
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={page.parent}/profile"]
    for scheme, paper in (1, "rgb(255, 255, 255)"), (0, "rgb(13, 17, 23)"):
        theme = f"--blink-settings=preferredColorScheme={scheme}"
        texts = Page(run("chromium", *flags, theme, "--dump-dom", page.as_uri())).texts
        assert f"{shown(AWKWARD[0])}: innorm-bench;true;0;1;{paper}" in texts, texts[:9]


def main() -> int:
    save(Path("plain"), samples.plain())
    save(Path("slower"), samples.plain(tuned_us=25))
    save(Path("awkward"), samples.awkward(), config=AWKWARD[0], device=AWKWARD[1])
    save(Path("marked"), samples.marked())
    save(Path("many"), samples.many(400))
    save(Path("elsewhere"), samples.many(2), device="Another GPU")
    save(Path("stopped"), [], complete=False)
    tests = [test for name, test in globals().items() if name.startswith("test_")]
    failures = 0
    for number, test in enumerate(tests, 1):
        try:
            test()
            print(f"ok {number} - {test.__name__}")
        except SkipTest as reason:
            print(f"ok {number} - {test.__name__} # SKIP {reason}")
        except (AssertionError, ET.ParseError, LookupError, ValueError):
            print(f"not ok {number} - {test.__name__}\n{traceback.format_exc()}")
            failures += 1
    return min(failures, 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        sys.exit(main())
