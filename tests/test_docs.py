"""The manual's examples run, and its links lead somewhere."""

import re
import runpy
import subprocess
import sys

import pytest
from manual import examples, run_command
from reference import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CARDS = sorted(ROOT.glob("agents/slide_agents/shipped/*/README.md"))
OTHERS = [ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *CARDS]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path):
    command = [sys.executable, ROOT / "tests" / "manual.py", page]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    if page.name == "index.md":  # the lesson shows what each Python example prints
        shown = re.findall(r"```python\n[^`]*```\n\n```text\n([^`]*)```", page.read_text("utf-8"))
        assert shown
        assert [output for output in shown if output not in done.stdout] == []


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_the_readmes_first_lines_solve_99_percent_of_uniform_boards(seed):
    code = next(code for language, code in examples(PAGES[0]) if language == "python")
    assert code.count("seed=0") == 1
    reports = []
    exec(code.replace("seed=0", f"seed={seed}"), {"print": reports.append})
    assert reports[0].summary()["boards"] == 1000
    assert reports[0].summary()["solve_rate"] >= 0.99


@pytest.mark.parametrize(
    "line", ["slide-puzzle evaluate runs/1", "slide-puzzle solve korf100.txt", "make all", "ls"]
)
@pytest.mark.usefixtures("in_an_empty_folder")
def test_a_wrong_shell_example_would_be_seen(line):
    with pytest.raises(AssertionError, match=line):
        run_command(line)


@pytest.mark.parametrize("page", OTHERS + PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_a_measured_table_replaces_the_one_with_its_headings():
    with_tables = runpy.run_path(str(ROOT / "tests" / "benchmarks" / "run.py"))["with_tables"]
    page = "Text.\n\n| A | B |\n|---|---|\n| x | 1 |\n| y | 2 |\n\n| C |\n|---|\n| 3 |\n"
    output = "A title\n| A | B |\n|---|---|\n| x | 9 |\n\nmet: a target\n"
    expected = "Text.\n\n| A | B |\n|---|---|\n| x | 9 |\n\n| C |\n|---|\n| 3 |\n"
    assert with_tables(page, output) == expected


def test_the_architecture_page_counts_the_lines_of_the_core():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = re.findall(r"^From .*, in `(.*)`:\n\n((?:.+\n)+)", page, re.MULTILINE)
    files = [
        ROOT / top / name for top, steps in paths for name in re.findall(r"`(\S+\.py)`", steps)
    ]
    lines = sum(file.read_text("utf-8").count("\n") for file in files)
    assert int(re.search(r"about ([\d,]+) lines", page)[1].replace(",", "")) == pytest.approx(
        lines, rel=0.05
    )
