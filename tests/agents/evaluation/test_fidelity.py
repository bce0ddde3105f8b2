"""A player is scored in the env that it was trained in, and a note qualifies its figures."""

import html
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from stable_baselines3 import PPO
from tiny import ROLLOUT, At, agent_of, press_ctrl_c, quick, trainer

from slide_agents import RunLog, compare, evaluate, load
from slide_agents.evaluation import standard_boards
from slide_env import Board, Solution, distance, solve

BOARDS = standard_boards((2, 3))[:12]
ONEHOT = {"size": (2, 3), "observation": "onehot"}


def moves_of(report):
    return [row.moves for row in report.rows]


def comes_back(row, mask_undo):
    board, states = row.board, [(row.board, None)]
    for letter in row.moves:
        move = "UDLR".index(letter)
        board = board.move(move)
        states.append((board, move if mask_undo else None))
    return len(set(states)) < len(states)


def test_the_loops_of_manhattan():
    assert evaluate("manhattan", size=3).summary()["loops"] == 584


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 40), st.booleans())
def test_a_loop_is_what_replaying_the_moves_shows(seed, max_steps, mask_undo):
    weights = np.random.default_rng(seed).integers(100, size=(6, 4))

    def policy(tiles, masks):
        return ((tiles @ weights % 97 + 1) * masks).argmax(axis=1)

    env = {"max_steps": max_steps, "mask_undo": mask_undo}
    for player in ({"policy": policy}, {"agent": "manhattan"}):
        for row in evaluate(boards=BOARDS, env_kwargs=env, **player).rows:
            assert row.looped == (not row.solved and comes_back(row, mask_undo))
            assert ("loop" in row.reason, not row.reason) == (row.looped, row.solved)


@pytest.mark.parametrize("mask_undo", [False, True])
def test_a_random_policy_that_comes_back_is_not_stuck(mask_undo):
    rng, env = np.random.default_rng(0), {"size": (2, 3), "mask_undo": mask_undo}
    report = evaluate(policy=lambda _, m: (rng.random(m.shape) + m).argmax(axis=1), env_kwargs=env)
    assert sum(comes_back(row, mask_undo) and not row.solved for row in report.rows) > 100
    assert report.summary()["loops"] == 0


class Dawdler:
    shape, gives_up = (3, 3), False

    def __init__(self):
        self.asked = []

    def solve(self, board, beam_width):
        self.asked.append((board, beam_width))
        if self.gives_up:
            return Solution([], solved=False)
        detour = board.valid_moves()[0]
        return Solution([detour, detour.opposite, *solve(board).moves])


def test_an_agent_that_the_widget_takes():
    agent, boards = Dawdler(), standard_boards(3)[:3]
    report = evaluate(agent, boards, beam_width=5)
    assert [row.length - row.optimal for row in report.rows] == [2, 2, 2]
    assert agent.asked == [(board, 5) for board in boards]
    agent.gives_up = True
    assert compare([agent, "optimal"], boards).reports[0].rows[0].reason == "gave up"


def test_a_note_says_that_the_envs_starts_were_not_played():
    plain = evaluate("manhattan", size=(2, 3))
    shallow = evaluate("manhattan", env_kwargs={"size": (2, 3), "scramble_depth": (1, 5)})
    assert (shallow.rows, plain.notes) == (plain.rows, [])
    assert "scramble_depth 1-5, which did not choose the test boards" in str(shallow)
    [note] = evaluate("random", BOARDS, env_kwargs={"start_boards": BOARDS[:5]}).notes
    assert "5 of the test boards are among them" in note


def test_a_note_says_what_the_step_limit_did():
    [note] = evaluate("random", BOARDS, env_kwargs={"max_steps": 12}).notes
    assert note.startswith(f"{sum(distance(board) > 12 for board in BOARDS)} of the boards need")
    [note] = evaluate(solver=solve, boards=BOARDS, env_kwargs={"max_steps": 12}).notes
    assert "no step limit" in note


