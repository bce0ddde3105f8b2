import gymnasium as gym
import numpy as np
import pytest

from slide_env import (
    Board,
    Solution,
    demonstrations,
    sample_boards,
    scramble,
    solve,
    successors,
    write_boards,
)
from slide_env.solver import distances
from slide_env.wrappers import Oracle


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


@pytest.mark.parametrize("epsilon", [0, 0.3])
@pytest.mark.parametrize(
    ("size", "goal"),
    [
        (3, None),
        (3, "spiral"),
        (3, "2 1 3/0 4 5/6 7 8"),
        ((2, 3), "blank-first"),
        (5, "blank-first"),
    ],
)
def test_each_row_is_what_the_oracle_says_of_that_step(size, goal, epsilon):
    boards = [scramble(size, 12, seed, goal=goal)[0] for seed in range(4)]
    data = demonstrations(boards, epsilon, seed=0, goal=goal)
    env, rows = Oracle(gym.make("SlidePuzzle-v0", size=size, goal=goal)), []
    for episode, board in enumerate(boards):
        (tiles, info), solved = env.reset(options={"board": board}), False
        actions = data["actions"][data["episodes"] == episode]
        for action in actions:
            assert not solved
            assert info["action_mask"][action]
            rows.append((tiles, action, info["distance"], info["optimal_actions"], episode))
            tiles, _, solved, _, info = env.step(action)
        assert solved
        assert epsilon or tuple(actions) == solve(board, goal=goal).moves
    keys = ["boards", "actions", "distances", "optimal_actions", "episodes"]
    assert (data.pop("moves_to_go") == data["distances"]).all()
    assert same(data, dict(zip(keys, zip(*rows, strict=True), strict=True)))
    assert [data[key].dtype for key in keys] == ["uint8", "int64", "int64", "bool", "int64"]


def test_a_search_marks_every_move_that_leads_closer():
    data = demonstrations(sample_boards((3, 4), 10, seed=0), 0.2, seed=0, goal=Board.goal((3, 4)))
    after = distances(successors(data["boards"], (3, 4))[0].reshape(-1, 12), (3, 4)).reshape(-1, 4)
    assert (data["distances"] == distances(data["boards"], (3, 4))).all()
    assert (data["optimal_actions"] == (after < data["distances"][:, None])).all()
    assert (data["optimal_actions"].sum(axis=1) > 1).any()


def test_epsilon_is_the_rate_of_evenly_drawn_valid_moves():
    data = demonstrations(sample_boards(3, 400, seed=0), epsilon=0.25, seed=0)
    optimal = data["optimal_actions"]
    valid = np.array([2, 3, 2, 3, 4, 3, 2, 3, 2])[data["boards"].argmin(axis=1)]
    wrong = ~optimal[np.arange(len(optimal)), data["actions"]]
    assert wrong.mean() == pytest.approx(0.25 * (1 - optimal.sum(axis=1) / valid).mean(), abs=0.01)


def test_the_seed_decides_the_noise():
    boards = sample_boards((2, 3), 10, seed=0)
    first, again, other = (demonstrations(boards, 0.5, seed=seed) for seed in (1, 1, 2))
    assert same(first, again)
    assert not same(first, other)


def test_random_play_ends_at_the_envs_step_limit():
    data = demonstrations(sample_boards(3, 2, 28, seed=0), epsilon=1, seed=0)
    assert np.bincount(data["episodes"]).tolist() == [108, 108]


@pytest.mark.parametrize("goal", [None, "spiral"])
def test_exclude_takes_out_the_rows_on_or_into_a_held_out_board_and_no_others(goal):
    boards = sample_boards((2, 3), 30, seed=0, goal=goal)
    held_out = boards[:3] + sample_boards((2, 3), 20, (1, 10), seed=1, goal=goal)
    whole = demonstrations(boards, 0.2, seed=0, goal=goal)
    before = [Board(row, (2, 3)) for row in whole["boards"]]
    on = np.array([board in held_out for board in before])
    into = np.array([board in held_out for board in map(Board.move, before, whole["actions"])])
    assert (into & ~on).sum() > 20
    data = demonstrations(boards, 0.2, held_out, seed=0, goal=goal)
    assert same(data, {key: column[~on & ~into] for key, column in whole.items()})


def test_exclude_takes_out_the_rows_of_mirror_images():
    board, mirror = "1 2 3/4 5 6/0 7 8", "1 2 0/4 5 3/7 8 6"
    assert demonstrations([board], exclude=[mirror])["distances"].tolist() == [1]


