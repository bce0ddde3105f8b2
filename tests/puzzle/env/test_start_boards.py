from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from slide_env import Board, scramble, write_boards

SIZE = (2, 3)
BOARDS = [scramble(SIZE, depth, 0)[0] for depth in (1, 4, 9)]
FLAT = np.array([board.tiles for board in BOARDS])


def make(boards):
    return gym.make("SlidePuzzle-v0", size=SIZE, start_boards=boards)


def starts(env):
    return [Board(env.reset(seed=seed)[0], SIZE) for seed in range(30)]


def test_every_form_gives_the_same_starts(tmp_path):
    path = tmp_path / "boards.txt"
    write_boards(path, BOARDS)
    expected = starts(make(BOARDS))
    assert set(expected) == set(BOARDS)
    grids = FLAT.reshape(-1, *SIZE)
    for form in (path, str(path), FLAT, FLAT.tolist(), grids, list(map(str, BOARDS)), iter(BOARDS)):
        assert starts(make(form)) == expected


@pytest.mark.parametrize("board", [BOARDS[0], FLAT[0], FLAT[0].reshape(SIZE).tolist()])
def test_a_lone_board_is_every_start(board):
    assert set(starts(make(board))) == {BOARDS[0]}


def test_autoresets_draw_evenly_from_them_even_under_a_sized_id():
    envs = gym.make_vec("SlidePuzzle-4x4-v0", 3000, size=SIZE, start_boards=BOARDS, max_steps=1)
    envs.reset(seed=0)
    for _ in range(2):
        observations, *_, info = envs.step(np.zeros(3000, int))
    counts = Counter(Board(tiles, SIZE) for tiles in observations)
    assert counts.keys() == set(BOARDS)
    assert all(870 < count < 1130 for count in counts.values())  # five standard deviations
    assert not info["scramble_depth"].any()


def test_the_env_keeps_a_copy():
    boards = FLAT.astype(np.uint8)
    env = make(boards)
    boards[:] = 255
    assert set(starts(env)) == set(BOARDS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# mine\n1 2/0 3\n\n2 1/3 0", "line 4: the board is unsolvable.*blank-first"),
        ("# goal: blank-first\n1 2/3 0", "line 2: the board is unsolvable.*blank-last"),
        ("1 2/0 3\n1 2/3 0", "line 2 is already solved"),
    ],
)
def test_a_files_bad_board_is_named_by_its_line(tmp_path, text, cause):
    (tmp_path / "boards.txt").write_text(text)
    with pytest.raises(ValueError, match=rf"start_boards: .*boards\.txt, {cause}"):
        gym.make("SlidePuzzle-v0", size=2, start_boards=tmp_path / "boards.txt")


def test_a_curriculum_cannot_leave_the_split():
    env = make(BOARDS)
    with pytest.raises(ValueError, match="every start comes from start_boards"):
        env.unwrapped.set_scramble_depth(5)
    assert set(starts(env)) == set(BOARDS)


@pytest.mark.parametrize(
    ("boards", "cause"),
    [
        ([], "start_boards must be one or more 2x3 boards"),
        (np.zeros((0, 6), int), "one or more"),
        (7, "one or more"),
        ([*BOARDS, Board.goal(SIZE)], r"start_boards\[3\] is already solved"),
        ([BOARDS[0], [2, 1, 3, 4, 5, 0]], r"start_boards\[1\]: the board is unsolvable"),
        ([BOARDS[0], scramble((3, 2), 1, 0)[0]], r"start_boards\[1\].*3x2, not 2x3"),
        (np.zeros((2, 6), int), "repeated"),
        ("no-such-file.txt", "no-such-file"),
    ],
)
def test_bad_boards_are_refused(boards, cause):
    with pytest.raises(ValueError, match=cause):
        make(boards)
