"""Breadth-first search over the envs' own moves finds the published number of boards by depth."""

import json

import gymnasium as gym
import numpy as np
import pytest
from reference import reference_file

from slide_env import Board


def published(shape):
    boards = json.loads(reference_file("depth_counts.json").read_text(encoding="utf-8"))["boards"]
    return boards["{}x{}".format(*sorted(shape))]["counts"]


def single_moves(shape, boards):
    env, found = gym.make("SlidePuzzle-v0", size=shape), []
    for board in boards:
        for action in range(4):
            env.reset(options={"board": board})
            found.append(env.step(action)[0])
    return np.array(found)


def vector_moves(shape, boards):
    envs = gym.make_vec("SlidePuzzle-v0", 4 * len(boards), size=shape)
    envs.reset(options={"board": np.repeat(boards, 4, axis=0)})
    return envs.step(np.tile(np.arange(4), len(boards)))[0]


def count_layers(shape, moves, deepest):
    # No episode starts on the goal, so the search starts from its neighbours.
    goal = Board.goal(shape)
    layer = {bytes(goal.move(action).tiles) for action in goal.valid_moves()}
    seen, counts = {bytes(goal.tiles)} | layer, [1]
    while layer and len(counts) <= deepest:
        counts.append(len(layer))
        boards = np.frombuffer(b"".join(layer), np.uint8).reshape(len(layer), -1)
        found = moves(shape, boards).astype(np.uint8)
        layer = set(found.view(f"V{found.shape[1]}").ravel().tolist()) - seen
        seen |= layer
    return counts


@pytest.mark.parametrize(
    ("moves", "shape", "deepest"),
    [
        *[(single_moves, shape, 99) for shape in [(2, 2), (2, 3), (3, 2)]],
        (single_moves, (4, 4), 6),
        *[(vector_moves, shape, 99) for shape in [(2, 2), (3, 2), (2, 4), (3, 3)]],
        *[(vector_moves, shape, 12) for shape in [(5, 2), (3, 4), (4, 3), (4, 4)]],
    ],
)
def test_the_counts_by_depth(moves, shape, deepest):
    expected = published(shape)[: deepest + 1]
    assert count_layers(shape, moves, deepest) == expected
