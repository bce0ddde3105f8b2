"""Every function that takes many boards, or writes a file, treats its argument alike."""

import gymnasium as gym
import numpy as np
import pytest

from slide_agents import evaluate
from slide_env import solve, solve_many, write_boards, write_gif

BOARD = "1 2/0 3"
TAKERS = {
    "solve_many": solve_many,
    "write_boards": lambda boards: write_boards("boards.txt", boards),
    "evaluate": lambda boards: evaluate("random", boards),
    "start_boards": lambda boards: gym.make("SlidePuzzle-v0", size=2, start_boards=boards),
}
WRITERS = {
    "boards.txt": lambda path: write_boards(path, [BOARD]),
    "moves.gif": lambda path: write_gif(solve(BOARD), path),
    "rows.csv": lambda path: evaluate("random", [BOARD]).write_csv(path),
    "plot.svg": lambda path: evaluate("random", [BOARD]).plot(path),
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", TAKERS)
def test_the_bad_board_of_many_is_named(name):
    for index, boards in enumerate([["1 1/0 3", BOARD], [BOARD, "1 1/0 3"]]):
        with pytest.raises(ValueError, match=rf"boards\[{index}\]: .*tile 1 is repeated"):
            TAKERS[name](boards)


@pytest.mark.parametrize("boards", [np.array(3), b"1203"], ids=repr)
@pytest.mark.parametrize("name", TAKERS)
def test_what_only_looks_like_a_list_is_refused(name, boards):
    with pytest.raises(ValueError, match=r"boards(: a board)? must be"):
        TAKERS[name](boards)


@pytest.mark.parametrize("name", WRITERS)
def test_a_files_folder_is_made(name, tmp_path):
    WRITERS[name](f"new/folder/{name}")
    assert (tmp_path / "new" / "folder" / name).stat().st_size


@pytest.mark.parametrize("path", [3, ""])
@pytest.mark.parametrize("name", WRITERS)
def test_a_bad_path_is_refused(name, path):
    with pytest.raises(ValueError, match="path must be the name of a file"):
        WRITERS[name](path)
