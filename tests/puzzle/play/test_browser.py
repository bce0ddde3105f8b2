"""Real clicks and keys in headless Chromium, against a JupyterLab of its own on loopback.

Starting the two is most of the cost, so there is one test, in steps.
"""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from reference import ROOT

from .doubles import until

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH"),
]

LABEL = "<img src=x onerror=alert(1)> & co"
CELLS = [
    f"""import numpy as np
from doubles import TWO_AWAY, LastMoveAgent
from slide_env import solve
from slide_env.play import PuzzleWidget
agent = LastMoveAgent()
widget = PuzzleWidget(board=TWO_AWAY, agent=agent, seed=0, label={LABEL!r})
widget""",
    "PuzzleWidget(goal='5 0 3/1 2 4', scramble_depth=8, seed=1, image=np.linspace([0] * 9, 1, 60))",
    "solve(TWO_AWAY)",
]
NOTEBOOK = "notebooks/play.ipynb"
LINK = "[the manual](../docs/play.md)"


@pytest.fixture
def lab_url(tmp_path):
    """JupyterLab as `make notebooks` starts it, in a small copy of the project."""
    import nbformat

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.cells.append(nbformat.v4.new_markdown_cell(LINK))
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    for folder in ("notebooks", "docs"):
        (tmp_path / folder).mkdir()
    nbformat.write(notebook, tmp_path / NOTEBOOK)
    shutil.copy(ROOT / "docs/play.md", tmp_path / "docs")
    [from_make] = re.findall(r"/jupyter lab (.*)\$\(ARGS\)", (ROOT / "Makefile").read_text())
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(tmp_path / name) for name in folders}
    paths = filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH")))
    env |= {"JUPYTER_TOKEN": token, "PYTHONPATH": os.pathsep.join(paths)}
    options = [
        *shlex.split(from_make),
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        # These three would reach for the internet.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",  # its search for servers is slow
    ]
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=env)

    def details():
        assert server.poll() is None, "JupyterLab did not start"
        files = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        return "".join(file.read_text() for file in files)

    try:
        port = json.loads(until(details, lambda text: text.endswith("}")))["port"]
        yield f"http://127.0.0.1:{port}/?token={token}"
    finally:
        server.terminate()
        server.wait(60)


@pytest.fixture
def page(lab_url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1200, "height": 1800})
        page.set_default_timeout(120_000)
        page.goto(lab_url)
        page.locator(".jp-DirListing-item", has_text="play.ipynb").dblclick()
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        yield page
        browser.close()


class Lab:
    """The open notebook, and its first widget."""

    def __init__(self, page, folder):
        self.page, self.folder = page, folder
        self.puzzle, self.picture = (page.locator(".slide-puzzle").nth(at) for at in (0, 1))

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await jupyterapp.commands.execute(name, args) }"
        self.page.evaluate(script, [name, arguments])

    def kernel(self, call):
        kernel = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
        return self.page.evaluate(f"async () => await {kernel}.{call}")

    def python(self, code):
        reply = self.kernel(f"requestExecute({json.dumps({'code': code})}).done")
        assert reply["content"]["status"] == "ok", reply["content"]

    def tile(self, number):
        return self.puzzle.locator(f"[data-tile='{number}']")

    def button(self, name):
        return self.puzzle.get_by_role("button", name=name)

    def shows(self, **figures):
        for name, text in figures.items():
            expect(self.puzzle.locator(f".sp-{name}")).to_have_text(text)

    def screenshot(self, name):
        self.page.screenshot(path=self.folder / f"{name}.png")


def test_playing_in_jupyterlab(page, tmp_path):
    expect.set_options(timeout=60_000)
    lab = Lab(page, tmp_path)
    lab.command("notebook:run-all-cells")
    the_outputs_show(lab)
    the_tiles_picture_loads_and_the_board_shrinks(lab)
    clicks_reach_python(lab)
    plain_keys_stay_and_ctrl_s_saves(lab)
    the_bars_are_never_an_earlier_boards(lab)
    a_double_click_solves(lab)
    a_picture_is_played_to_its_goal(lab)
    no_key_leads_to_a_changed_notebook(lab)
    any_click_keeps_the_keys_and_escape_gives_them_back(lab)
    a_busy_kernel_is_shown(lab)
    a_restart_is_shown(lab)
    a_reopened_notebook_has_still_boards(lab)
    shift_enter_runs_the_cell(lab)
    page.get_by_role("link", name="the manual").click()
    expect(page.get_by_role("heading", name="Seeing and playing")).to_be_visible()