@pytest.mark.parametrize("size", [3, 5])
def test_an_episode_with_no_rows_keeps_its_number(size):
    goal = Board.goal(size)
    near = goal.move(1)
    assert demonstrations([goal, near, goal, near])["episodes"].tolist() == [1, 3]
    for data in (demonstrations(goal, 0.5), demonstrations(near, exclude=near)):
        assert data["boards"].shape == (0, len(goal.tiles))
        assert data["optimal_actions"].shape == (0, 4)


def test_boards_come_in_any_form(tmp_path):
    boards, goal = sample_boards((2, 3), 5, seed=0, goal="spiral"), Board.goal((2, 3), "spiral")
    wanted, flat = demonstrations(boards, goal="spiral"), np.array([b.tiles for b in boards])
    for form in (iter(boards), flat.reshape(-1, 2, 3), [str(board) for board in boards]):
        assert same(wanted, demonstrations(form, goal="spiral"))
    assert same(wanted, demonstrations(flat, goal=goal))
    write_boards(tmp_path / "boards.txt", boards, goal="spiral")
    assert same(wanted, demonstrations(tmp_path / "boards.txt"))
    with pytest.raises(ValueError, match="spiral"):
        demonstrations(tmp_path / "boards.txt", goal="blank-last")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"epsilon": value}, "epsilon must") for value in (-0.1, 1.1, float("nan"), "0.1")),
        *(({"boards": value}, "boards must") for value in ([], None, 3)),
        ({"boards": [Board.goal(3), Board.goal(4)]}, r"boards\[1\].*4x4"),
        ({"boards": ["1 2/0 3", "2 1/0 3"]}, r"boards\[1\].*unsolvable"),
        ({"boards": np.arange(6)[None]}, r"or Board\(tiles, size=\(rows, cols\)\)"),
        ({"boards": "no-such-file.txt"}, "boards.*no-such-file"),
        ({"exclude": [Board.goal(3)]}, "exclude.*3x3"),
        ({"seed": 0.5}, "seed must"),
    ],
)
def test_bad_input_is_refused_by_name(options, cause):
    with pytest.raises(ValueError, match=cause):
        demonstrations(**{"boards": ["1 2/0 3"]} | options)


def test_a_deep_board_has_true_labels_only_where_they_are_proven():
    [board] = sample_boards(8, 1, seed=0, goal="blank-first")
    data = demonstrations([Board.goal(8, "blank-first"), board], goal="blank-first")
    to_go, is_proven = data["moves_to_go"], data["distances"] >= 0
    assert to_go.tolist() == list(range(len(to_go), 0, -1))
    assert Board(data["boards"][-1]).move(data["actions"][-1]) == Board.goal(8, "blank-first")
    assert not is_proven[:200].any()
    assert is_proven[-10:].all()
    assert (data["optimal_actions"].any(axis=1) == is_proven).all()


@pytest.mark.parametrize("epsilon", [0, 0.2])
def test_a_teacher_chooses_the_moves_but_not_the_truth(epsilon):
    def dawdle(board):
        first = board.valid_moves()[0]
        return Solution([first, *solve(board.move(first), goal=goal).moves], optimal=True)

    goal = "blank-first"
    boards = sample_boards(3, 8, seed=0, goal=goal)
    data = demonstrations(boards, epsilon, seed=0, goal=goal, teacher=dawdle)
    assert epsilon or tuple(data["actions"][data["episodes"] == 0]) == dawdle(boards[0]).moves
    assert (data["distances"] == distances(data["boards"], 3, goal=goal)).all()
    assert set(data["moves_to_go"] - data["distances"]) == {0, 2}


@pytest.mark.parametrize(
    ("teacher", "named"),
    [
        ("any-size", "teacher must be a function"),
        (lambda board: "UL", "what teacher returns must be a Solution"),
        (lambda board: Solution("", solved=False), r"teacher did not solve boards\[1\]"),
    ],
)
def test_a_teacher_that_fails_is_named(teacher, named):
    with pytest.raises(ValueError, match=named):
        demonstrations([Board.goal(3), Board.goal(3).move(1)], teacher=teacher)


def test_more_rows_than_fit_in_memory_are_refused(monkeypatch):
    monkeypatch.setattr("slide_env._utils.checks.free_memory", lambda: 1 << 26)
    with pytest.raises(ValueError, match="boards=20,000 needs about"):
        demonstrations(np.tile([8, 6, 7, 2, 5, 4, 3, 0, 1], (20_000, 1)), epsilon=1)