def test_every_score_shows_the_settings_of_its_env():
    def first(observations, masks):
        return masks.argmax(axis=1)

    plain = evaluate(policy=first, boards=BOARDS, name="plain")
    env = {"observation": "onehot", "mask_undo": True, "max_steps": 30}
    masked = evaluate(policy=first, boards=BOARDS, env_kwargs=env, name="masked")
    limit = gym.make("SlidePuzzle-v0", size=(2, 3)).unwrapped.max_steps
    assert plain.summary()["env"] == {
        "observation": "tiles",
        "mask_undo": False,
        "max_steps": limit,
    }
    assert "mask_undo=False" in plain.table(by_distance=False)
    assert "mask_undo=False" in html.unescape(plain._repr_markdown_())
    both = compare([plain, masked])
    assert both.summary()["agents"][1]["env"] == env
    assert "masked: Played with observation=onehot, mask_undo=True, max_steps=30." in str(both)


def test_the_solver_is_called_optimal_only_where_it_is():
    near = [Board.goal((2, 7)).move(1)]
    assert evaluate("optimal", BOARDS).name == "optimal"
    assert str(evaluate("optimal", near)).startswith("solver solved 1 of 1")
    assert list(compare(["optimal", "random"], near).groups) == ["solver", "random"]
    assert "seldom proven optimal" in str(compare({"optimal": "optimal"}, near))


@pytest.mark.parametrize("goal", [None, "spiral"])
def test_boards_by_distance(goal):
    rows = evaluate("optimal", distance=(1, 20), goal=goal).rows
    counts = Counter(row.length for row in rows)
    assert all(row.length == row.optimal for row in rows)
    assert (len({row.board for row in rows}), sorted(counts)) == (1000, list(range(1, 21)))
    assert abs(counts[20] - counts[12]) <= 1
    again = evaluate("random", distance=(1, 20), goal=goal, seed=5).rows
    assert [row.board for row in again] == [row.board for row in rows]


def test_distance_takes_what_there_is():
    assert evaluate("optimal", distance=(1, 2)).summary()["boards"] == 2 + 4
    near = [row for row in evaluate("optimal", BOARDS).rows if row.optimal <= 12]
    assert evaluate("optimal", BOARDS, distance=(1, 12)).rows == near
    for arguments in ({"distance": 32}, {"distance": (5, 2)}, {"distance": 99, "boards": BOARDS}):
        with pytest.raises(ValueError, match=r"^distance"):
            evaluate("optimal", **arguments)


@pytest.fixture(scope="module")
def pictured(tmp_path_factory):
    """A run on two of three pictures."""
    folder, rng = tmp_path_factory.mktemp("pictured"), np.random.default_rng(0)
    (folder / "art").mkdir()
    files = [folder / name for name in ("art/0.png", "art/1.png", "unseen.png")]
    for file in files:
        Image.fromarray(rng.integers(256, size=(4, 6, 3), dtype=np.uint8)).save(file)
    pixels = {"observation": "pixels", "image": folder / "art", "image_size": 36, "max_steps": 8}
    quick(out=folder / "run", steps=ROLLOUT, **pixels)
    agent, generator = load(folder / "run"), torch.Generator().manual_seed(0)
    # A new policy hardly looks at its input. This one's moves hang on every pixel.
    for weights in agent.model.policy.parameters():
        noise = torch.randn(weights.shape, generator=generator)
        weights.data = noise * (2 / weights[0].numel()) ** 0.5 * (weights.ndim > 1)
    return agent, files


@pytest.mark.parametrize("width", [1, 3])
def test_each_board_shows_the_picture_that_it_was_dealt(pictured, width):
    agent, files = pictured
    boards = [row.board for row in evaluate("optimal", "all", size=(2, 3), distance=6).rows]
    alone = [[str(agent.with_image(file).solve(b, width)) for b in boards] for file in files]
    assert alone[0] != alone[1]
    for seed in (0, 1):
        report = evaluate(agent, boards, width, seed=seed)
        packs = np.random.default_rng(seed).permuted(np.tile([0, 1], (len(boards), 1)), axis=1)
        dealt = packs.ravel()[: len(boards)]
        assert moves_of(report) == [alone[picture][at] for at, picture in enumerate(dealt)]
        assert "pictures=2" in str(report)
    unseen = evaluate(agent, boards, width, image=files[2])
    assert moves_of(unseen) == alone[2]
    assert unseen.summary()["env"]["image"] == str(files[2])


