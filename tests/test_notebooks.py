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
from functools import partial
from pathlib import Path

import matplotlib
import nbformat
import pytest
from nbclient import NotebookClient
from reference import ROOT
from stable_baselines3.common.callbacks import BaseCallback
from tiny import ROLLOUT, TINY, At, press_ctrl_c

from slide_agents import load

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
TRAINING = NOTEBOOKS[1:5]
WIDGET = "application/vnd.jupyter.widget-view+json"
MACHINE_PATH = re.compile(
    r"(?<![\w/<])/(?:home|Users|root|tmp|var|usr|opt|work)/|\b[A-Z]:\\\\\w|site-packages|\.venv"
)
# Every cell runs, but each training for a quarter of its steps. `refresh` runs them whole.
SHORTER_RUNS = """
import slide_agents
_train = slide_agents.train
slide_agents.train = lambda steps, **options: _train(steps=steps // 4, **options)
"""

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    return nbformat.read(path, as_version=4)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def folded_answers(notebook):
    """The code in the answers to a notebook's exercises. It asserts what the answers say."""
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    return re.findall(r"<details>.*?```python\n(.*?)```", prose, re.DOTALL)


def execute(path, folder, prelude=None, answers=()):
    notebook = read(path)
    if prelude:
        notebook.cells.insert(0, nbformat.v4.new_code_cell(prelude))
    notebook.cells += map(nbformat.v4.new_code_cell, answers)
    client = NotebookClient(
        notebook,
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
            if WIDGET in output.get("data", {}):  # its still board is the next output
                cell.outputs.remove(output)
            elif output.get("name") == "stderr":
                sys.stderr.write(output.text)
                cell.outputs.remove(output)
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    # Reports name pictures by their full paths. Keep the part below the notebook's own folder.
    text = re.sub(r"(?<=image=)\S+?/(?=runs/)", "", nbformat.writes(notebook))
    path.write_text(text + "\n", "utf-8")


@pytest.mark.slow
@each_notebook
def test_it_runs_in_an_empty_folder_and_leaves_only_its_runs(path, tmp_path):
    trains = path in TRAINING
    notebook = execute(path, tmp_path, SHORTER_RUNS if trains else None, folded_answers(read(path)))
    assert [left.name for left in tmp_path.iterdir()] == ["runs"] * trains
    assert any(tmp_path.glob("runs/*/agent.safetensors")) == trains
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


def test_every_exercise_on_tables_has_an_answer_that_is_checked():
    notebook = read(NOTEBOOKS[5])
    answers = folded_answers(notebook)
    assert len(answers) == len(re.findall(r"^\*\*\d\.", notebook.cells[-1].source, re.M)) == 5
    assert all("assert " in answer for answer in answers)


def test_all_six_begin_with_the_same_install_cell():
    assert len(NOTEBOOKS) == 6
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


def cell_with(path, text):
    [source] = [cell.source for cell in code_cells(read(path)) if text in cell.source]
    return source


def defined_by(path, *texts):
    """The names that a notebook's imports, and its cells with those texts, define."""
    names = {}
    with matplotlib.rc_context():
        for text in ("import cloudpickle", *texts):
            exec(cell_with(path, text).replace("%matplotlib inline", ""), names)
    return names


def test_every_notebook_that_trains_keeps_its_runs_in_the_same_way():
    assert len({cell_with(path, "def resumable(") for path in TRAINING}) == 1


@pytest.mark.usefixtures("in_an_empty_folder")
def test_a_run_is_shared_only_by_the_same_settings():
    resumable = defined_by(TRAINING[0], "def resumable(")["resumable"]

    def folder(**options):
        return resumable("run", **options)["out"]

    assert folder(size=3, steps=100) == folder(steps=100, size=3)
    changes = [{}, {"steps": 10}, {"seed": 1}, {"masks": False}]
    changes += [{"reward": lambda before, after: -1}, {"reward": lambda before, after: -2}]
    folders = [folder(**options) for options in changes]
    Path("photos").mkdir()
    for pixels in (b"one", b"another"):
        Path("photos/cat.png").write_bytes(pixels)
        folders += [folder(observation="pixels", image=at) for at in ("photos", "photos/cat.png")]
    assert len(set(folders)) == len(folders)


@pytest.mark.parametrize("path", TRAINING, ids=lambda path: path.stem)
@pytest.mark.usefixtures("in_an_empty_folder")
def test_the_advice_after_an_interrupt_runs_in_the_notebook(path, capsys):
    names = defined_by(path, "def resumable(")
    options = names["resumable"]("run", **TINY, steps=2 * ROLLOUT)
    with pytest.raises(KeyboardInterrupt):
        names["train"](**options, callback=At(0, press_ctrl_c))
    assert load(options["out"]).steps == ROLLOUT
    exec(capsys.readouterr().err.partition("To go on: ")[2], names)
    assert load(options["out"]).steps == 2 * ROLLOUT


@pytest.fixture
def second(in_an_empty_folder):
    """The names in the second notebook, on a small board. `figures` holds what it has shown."""
    names = defined_by(TRAINING[0], "class LiveCurve", "def resumable(", "def experiment(")
    names |= {"figures": [], "reports": {}, "test_boards": names["standard_boards"]((2, 3))[:50]}
    names["display"] = names["figures"].append
    return names


def curves_in(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_an_experiment_that_fails_leaves_the_others_as_they_were(second):
    experiment = partial(second["experiment"], **TINY, steps=ROLLOUT)
    experiment("a")
    for name in ("a", "mistyped"):
        with pytest.raises((TypeError, ValueError), match="curiculum"):
            experiment(name, curiculum=False)
    experiment("b", curriculum=False)
    assert curves_in(second["figures"][-1]) == list(second["reports"]) == ["a", "b"]


def test_an_experiment_with_another_seed_is_drawn_beside_the_first(second):
    experiment = partial(second["experiment"], "a", **TINY, steps=ROLLOUT)
    for options in ({}, {"seed": 1}, {}, {"seed": 2}, {"seed": 1}):
        experiment(**options)
    assert curves_in(second["figures"][-1]) == list(second["reports"]) == ["a", "a (2)", "a (3)"]
    assert len(set(second["runs"].values())) == 3


def test_an_interrupted_experiment_goes_on_and_a_finished_one_is_reused(second):
    names, train, starts, figures = second, second["train"], [], second["figures"]

    class Starts(BaseCallback):
        def _on_training_start(self):
            starts.append(self.num_timesteps)

        def _on_step(self):
            return True

    def watched_train(callback, **options):
        ctrl_c = [] if starts else [At(1, press_ctrl_c)]
        return train(callback=[callback, Starts(), *ctrl_c], **options)

    names["train"] = watched_train
    experiment = partial(names["experiment"], "+ a/b", **TINY, steps=4 * ROLLOUT)
    with pytest.raises(KeyboardInterrupt):
        experiment()
    experiment()
    agent = experiment()
    assert starts == [0, 2 * ROLLOUT, 4 * ROLLOUT]
    assert len(list(Path("runs").iterdir())) == 1
    # The curve ends at the agent's true solve rate on the test boards.
    solve_rate = names["evaluate"](agent, names["test_boards"]).summary()["solve_rate"]
    assert figures[-1].axes[0].lines[0].get_xydata()[-1] == pytest.approx([4 * ROLLOUT, solve_rate])


@each_notebook
def test_a_widgets_cell_runs_on_a_fresh_kernel(path):
    for cell in code_cells(read(path)):
        if "PuzzleWidget(" in cell.source:
            exec(cell.source, {})


@each_notebook
def test_it_uses_public_names_and_advises_no_terminal_command(path):
    for cell in read(path).cells:
        assert not re.search(r"\._[a-z]|slide-puzzle train", cell.source)


def test_the_manuals_widget_examples_run_on_a_fresh_kernel():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/play.md").read_text("utf-8"), re.S)
    widgets = [block for block in blocks if "PuzzleWidget(" in block]
    assert any("agent=" in block for block in widgets)
    for block in widgets:
        exec(block, {})


def test_the_point_that_the_node_plot_leaves_out_is_explained():
    notebook = read(NOTEBOOKS[4])
    assert any("Manhattan solves [0, " in output.get("text", "") for output in outputs(notebook))
    assert any("At width 1 the Manhattan distance solves no" in c.source for c in notebook.cells)


if __name__ == "__main__":
    for name in sys.argv[1:] or NOTEBOOKS:
        print(f"Executing {Path(name).name}", file=sys.stderr)
        refresh(Path(name))
