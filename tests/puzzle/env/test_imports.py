import importlib
import inspect
import subprocess
import sys

import pytest

PACKAGES = (
    *("slide_env", "slide_env.notation", "slide_env.play", "slide_env.solver"),
    *("slide_env.wrappers", "slide_agents", "slide_agents.evaluation"),
)
FIRST_USE = """
import sys
import gymnasium as gym

assert "SlidePuzzle-v0" not in gym.registry
env = gym.make("slide_env:SlidePuzzle-v0", render_mode="rgb_array")
from slide_env.wrappers import GoalConditioned, MaskInObservation
for one in (env, GoalConditioned(env), MaskInObservation(env)):
    one.reset(seed=0)
    one.step(0)
heavy = {"torch", "numba", "slide_agents", "pygame", "PIL", "matplotlib"}
print(sorted(heavy & set(sys.modules)))

gym.make_vec("SlidePuzzle-v0", 2).reset()
print(sorted(heavy & set(sys.modules)))
"""


def test_the_single_env_loads_nothing_heavy_and_the_vector_env_only_numba():
    output = subprocess.check_output([sys.executable, "-W", "error", "-c", FIRST_USE], text=True)
    assert output.splitlines() == ["[]", "['numba']"]


@pytest.mark.parametrize("name", PACKAGES)
def test_every_public_name_loads(name):
    package = importlib.import_module(name)
    modules = {"text", "wrappers", "vector", "evaluation"}
    for public in package.__all__:
        value = getattr(package, public)
        # A lazy name and a module of that name can hide one another.
        assert inspect.ismodule(value) == (public in modules)
        assert getattr(value, "__name__", public).rpartition(".")[2] == public
    assert not hasattr(package, "no_such_name")


def test_a_subpackage_is_there_without_its_own_import():
    code = "import slide_agents, slide_env; slide_agents.evaluation.Row; slide_env.wrappers.Oracle"
    subprocess.run([sys.executable, "-c", code], check=True)
