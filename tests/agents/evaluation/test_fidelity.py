"""A player is scored in the env that it was trained in, and a note qualifies its figures."""

import csv
import itertools
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from tiny import ROLLOUT, At, press_ctrl_c, quick

from slide_agents import compare, evaluate, load, make_vec_env
from slide_agents.evaluation import standard_boards
from slide_agents.evaluation.pictures import dealer
from slide_env import Board, Solution, distance, solve
from slide_env.wrappers import MaskInObservation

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


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("I cannot solve this", "unreadable: the reply has no <answer>"),
        (3, "unreadable: the reply is 3, not moves"),
        (np.array(3), "unreadable: the reply is array(3)"),
        ([2, 7], "unreadable: each move must be"),
        ({"content": None}, "unreadable: the reply is NoneType"),
        (None, "gave up"),
        ("U", "move 1 (U) is invalid"),
        (["down"], "the moves do not reach the goal"),
    ],
)
def test_a_bad_reply_fails_its_own_row(reply, reason, tmp_path):
    replies = iter([reply, [{"role": "assistant", "content": "<answer>L</answer>"}]])
    report = evaluate(solver=lambda board: next(replies), boards=["1 2/0 3"] * 2)
    bad, good = report.rows
    assert (bad.solved, good.solved, good.reason, len(bad)) == (False, True, "", 8)
    assert bad.reason.startswith(reason)
    assert pickle.loads(pickle.dumps(bad)).reason == bad.reason
    assert ("1 of its replies could not be read" in str(report)) == ("unreadable" in reason)
    report.write_csv(tmp_path / "rows.csv")
    rows = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert [row["reason"] for row in rows] == [bad.reason, ""]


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
    assert "scramble_depth 1-5, but the boards played were the standard set" in str(shallow)
    [note] = evaluate("random", BOARDS, env_kwargs={"start_boards": BOARDS[:5]}).notes
    assert "5 of them are among its start boards" in note


def test_a_note_gives_a_step_limit_of_the_players_own():
    [note] = evaluate("random", BOARDS, env_kwargs={"max_steps": 12}).notes
    assert f"12, and {sum(distance(board) > 12 for board in BOARDS)} of the boards need" in note
    [note] = evaluate(solver=solve, boards=BOARDS, env_kwargs={"max_steps": 12}).notes
    assert "no step limit" in note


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


def model_in(env):
    options = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "policy_kwargs": {"net_arch": []}}
    return MaskablePPO("MlpPolicy", env, seed=0, device="cpu", **options)


def test_a_model_is_scored_in_its_own_env():
    own = ONEHOT | {"mask_undo": True, "goal": "blank-first"}
    model = model_in(gym.make("SlidePuzzle-v0", max_episode_steps=9, **own))
    report = evaluate(model)
    model.env = None  # as when it is loaded
    assert report.rows == evaluate(model, env_kwargs=own | {"max_steps": 9}).rows
    assert "step limit of its own, 9" in str(report)
    both = compare([model, "optimal"], env_kwargs=own | {"max_steps": 9})
    assert both.reports[0].rows == report.rows
    with pytest.raises(ValueError, match='has the goal "blank-last"'):
        evaluate(model_in(make_vec_env(1, **ONEHOT)), goal="spiral")
    changed = evaluate(model_in(make_vec_env(1, **own)), env_kwargs={"mask_undo": False})
    assert "trained with mask_undo=True, and scored with mask_undo=False" in str(changed)


def test_a_model_sees_through_its_vec_normalize(tmp_path):
    env = VecNormalize(make_vec_env(2, **ONEHOT))
    model, count = model_in(env).learn(64), env.obs_rms.count

    def by_hand(scale):
        def policy(seen, masks):
            return model.predict(scale(seen), action_masks=masks, deterministic=True)[0]

        return evaluate(policy=policy, boards=BOARDS, env_kwargs=ONEHOT | {"max_steps": 2})

    short = {"boards": BOARDS, "env_kwargs": ONEHOT | {"max_steps": 2}}
    truth = moves_of(by_hand(env.normalize_obs))
    assert moves_of(evaluate(model, **short)) == truth != moves_of(by_hand(np.asarray))
    assert env.obs_rms.count == count

    model.save(tmp_path / "model.zip")
    env.save(tmp_path / "scales.pkl")
    loaded = MaskablePPO.load(tmp_path / "model.zip")
    for scales in (env, tmp_path / "scales.pkl"):
        assert moves_of(evaluate(loaded, vec_normalize=scales, **short)) == truth
    with pytest.raises(ValueError, match=r"scaled observations.*vec_normalize="):
        evaluate(loaded, **short)
    with pytest.raises(ValueError, match="vec_normalize must be a VecNormalize"):
        evaluate(loaded, vec_normalize=tmp_path / "model.zip", **short)
    with pytest.raises(ValueError, match="vec_normalize is for an SB3 model"):
        evaluate("random", vec_normalize=env)
    rejoined = MaskablePPO.load(tmp_path / "model.zip", make_vec_env(1, **ONEHOT))
    assert "trained under VecNormalize, and scored without" in str(evaluate(rejoined, BOARDS))


