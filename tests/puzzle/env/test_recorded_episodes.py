"""An id's seeded episodes never change. If one fails here, add a version; do not record anew."""

import hashlib
import json

import gymnasium as gym
import pytest
from gymnasium.vector import AutoresetMode

from slide_env.rng import SplitMix64

TABULAR = "SlidePuzzle-Tabular-v0"
FIRST_BOARDS = {
    "SlidePuzzle-v0": ["8 5 2 1 0 3 7 4 6", "3 5 6 1 2 8 4 0 7"],
    "SlidePuzzle-3x3-v0": ["3 0 5 1 7 6 2 4 8", "2 1 4 6 7 5 0 8 3"],
    "SlidePuzzle-SPGym-v0": ["3 0 5 1 7 6 2 4 8", "2 1 4 6 7 5 0 8 3"],
    "SlidePuzzle-4x4-v0": [
        "14 5 8 6 11 3 9 10 0 12 4 2 13 1 7 15",
        "1 5 6 2 15 4 12 13 0 7 10 14 3 11 8 9",
    ],
    "SlidePuzzle-5x5-v0": [
        "18 0 19 21 9 10 2 12 17 15 8 13 20 24 6 16 5 14 4 7 3 22 1 11 23",
        "2 12 21 9 23 7 8 16 11 15 5 3 20 0 13 17 1 4 18 19 24 6 10 14 22",
    ],
}
DIGESTS = [
    ("SlidePuzzle-v0", {}, 250, "8463b8a2775eca70"),
    ("SlidePuzzle-3x3-v0", {}, 250, "7635d343cd03b956"),
    ("SlidePuzzle-4x4-v0", {}, 300, "3ea651d81a546e01"),
    ("SlidePuzzle-5x5-v0", {}, 520, "af3c3acefbe107c3"),
    ("SlidePuzzle-SPGym-v0", {"observation": "tiles"}, 1020, "ec42d4c44a108da6"),
    (
        "SlidePuzzle-v0",
        {"size": 2, "scramble_depth": 12, "reward": "sparse"},
        150,
        "ddd0856c8559eb7f",
    ),
    (
        "SlidePuzzle-v0",
        {"size": (2, 3), "observation": "onehot", "reward": "misplaced", "mask_undo": True},
        150,
        "5eb4497cfcf1795a",
    ),
    (
        "SlidePuzzle-v0",
        {
            "size": (5, 4),
            "scramble_depth": (50, 90),
            "reward": "manhattan",
            "invalid_penalty": 0.5,
            "max_steps": 9,
        },
        150,
        "0448d3db8a0a7209",
    ),
    (
        "SlidePuzzle-v0",
        {"size": 2, "start_boards": [[1, 2, 0, 3], [0, 1, 3, 2], [1, 0, 3, 2]]},
        150,
        "999bb0d3c6eef435",
    ),
]


def digest(envs, steps):
    """Everything that some seeded random play returns, in a form free of library versions."""
    moves, (observations, info) = SplitMix64(1), envs.reset(seed=[2024, 2025, 2026])
    record = [observations]
    for _ in range(steps):
        *results, info = envs.step([moves.below(4) for _ in range(envs.num_envs)])
        record += results + [info[key] for key in sorted(info)]
    numbers = [(array + 0.0).tolist() for array in record]  # adding turns -0.0 into 0.0
    return hashlib.sha256(json.dumps(numbers).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", FIRST_BOARDS)
def test_the_first_boards_under_seed_0(name):
    env = gym.make(name, observation="tiles")
    boards = [env.reset(seed=0)[0], env.reset()[0]]
    assert [" ".join(map(str, board)) for board in boards] == FIRST_BOARDS[name]


@pytest.mark.parametrize("engine", ["sync", "vector_entry_point"])
@pytest.mark.parametrize(("name", "arguments", "steps", "expected"), DIGESTS)
def test_whole_episodes(engine, name, arguments, steps, expected):
    envs = gym.make_vec(name, 3, vectorization_mode=engine, **arguments)
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    assert digest(envs, steps) == expected


@pytest.mark.parametrize(
    ("slip", "expected"), [(0.0, "65e81eb32df89d2d"), (0.3, "dbb6f60e9935a40c")]
)
def test_whole_episodes_of_the_tabular_env(slip, expected):
    assert digest(gym.make_vec(TABULAR, 3, slip=slip), 150) == expected


def test_every_id_is_recorded():
    ids = {name for name in gym.registry if name.startswith("SlidePuzzle")} - {TABULAR}
    assert ids == set(FIRST_BOARDS) == {name for name, *_ in DIGESTS}


def test_the_envs_of_a_batch_under_one_seed():
    envs = gym.make_vec("SlidePuzzle-3x3-v0", 3)
    assert [" ".join(map(str, board)) for board in envs.reset(seed=0)[0]] == [
        "3 0 5 1 7 6 2 4 8",
        "2 5 7 1 8 4 3 0 6",
        "4 6 8 5 0 2 7 1 3",
    ]