def test_a_model_and_a_heuristic_see_every_picture_too(pictured):
    agent, _ = pictured
    assert evaluate(agent.model, BOARDS).rows == evaluate(agent, BOARDS).rows
    searched = evaluate(heuristic=agent.heuristic, boards=BOARDS, beam_width=2)
    assert searched.rows == evaluate(agent, BOARDS, 2).rows
    with pytest.raises(ValueError, match="image is for a player that sees pixels"):
        evaluate("random", image=pictured[1][0])


@pytest.mark.usefixtures("in_an_empty_folder")
@pytest.mark.parametrize("budget", [{"steps": 2 * ROLLOUT}, {"steps": None, "minutes": 1e-6}])
def test_a_stopped_run_is_marked_and_is_no_seed_of_a_finished_one(budget):
    quick(out="a", seed=1, **budget)
    with pytest.raises(KeyboardInterrupt):
        quick(out="b", seed=2, callback=At(0, press_ctrl_c), **budget)
    comparison = compare(["a", "b"], BOARDS)
    assert [group["unfinished"] for group in comparison.summary()["groups"]] == [False, True]
    assert "b (unfinished)" in str(comparison)
    assert "b: The run is unfinished" in str(comparison)
    assert str(evaluate("b", BOARDS)).startswith("b (unfinished) solved")
    assert str(evaluate(load("b"), BOARDS)).startswith("agent (unfinished) solved")
    with pytest.raises(ValueError, match=r"b has training=\w+ of its"):
        compare({"both": ["a", "b"]}, BOARDS)


@pytest.mark.usefixtures("in_an_empty_folder")
def test_runs_on_other_start_boards_are_kept_apart():
    for seed, boards in enumerate([BOARDS[:3], BOARDS[:3], [Board.parse("1 2 3/4 0 5")]]):
        agent = quick(out=f"r{seed}", seed=seed, start_boards=boards, steps=1)
    comparison = compare(["r0", "r1", "r2"], BOARDS)
    assert [len(group) for group in comparison.groups.values()] == [2, 1]
    assert comparison.notes[0].startswith("r0, r1: Its env has start_boards")
    assert "3 of the test boards are among them" in comparison.notes[0]
    assert "start_boards" in evaluate(agent, BOARDS).notes[0]


@pytest.mark.usefixtures("in_an_empty_folder")
def test_the_first_line_says_that_training_was_shallow():
    def first_line(result):
        return str(result).splitlines()[0]

    def model(**env):
        env = gym.make("SlidePuzzle-v0", max_steps=1, **env)
        return PPO("MlpPolicy", env, n_steps=2, batch_size=2, n_epochs=1, device="cpu").learn(2)

    said = "Trained from shallow scrambles, of 1-20 moves, but free to wander deeper"
    stock = model()
    RunLog("own").test(1, stock)
    for report in (evaluate(stock), evaluate(stock, standard_boards(3)[:50]), evaluate("own")):
        assert first_line(report).endswith(said)
    assert first_line(compare([stock, "manhattan"])).endswith(f"PPO: {said}")
    assert "of 1-20 moves" in first_line(evaluate(model(size=5), standard_boards(5)[:1]))
    assert "of 1-4 moves" in first_line(evaluate(agent_of(trainer(scramble_depth=(1, 4)))))
    for report in (
        evaluate(stock, distance=(1, 20)),
        evaluate(model(scramble_depth="uniform")),
        evaluate(model(scramble_depth=(1, 60))),
        evaluate("manhattan", env_kwargs={"scramble_depth": 2}),
    ):
        assert "shallow" not in str(report)

    # Only the env that it trained in, or the user's word for a model with none, tells of training.
    def claims(model, **options):
        summary = evaluate(model, **options).summary()
        return summary["shallow"], summary["max_distance"]

    stock.save("stock")
    near = {"scramble_depth": 3, "max_distance": 8, "max_steps": 1}
    assert claims(stock, env_kwargs={"scramble_depth": "uniform"}) == ("1-20", None)
    assert claims(stock, env_kwargs=near) == ("1-20", None)
    assert claims(PPO.load("stock", gym.make("SlidePuzzle-v0", **near))) == (None, None)
    assert claims(PPO.load("stock"), env_kwargs=near) == ("3", 8)
