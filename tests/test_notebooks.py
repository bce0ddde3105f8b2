"""The notebooks run from top to bottom, and the committed ones read well on a code host.

To execute them again in place, all of them or those that you name:

    .venv/bin/python tests/test_notebooks.py [NOTEBOOK ...]
"""

import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from reference import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"
MACHINE_PATH = re.compile(
    r"(?<![\w/<])/(?:home|Users|root|tmp|var|usr|opt|work)/|\b[A-Z]:\\\\\w|site-packages|\.venv"
)

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def execute(path, folder):
    client = NotebookClient(
        read(path),
        timeout=600,
        store_widget_state=False,
        record_timing=False,
        coalesce_streams=True,
    )
    return client.execute(cwd=folder)


def refresh(path):
    """Execute a notebook in place, and keep what a reader with no kernel can use."""
    with tempfile.TemporaryDirectory() as folder:
        notebook = execute(path, folder)
    for cell in code_cells(notebook):
        for output in cell.outputs[:]:
            # A viewer that sees a widget with no state shows an error, not the still board.
            output.get("data", {}).pop(WIDGET, None)
            if output.get("name") == "stderr":
                sys.stderr.write(output.text)
                cell.outputs.remove(output)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    nbformat.write(notebook, path)


@pytest.mark.slow
@each_notebook
def test_it_runs_in_an_empty_folder_and_leaves_nothing(path, tmp_path):
    notebook = execute(path, tmp_path)
    assert list(tmp_path.iterdir()) == []
    assert [out.text for out in outputs(notebook) if "Warning" in out.get("text", "")] == []


@each_notebook
def test_it_was_run_from_top_to_bottom_with_no_errors(path):
    notebook = read(path)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in code_cells(notebook)]
    assert counts == list(range(1, len(counts) + 1))
    for output in outputs(notebook):
        assert output.output_type != "error"
        assert output.get("name") != "stderr"


@each_notebook
def test_its_outputs_are_small_and_need_no_kernel(path):
    notebook = read(path)
    kinds = {kind for output in outputs(notebook) for kind in output.get("data", {})}
    assert "image/png" in kinds
    assert WIDGET not in kinds
    assert "widgets" not in notebook.metadata
    assert not any("execution" in cell.metadata for cell in notebook.cells)
    assert max(len(json.dumps(output)) for output in outputs(notebook)) < 150_000
    assert path.stat().st_size < 400_000


@each_notebook
def test_it_holds_no_paths_of_the_machine_that_ran_it(path):
    notebook = read(path)
    for output in outputs(notebook):
        output.get("data", {}).pop("image/png", None)  # base64 can spell anything
    assert MACHINE_PATH.findall(json.dumps(notebook)) == []


@each_notebook
def test_its_links_lead_to_files(path):
    prose = "\n".join(cell.source for cell in read(path).cells if cell.cell_type == "markdown")
    for link in re.findall(r"\]\((?!https?:)([^)#\s]+)", prose):
        assert (path.parent / link).exists(), link


def test_all_five_begin_with_the_same_install_cell():
    assert len(NOTEBOOKS) == 5
    assert len({code_cells(read(path))[0].source for path in NOTEBOOKS}) == 1


def run_install_cell(monkeypatch, source, *, installed=False, status=0):
    """What the first cell asks a stand-in for pip to install."""
    asked = []

    def pip(command, **options):
        asked.extend(map(str, command[command.index("--quiet") + 1 :]))
        return subprocess.CompletedProcess(command, status, "", "pip's reason")

    cell = code_cells(read(NOTEBOOKS[0]))[0].source.replace('SOURCE = ""', f"SOURCE = {source!r}")
    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", pip)
        if not installed:
            patch.setattr(importlib.util, "find_spec", lambda name: None)
        exec(cell, {})
    return asked


def test_the_first_cell_installs_only_what_is_missing(monkeypatch):
    url = "git+https://example.org/slide-env"
    assert run_install_cell(monkeypatch, url, installed=True) == []
    assert run_install_cell(monkeypatch, url) == [url, "anywidget"]


def test_the_first_cell_never_takes_a_folder_for_a_package_name(monkeypatch):
    assert run_install_cell(monkeypatch, "slide-env")[0] == str(Path.cwd() / "slide-env")


def test_the_first_cell_says_why_it_cannot_install(monkeypatch):
    with pytest.raises(ImportError, match="set SOURCE to its path or URL"):
        run_install_cell(monkeypatch, "")
    with pytest.raises(ImportError, match="pip's reason"):
        run_install_cell(monkeypatch, "nowhere", status=1)


if __name__ == "__main__":
    for name in sys.argv[1:] or NOTEBOOKS:
        print(f"Executing {Path(name).name}", file=sys.stderr)
        refresh(Path(name))
