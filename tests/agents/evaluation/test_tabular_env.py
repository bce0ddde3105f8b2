"""A player of state numbers is scored in the tabular env itself."""

from functools import partial

import gymnasium as gym
import pytest
from stable_baselines3 import PPO

from slide_agents import evaluate

make = partial(gym.make, "slide_env:SlidePuzzle-Tabular-v0")


@pytest.mark.parametrize("slip", [0, 0.1])
def test_the_best_table_takes_as_many_steps_as_its_values_say(slip):
    env = make(slip=slip).unwrapped
    values = env.optimal_values()

    def best(state):
        return max(range(4), key=lambda a: sum(p * values[to] for p, to, *_ in env.P[state][a]))

    def policy(states, masks):
        return [best(state) for state in states]

    score = evaluate(policy=policy, env=partial(make, slip=slip)).summary()
    assert (score["boards"], score["solve_rate"]) == (359, 1)
    assert score["ratio"] == pytest.approx(
        values.sum() / make().optimal_values().sum(), rel=slip / 3
    )


def test_an_sb3_model_plays_in_it():
    assert evaluate(PPO("MlpPolicy", make(size=2), device="cpu")).summary()["boards"] == 11
