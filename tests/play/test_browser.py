"""Real clicks and keys in headless Chromium, against a JupyterLab of its own on loopback."""

import json
import os
import secrets
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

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
widget = PuzzleWidget(board=TWO_AWAY, agent=LastMoveAgent(), seed=0, label={LABEL!r})
widget""",
    "PuzzleWidget(goal='5 0 3/1 2 4', seed=1, image=np.linspace(0, 1, 60 * 90).reshape(60, 90))",
    "solve(TWO_AWAY)",
    "print('Python has', *widget.board.tiles)",
]


@pytest.fixture
def notebook_url(tmp_path):
    import nbformat

    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in CELLS])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "play.ipynb")
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    env = os.environ | {name: str(tmp_path / name) for name in folders}
    paths = filter(None, (str(Path(__file__).parent), os.environ.get("PYTHONPATH")))
    env |= {"JUPYTER_TOKEN": token, "PYTHONPATH": os.pathsep.join(paths)}
    options = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        # These three would reach for the internet.
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    server = subprocess.Popen([sys.executable, "-m", "jupyterlab", *options], cwd=tmp_path, env=env)

    def details():
        assert server.poll() is None, "JupyterLab did not start"
        files = (tmp_path / "JUPYTER_RUNTIME_DIR").glob("jpserver-*.json")
        return "".join(file.read_text() for file in files)

    try:
        port = json.loads(until(details, lambda text: text.endswith("}")))["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/play.ipynb?token={token}"
    finally:
        server.terminate()
        server.wait(60)


@pytest.fixture
def page(notebook_url):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1200, "height": 1500})
        page.set_default_timeout(120_000)
        page.goto(notebook_url)
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus == 'idle'"
        )
        yield page
        browser.close()


def test_playing_in_jupyterlab(page, tmp_path):
    from playwright.sync_api import expect

    expect.set_options(timeout=60_000)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    puzzle, picture = (page.locator(".slide-puzzle").nth(at) for at in (0, 1))

    def tile(number):
        return puzzle.locator(f"[data-tile='{number}']")

    def press(name, widget=puzzle):
        widget.get_by_role("button", name=name).click()

    def shows(**figures):
        for name, text in figures.items():
            expect(puzzle.locator(f".sp-{name}")).to_have_text(text)

    shows(label=LABEL, moves="0", best="2", distance="2", value="2.5")
    shows(percent=["10%", "10%", "10%", "70%"])
    expect(puzzle.locator("img")).to_have_count(0)
    expect(page.locator(".jp-RenderedHTML").get_by_text("2 moves")).to_be_visible()

    tile(1).click()  # not beside the blank
    tile(6).click()
    shows(moves="1", best="2", distance="3", value="3.5", percent=["15%", "15%", "0%", "70%"])
    expect(tile(6)).to_have_attribute("data-cell", "4")
    press("Hint")
    expect(puzzle.locator(".sp-hint")).to_have_text("6")
    page.screenshot(path=tmp_path / "hint.png")

    page.locator(".jp-CodeCell .jp-InputPrompt").last.click()
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("Python has 1 2 3 4 6 0 7 5 8")).to_be_visible()

    press("Undo")
    shows(moves="0")
    for key in ("a", "d", "d", "ArrowDown"):  # JupyterLab's own keys to add and delete a cell
        page.keyboard.press(key)
    shows(moves="4")
    expect(tile(1)).to_have_attribute("data-cell", "3")
    expect(page.locator(".jp-CodeCell")).to_have_count(len(CELLS))

    press("Reset")
    shows(moves="0")
    press("Solve")
    shows(message="Solved in 4 moves, 2 more than optimal.", distance="0")
    expect(puzzle.locator(".sp-home")).to_have_count(8)
    press("New game")
    shows(moves="0")
    expect(puzzle.locator(".sp-home")).not_to_have_count(8)

    expect(puzzle.locator(".sp-goal")).to_have_count(0)
    expect(picture.locator(".sp-goal .sp-home")).to_have_text(["5", "3", "1", "2", "4"])
    press("Solve", picture)
    expect(picture.locator(".sp-message")).to_contain_text("optimal!")
    expect(picture.locator(".sp-body > .sp-board .sp-home")).to_have_count(5)
    background = picture.locator(".sp-tile").first.evaluate("e => getComputedStyle(e).background")
    assert "data:image/jpeg" in background
    page.screenshot(path=tmp_path / "solved.png")
