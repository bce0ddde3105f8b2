"""Pickle every kind of env in mid-episode: python tests/compatibility/record_envs.py NEW_FILE.xz

Run it once for each release whose pickles differ, and never change what an earlier one wrote.
"""

import json
import lzma
import os
import pickle
import sys
import tempfile
import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import slide_agents
import slide_env
from slide_env import wrappers


def make(**arguments):
    return gym.make("SlidePuzzle-v0", max_steps=4, **arguments)


def make_vec(**arguments):
    return gym.make_vec("SlidePuzzle-v0", 3, max_steps=4, **arguments)


def kinds():
    colours = np.arange(27, dtype=np.uint8).reshape(3, 3, 3) * 9
    Image.fromarray(colours).resize((24, 24), Image.Resampling.NEAREST).save("picture.png")
    photo = {"size": 2, "observation": "pixels", "image": "picture.png", "image_size": (8, 10)}
    boards = [[1, 2, 3, 4, 0, 6, 7, 5, 8], [1, 2, 3, 4, 5, 6, 0, 7, 8]]
    yield "photo", make(**photo, render_mode="rgb_array")
    yield "start boards", make(start_boards=boards, invalid_penalty=0.5, max_episode_steps=3)
    yield "exact", make(size=(2, 3), exact_depth=True, scramble_depth=(2, 5), reward="misplaced")
    yield "pixel goals", wrappers.GoalConditioned(make(size=2, observation="pixels", image_size=8))
    yield "same step", make_vec(autoreset_mode="SameStep", max_episode_steps=3, render_mode="ansi")
    yield "uniform", make_vec(scramble_depth="uniform")
    yield "sb3", slide_agents.make_vec_env(3, max_steps=4, start_boards=boards, render_mode="ansi")
    if hasattr(slide_env, "text"):  # the rest came with the fourth release
        vector = wrappers.vector
        yield "text", slide_env.text.TextPlay(make(goal="spiral"))
        yield "random goals", wrappers.GoalConditioned(make(goal="spiral"), random_goals=True)
        inner = vector.Oracle(make_vec(autoreset_mode="SameStep", observation="onehot"))
        yield "vector", vector.MaskInObservation(vector.GoalConditioned(inner, random_goals=True))


def checksum(value):
    parts = value.values() if isinstance(value, dict) else [value]
    return zlib.crc32(json.dumps(list(parts), default=np.ndarray.tolist).encode())


def play(name, env, steps):
    """What some steps return, through several resets."""
    count, seen = getattr(env, "num_envs", None), []
    for actions in np.arange(steps * (count or 1)).reshape(steps, -1) ** 2 // 3 % 4:
        action = "UDLR"[actions[0]] if name == "text" else actions if count else actions[0]
        observation, reward, *ends, info = env.step(action)
        if name == "text":  # the wording is free to improve
            observation = env.unwrapped.board.tiles
        if name == "sb3":
            reward = [*reward, *(own["episode"]["r"] for own in info if "episode" in own)]
        seen.append([checksum(observation), *(np.asarray(x).tolist() for x in (reward, *ends))])
        if not count and any(ends):
            env.reset()
    return seen


def record():
    stored = {}
    for name, env in kinds():
        if name == "sb3":
            env.seed(5)
        env.reset() if name == "sb3" else env.reset(seed=5)
        play(name, env, 2)
        spec = getattr(env, "spec", None)
        stored[name] = pickle.dumps(env), pickle.dumps(spec), play(name, env, 12)
    return stored


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        target.write_bytes(lzma.compress(pickle.dumps(record())))