def the_outputs_show(lab):
    lab.shows(label=LABEL, moves="0", best="2", distance="2", value="2.5")
    lab.shows(percent=["10%", "10%", "10%", "70%"])
    expect(lab.puzzle.locator("img")).to_have_count(0)
    expect(lab.page.locator(".jp-RenderedHTML").get_by_text("2 moves")).to_be_visible()
    expect(lab.page.locator(".sp-still")).to_have_count(2)
    expect(lab.page.locator(".sp-still:visible, .sp-warning:visible")).to_have_count(0)


def the_tiles_picture_loads_and_the_board_shrinks(lab):
    sheet_shape = """async (tile) => {
        const picture = new Image();
        picture.src = getComputedStyle(tile).backgroundImage.slice(5, -2);
        await picture.decode();
        return picture.width / picture.height;
    }"""
    assert lab.tile(1).evaluate(sheet_shape) == 9 / 2
    lab.puzzle.evaluate("(puzzle) => { puzzle.style.width = '200px' }")
    box = lab.puzzle.locator(".sp-board").bounding_box()
    assert 150 < box["width"] == box["height"] <= 200
    lab.puzzle.evaluate("(puzzle) => { puzzle.style.width = '' }")


def clicks_reach_python(lab):
    lab.tile(1).click()  # not beside the blank
    lab.tile(6).click()
    lab.shows(moves="1", best="2", distance="3", value="3.5", percent=["15%", "15%", "0%", "70%"])
    expect(lab.tile(6)).to_have_attribute("data-cell", "4")
    lab.button("Hint").click()
    lab.shows(hint="6")
    lab.screenshot("hint")
    lab.python("assert widget.board.tiles == (1, 2, 3, 4, 6, 0, 7, 5, 8)")
    lab.button("Undo").click()
    lab.shows(moves="0")


def plain_keys_stay_and_ctrl_s_saves(lab):
    file = lab.folder / NOTEBOOK
    lab.page.locator(".jp-CodeCell .cm-content").last.click()  # from editing another cell
    lab.tile(1).click()
    # JupyterLab's keys to cut, convert, add, merge and delete cells. A and D also slide a tile.
    keys = ("x", "m", "b", "Shift+M", "Enter", "a", "d", "d")
    for key in (*keys, "ControlOrMeta+s", "x", "ArrowDown"):
        lab.page.keyboard.press(key)
    lab.shows(moves="4")
    expect(lab.tile(1)).to_have_attribute("data-cell", "3")
    saved = json.loads(until(file.read_text, lambda text: "sp-still" in text))
    assert ["".join(cell["source"]) for cell in saved["cells"]] == [*CELLS, LINK]
    expect(lab.page.locator(".jp-CodeCell")).to_have_count(len(CELLS))


def the_bars_are_never_an_earlier_boards(lab):
    lab.python("agent.may_judge.clear()")
    lab.page.keyboard.press("ArrowLeft")
    lab.shows(moves="5", percent=["\N{EN DASH}"] * 4)
    assert lab.puzzle.locator(".sp-bar:visible").count() == 0
    lab.python("agent.may_judge.set()")
    expect(lab.puzzle.get_by_text("70%")).to_be_visible()


def a_double_click_solves(lab):
    lab.button("Reset").click()
    lab.shows(moves="0")
    lab.button("Solve").dblclick()
    lab.shows(message="Solved in 4 moves, 2 more than optimal.", distance="0")
    expect(lab.puzzle.locator(".sp-home")).to_have_count(8)
    lab.button("New game").click()
    lab.shows(moves="0")
    expect(lab.puzzle.locator(".sp-home")).not_to_have_count(8)


