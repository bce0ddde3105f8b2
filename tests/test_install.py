"""The product as users get it: from a wheel or a git URL, in a new venv outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from reference import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("one venv")]
BIN = "Scripts" if os.name == "nt" else "bin"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout.decode(errors="replace")


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def distributions_for(requirements):
    """The installed distributions that these requirements bring in, directly or not."""
    found, seen = {}, set()
    waiting = [(Requirement(text), "") for text in requirements]
    while waiting:
        requirement, extra_of_parent = waiting.pop()
        if requirement.marker and not requirement.marker.evaluate({"extra": extra_of_parent}):
            continue
        distribution = metadata.distribution(requirement.name)
        found[distribution.name] = distribution
        for extra in {"", *requirement.extras}:
            if (distribution.name, extra) not in seen:
                seen.add((distribution.name, extra))
                waiting += [(Requirement(text), extra) for text in distribution.requires or []]
    return found.values()


def new_venv(folder, requirements):
    """Make a venv that holds these requirements and nothing else, and return its pip command.

    They are links to the copies that the tests run with, since installing torch takes minutes.
    """
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    [packages] = folder.glob("[Ll]ib/**/site-packages")
    for distribution in distributions_for(requirements):
        for name in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (packages / name).exists():  # several share a namespace package
                (packages / name).symlink_to(distribution.locate_file(name))
    return [sys.executable, "-m", "pip", "--python", folder / BIN / "python"]


@pytest.fixture(scope="module")
def venv(tmp_path_factory, wheel):
    folder = tmp_path_factory.mktemp("venv")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    pip = new_venv(folder, project["dependencies"])
    run(*pip, "install", "--no-deps", wheel)
    run(*pip, "check")
    return folder


def assert_the_commands_work(venv, project, prefix=()):
    """From a project with an `agents/` of its own, on a Windows console's encoding."""
    (project / "agents").mkdir()
    (project / "agents" / "__init__.py").write_text("raise RuntimeError('the wrong agents')")
    env = os.environ | {"PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(project)}

    def command(*arguments):
        return run(*prefix, venv / BIN / "slide-puzzle", *arguments, cwd=project, env=env)

    assert "One board, solved" in command("train", "--size", "2x3", "--device", "cpu")
    assert json.loads(command("evaluate", "4x4", "--json"))["solved"] == 1000
    assert json.loads(command("solve", "8 6 7/2 5 4/3 0 1", "--json"))["length"] == 31
    assert "--resume" in command("train", "--help")


def test_the_wheel_holds_two_typed_packages_and_their_data(wheel):
    sizes = {entry.filename: entry.file_size for entry in zipfile.ZipFile(wheel).infolist()}
    tops = {name.split("/")[0] for name in sizes if ".dist-info/" not in name}
    assert tops == {"slide_env", "slide_agents"}
    assert {"slide_env/py.typed", "slide_agents/py.typed", "slide_env/play/widget.js"} <= set(sizes)
    weights = [size for name, size in sizes.items() if name.endswith(".safetensors")]
    assert len(weights) == 7
    assert "slide_env/solver/local/weights.npz" in sizes
    assert sum(weights) <= 30_000_000
    assert "slide_agents/protocol/sets/5x5-best-known.txt" in sizes
    assert any(name.endswith("/licenses/LICENSE") for name in sizes)


WITHOUT_TORCH = """
import importlib.util, gymnasium as gym, slide_env
from slide_env import text, wrappers

assert importlib.util.find_spec("torch") is None
wrappers.Oracle(gym.make("SlidePuzzle-v0", observation="pixels")).reset(seed=0)
envs = gym.make_vec("SlidePuzzle-v0", 4, goal="spiral")
envs.reset(seed=0)
envs.step([0, 1, 2, 3])
[board] = slide_env.sample_boards(3, 1, distance=9, seed=0)
assert len(slide_env.demonstrations([board])["actions"]) == 9
assert text.verify(board, f"<answer>{slide_env.solve(board)}</answer>").reward == 1
"""


def test_the_light_install_needs_no_torch(wheel, tmp_path):
    lines = (ROOT / "requirements-light.txt").read_text("utf-8").splitlines()
    pip = new_venv(tmp_path, [line for line in lines if not line.startswith("#")])
    run(*pip, "install", "--no-deps", wheel)
    run(*pip, "install", "--no-index", "--requirement", ROOT / "requirements-light.txt")
    run(tmp_path / BIN / "python", "-I", "-c", WITHOUT_TORCH)
    run(tmp_path / BIN / "slide-puzzle", "boards", "--count", "2", "--out", tmp_path / "b.txt")
    assert "optimal" in run(tmp_path / BIN / "slide-puzzle", "solve", tmp_path / "b.txt")


@pytest.mark.skipif(not shutil.which("make"), reason="there is no make")
def test_make_names_the_python_that_it_needs_and_leaves_no_venv(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 9, 0)")
    command = ["make", "setup", f"PYTHON={sys.executable}", f"VENV={tmp_path / 'venv'}"]
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode != 0
    assert "Python 3.11 or newer is needed" in done.stderr
    assert not (tmp_path / "venv").exists()


def test_a_read_only_install_from_the_wheel_works(venv, tmp_path):
    [packages] = venv.glob("[Ll]ib/**/site-packages")
    folders = [path for package in packages.glob("slide_*") for path in package.glob("**/")]
    before = {path for folder in folders for path in folder.iterdir()}
    prefix = []
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("nothing is read-only to root without setpriv")
        prefix = ["setpriv", "--inh-caps=-dac_override", "--bounding-set=-dac_override"]
    for folder in folders:
        folder.chmod(0o555)
    try:
        assert_the_commands_work(venv, tmp_path, prefix)
    finally:
        for folder in folders:
            folder.chmod(0o755)
    assert {path for folder in folders for path in folder.iterdir()} == before


def test_an_install_from_a_git_url_holds_every_file_of_both_packages(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    pip = new_venv(tmp_path, [])
    run(*pip, "install", "--no-deps", "--no-compile", f"git+{ROOT.as_uri()}")
    [packages] = tmp_path.glob("[Ll]ib/**/site-packages")
    files = [path for path in packages.glob("slide_*/**/*") if path.is_file()]
    installed = {path.relative_to(packages).as_posix() for path in files}
    folders = ["slide_env", "agents/slide_agents"]
    tracked = run("git", "ls-tree", "-r", "--name-only", "HEAD", *folders, cwd=ROOT).splitlines()
    assert {name for name in installed if ".dist-info/" not in name} == {
        name.removeprefix("agents/") for name in tracked
    }
    assert list((tmp_path / BIN).glob("slide-puzzle*"))
