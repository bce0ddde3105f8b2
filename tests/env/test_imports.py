import subprocess
import sys

import slide_env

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


def test_every_public_name_loads():
    for package in (slide_env, slide_env.wrappers):
        assert all(hasattr(package, name) for name in dir(package))
        assert not hasattr(package, "no_such_name")
