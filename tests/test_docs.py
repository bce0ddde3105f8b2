"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys

import pytest
from manual import examples, run_command
from reference import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OTHERS = [ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("agents/slide_agents/shipped/*/README.md"))]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run_in_order(page, tmp_path):
    command = [sys.executable, ROOT / "tests" / "manual.py", page]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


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