def test_other_wrappers_are_refused_or_noted():
    def single():
        return gym.make("SlidePuzzle-v0", **ONEHOT)

    changed = {
        "VecFrameStack": VecFrameStack(make_vec_env(1, **ONEHOT), 2),
        "TransformObservation": gym.wrappers.TransformObservation(single(), np.flip, None),
        "TransformAction": gym.wrappers.TransformAction(single(), lambda a: 3 - a, None),
    }
    for name, env in changed.items():
        with pytest.raises(ValueError, match=f"wrapped in {name}"):
            evaluate(model_in(env), BOARDS)
    keyed = MaskablePPO("MultiInputPolicy", MaskInObservation(single()), device="cpu")
    keyed.env = None
    with pytest.raises(ValueError, match="not made for the 'onehot' observations"):
        evaluate(keyed, env_kwargs=ONEHOT)
    assert "trained under Wrapper," in str(evaluate(model_in(gym.Wrapper(single())), BOARDS))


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
    for weights in agent._actor_critic.parameters():
        noise = torch.randn(weights.shape, generator=generator)
        weights.data = noise * (2 / weights[0].numel()) ** 0.5 * (weights.ndim > 1)
    return agent, files


@pytest.mark.parametrize("width", [1, 3])
def test_each_board_shows_the_picture_that_it_was_dealt(pictured, width):
    agent, files = pictured
    boards = [row.board for row in evaluate("optimal", "all", size=(2, 3), distance=6).rows]
    # What the agent itself does, when its env has the one picture.
    alone = []
    for file in files:
        one = type(agent)(agent._actor_critic, 0)
        one._spec = agent._spec.with_image(file)
        alone.append([str(one.solve(board, width)) for board in boards])
    assert alone[0] != alone[1]
    for seed in (0, 1):
        report, dealt = evaluate(agent, boards, width, seed=seed), dealer(2, seed)(len(boards))
        assert moves_of(report) == [alone[picture][at] for at, picture in enumerate(dealt)]
        assert f"one of 2 pictures, dealt under seed {seed}" in str(report)
    unseen = evaluate(agent, boards, width, image=files[2])
    assert moves_of(unseen) == alone[2]
    assert "in place of its own" in str(unseen)


def test_a_model_and_a_heuristic_see_every_picture_too(pictured):
    agent, _ = pictured
    assert evaluate(agent.model, BOARDS).rows == evaluate(agent, BOARDS).rows
    searched = evaluate(heuristic=agent.heuristic, boards=BOARDS, beam_width=2)
    assert searched.rows == evaluate(agent, BOARDS, 2).rows
    assert "only the first picture" in str(evaluate(solver=agent.solve, boards=BOARDS[:1]))
    with pytest.raises(ValueError, match="image is for a player that sees pixels"):
        evaluate("random", image=pictured[1][0])


def test_pictures_are_dealt_evenly_whatever_the_batches():
    deal = dealer(7, 3)
    dealt = list(itertools.chain(deal(5), deal(2095)))
    assert dealt == dealer(7, 3)(2100).tolist() != dealer(7, 4)(2100).tolist()
    assert Counter(dealt) == dict.fromkeys(range(7), 300)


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
    assert "differ in more than their seed" in str(compare({"both": ["a", "b"]}, BOARDS))


@pytest.mark.usefixtures("in_an_empty_folder")
def test_runs_on_other_start_boards_are_kept_apart():
    for seed, boards in enumerate([BOARDS[:3], BOARDS[:3], [Board.parse("1 2 3/4 0 5")]]):
        agent = quick(out=f"r{seed}", seed=seed, start_boards=boards, steps=1)
    comparison = compare(["r0", "r1", "r2"], BOARDS)
    assert [len(group) for group in comparison.groups.values()] == [2, 1]
    assert comparison.notes[0].startswith("r0, r1: Its env has start_boards")
    assert "3 of them are among its start boards" in comparison.notes[0]
    assert "start_boards" in evaluate(agent, BOARDS).notes[0]