def a_picture_is_played_to_its_goal(lab):
    picture = lab.picture
    expect(lab.puzzle.locator(".sp-goal")).to_be_hidden()
    expect(picture.locator(".sp-goal .sp-home")).to_have_text(["5", "3", "1", "2", "4"])
    picture.get_by_role("button", name="Solve").click()
    expect(picture.locator(".sp-message")).to_contain_text("optimal!")
    expect(picture.locator(".sp-body > .sp-board .sp-home")).to_have_count(5)
    background = picture.locator(".sp-tile").first.evaluate("e => getComputedStyle(e).background")
    assert "blob:" in background
    lab.screenshot("solved")


def no_key_leads_to_a_changed_notebook(lab):
    notebook = "jupyterapp.shell.currentWidget.content"
    state = f"""() => {notebook}.widgets.map((cell) => [
        cell.model.id, cell.model.type, cell.model.executionCount,
        {notebook}.isSelectedOrActive(cell)
    ])"""
    lab.puzzle.locator(".sp-label").click()
    before = lab.page.evaluate(state)
    keys = ("ArrowDown", "ArrowUp", "Home", "End", "Backspace", "Delete", "a", "z", "[", "-")
    held = ("Shift", "Control", "Meta", "Alt", "Control+Shift")
    presses = [f"{modifier}+{key}" for modifier in held for key in keys]
    presses += ["Control+Enter", "Alt+Enter", *["Tab"] * 6, *["Shift+Tab"] * 6]
    for press in presses:
        for key in (press, "d", "d"):  # JupyterLab's keys to delete the selected cells
            lab.page.keyboard.press(key)
        assert lab.puzzle.evaluate("root => root.contains(document.activeElement)"), press
    assert lab.page.evaluate(state) == before


def any_click_keeps_the_keys_and_escape_gives_them_back(lab):
    cells, keyboard = lab.page.locator(".jp-CodeCell"), lab.page.keyboard
    lab.python("widget.game = PuzzleWidget(board=TWO_AWAY, agent=agent).game; widget.refresh()")
    parts = (".sp-label", ".sp-message", ".sp-moves", ".sp-controls", ".sp-percent >> nth=0")
    for part in (lab.button("Undo"), lab.button("Reset"), *map(lab.puzzle.locator, parts)):
        lab.shows(moves="0")
        expect(lab.button("Undo")).to_be_disabled()
        lab.page.locator(".jp-CodeCell .cm-content").last.click()  # from editing another cell
        part.click(force=True)
        for key in "dd":  # JupyterLab's keys to delete a cell
            keyboard.press(key)
        expect(cells).to_have_count(len(CELLS))
        lab.shows(moves="1")
        keyboard.press("u")
    keyboard.press("Escape")
    keyboard.press("b")  # JupyterLab's key to add a cell
    expect(cells).to_have_count(len(CELLS) + 1)


def a_busy_kernel_is_shown(lab):
    lab.kernel(f"requestExecute({json.dumps({'code': 'import time; time.sleep(120)'})}) && 0")
    lab.button("Hint").click()
    expect(lab.puzzle.get_by_text("No answer from the kernel")).to_be_visible()
    lab.kernel("interrupt()")
    expect(lab.page.locator(".sp-warning:visible")).to_have_count(0)


def a_restart_is_shown(lab):
    lab.kernel("restart()")
    warnings = lab.page.locator(".sp-warning:visible")
    expect(warnings).to_contain_text(["The kernel has restarted."] * 2)
    lab.screenshot("restarted")


def a_reopened_notebook_has_still_boards(lab):
    lab.command("docmanager:save")
    lab.page.reload()
    errors = lab.page.get_by_text("Error displaying widget: model not found")
    expect(errors).to_have_count(2)
    expect(errors.locator("visible=true")).to_have_count(0)
    stills = lab.page.locator(".sp-still:visible")
    expect(stills).to_contain_text(["To play, run the cells above and then this one."] * 2)
    expect(stills.first.locator("td")).to_have_text(["1", "2", "3", "4", "", "6", "7", "5", "8"])
    lab.screenshot("reopened")
    lab.command("notebook:run-all-cells")
    lab.shows(moves="0", best="2")


def shift_enter_runs_the_cell(lab):
    lab.tile(6).click()
    lab.shows(moves="1")
    lab.page.keyboard.press("Shift+Enter")
    lab.shows(moves="0")
