import pickle
import pickletools
from functools import reduce

import gymnasium as gym
import numpy as np
import pytest
import torch
from mirroring import mirror_tables
from PIL import Image
from tiny import agent_of, quick, trainer, uniform_tiles

from slide_agents import load
from slide_agents.agent.values import PolicyValue
from slide_agents.search.greedy import play_out
from slide_env import Action, Board, scramble
from slide_env.env.config import EnvConfig

BOARD = Board([[1, 2, 3], [4, 0, 6], [7, 5, 8]])


@pytest.mark.parametrize("name", ["novice", "3x3"])
def test_solve_is_the_policys_best_move_in_the_env_and_nothing_else(novice_run, name):
    agent = load(novice_run if name == "novice" else name)
    env = gym.make("SlidePuzzle-v0", **agent.env_kwargs)
    for seed in range(6):
        (seen, _), moves, done = env.reset(seed=seed), [], False
        solution = agent.solve(env.board)
        while not done:
            move, _ = agent.model.predict(seen, action_masks=env.action_masks(), deterministic=True)
            seen, _, solved, truncated, _ = env.step(move)
            moves.append(move)
            done = solved or truncated
        assert solution.solved == solved == (name == "3x3")
        assert list(solution.moves) == (moves if solved else moves[: len(solution.moves)])


def test_policy_value_is_masked_as_in_training_and_counts_moves():
    agent, goal = load("3x3"), Board.goal(3)
    probs, to_go = agent.policy_value([BOARD, BOARD, goal], [None, Action.DOWN, None])
    np.testing.assert_allclose(probs.sum(axis=1), 1, atol=1e-6)
    assert probs[0].argmax() == agent.act(BOARD, None) == Action.UP
    assert probs[1, Action.UP] == probs[2, Action.UP] == probs[2, Action.LEFT] == 0
    assert to_go[0] == pytest.approx(2, abs=0.5)
    assert to_go[2] == 0
    tiles = uniform_tiles((3, 3), 200)
    estimates, lengths = agent.policy_value(tiles)[1], agent.play(tiles).lengths
    assert np.abs(estimates - lengths).mean() < 1
    assert np.corrcoef(estimates, lengths)[0, 1] > 0.8


@pytest.mark.parametrize("gamma", [1, 0.95])
@pytest.mark.parametrize("reward", ["step", "manhattan", "sparse"])
def test_a_value_is_read_as_the_moves_that_earn_it(reward, gamma):
    gamma = min(gamma, 0.99) if reward == "sparse" else gamma
    actor_critic = trainer(size=3, reward=reward, gamma=gamma).actor_critic
    spec = actor_critic.spec
    env, (board, walk) = gym.make("SlidePuzzle-v0", **spec.env_kwargs), scramble(3, 14, 1)
    env.reset(options={"board": board})
    value = sum(gamma**n * env.step(move.opposite)[1] for n, move in enumerate(reversed(walk)))
    values, tiles = torch.tensor([value * spec.reward_scale]), torch.tensor([board.tiles])
    moves = PolicyValue(actor_critic).as_moves(values, tiles)
    # Discounted shaping is only estimated, since it matters when the distance falls.
    slack = 2 if reward == "manhattan" and gamma < 1 else 0.01
    assert float(moves) == pytest.approx(14, abs=slack)


@pytest.mark.parametrize("way", ["mirror", "fold"])
@pytest.mark.parametrize("side", [3, 4])
def test_an_agent_answers_alike_for_a_flipped_board(way, side):
    model, shape = trainer(size=side, **{way: True}), (side, side)
    torch.nn.init.normal_(
        model.actor_critic.network.head.weight, generator=torch.Generator().manual_seed(0)
    )
    tiles, (cells, names) = uniform_tiles(shape, 100), mirror_tables(shape)
    probs, to_go = agent_of(model).policy_value(tiles)
    flipped, flipped_to_go = agent_of(model).policy_value(names[tiles[:, cells]])
    np.testing.assert_allclose(probs, flipped[:, [2, 3, 0, 1]], atol=1e-5)
    np.testing.assert_allclose(to_go, flipped_to_go, atol=1e-4)
    assert len(np.unique(to_go)) == len(tiles)


def test_a_loop_is_a_failure_but_a_board_seen_twice_under_mask_undo_is_not_yet_one():
    start = np.array([BOARD.tiles], np.uint8)

    def scripted(letters):
        moves = iter(letters)
        return lambda *position: ["UDLR".index(next(moves))]

    to_and_fro = play_out(scripted("LR" * 60), start, EnvConfig(), deterministic=True)
    assert (to_and_fro.solved[0], to_and_fro.looped[0]) == (False, True)
    assert to_and_fro.lengths[0] < 8
    round_and_out = scripted("DRUL" * 3 + "UL")
    attempt = play_out(round_and_out, start, EnvConfig(mask_undo=True), deterministic=True)
    assert (attempt.solved[0], attempt.looped[0], attempt.lengths[0]) == (True, False, 14)


def test_boards_that_meet_in_play_keep_their_own_moves_and_masks():
    agent, tiles = load("3x3"), uniform_tiles((3, 3), 12)
    tiles = np.asfortranarray(np.concatenate([tiles, tiles[::-1]]))
    together = agent.play(tiles)
    for index, board in enumerate(Board(row.tolist(), 3) for row in tiles):
        assert together.solution(index, board).moves == agent.solve(board).moves


def test_the_goal_needs_no_moves(novice_run):
    for width in (1, 4):
        solution = load(novice_run).solve(Board.goal(3), width)
        assert (solution.solved, solution.moves) == (True, ())


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda agent: agent.act(Board.goal(4), None), "4x4, not 3x3"),
        (lambda agent: agent.act(BOARD, 7), "last_move"),
        (lambda agent: agent.policy_value([BOARD], [0, 1]), "last_moves"),
        (lambda agent: agent.policy_value(np.ones((2, 9), int)), "repeated"),
        (lambda agent: agent.solve([2, 1, 3, 4, 5, 6, 7, 8, 0]), "unsolvable"),
        (lambda agent: agent.play([BOARD], pictures=[1]), "pictures must be an index below 1"),
        (lambda agent: agent.with_image("photo.png"), "image.*pixels"),
        (lambda agent: agent.solve(BOARD, 0), "beam_width"),
        (lambda agent: agent.solve(BOARD, 10**12), "beam_width.*limit"),
    ],
)
def test_bad_input_is_named(novice_run, call, named):
    with pytest.raises(ValueError, match=named):
        call(load(novice_run))


@pytest.mark.parametrize("name", ["3x3", "4x4", "5x5", "4x4-vi", "5x5-vi", "any-size-ppo"])
def test_a_shipped_agent_solves_uniform_boards_and_search_shortens_them(name):
    agent = load(name)
    tiles = uniform_tiles(agent.shape, 100)
    greedy = agent.play(tiles)
    assert greedy.solved.mean() >= 0.99
    # The longest, since greedy play is already optimal on most 3x3 boards.
    longest = greedy.lengths.argsort(kind="stable")[-10:]
    wide = agent.play(tiles[longest], 8)
    assert wide.solved.all()
    assert wide.lengths.sum() < greedy.lengths[longest].sum()


@pytest.mark.parametrize(("size", "most_moves"), [(3, 28), (6, 255), (10, 1230), ((3, 12), 370)])
def test_one_small_policy_plays_every_size_with_no_search(size, most_moves):
    agent = load("any-size-ppo")
    assert agent.source.stat().st_size < 10_000_000
    agent = agent.for_size(size)
    played = agent.play(uniform_tiles(agent.shape, 30))
    assert played.solved.mean() >= 0.9
    assert played.lengths[played.solved].mean() <= most_moves


def test_on_the_view_even_a_narrow_beam_beats_greedy_play():
    agent = load("any-size-ppo").for_size(8)
    tiles = uniform_tiles(agent.shape, 6)
    wide = agent.play(tiles, 3)
    assert wide.solved.all()
    saved = agent.play(tiles).lengths - wide.lengths
    assert saved.min() >= 0
    assert saved.mean() > 20
    for row, moves, length in zip(tiles, wide.moves, wide.lengths, strict=True):
        assert reduce(Board.move, moves[:length].tolist(), Board(row, (8, 8))).is_solved


@pytest.mark.parametrize("width", [1, 3])
def test_each_board_is_played_with_its_own_picture(tmp_path, width, in_an_empty_folder):
    rng, folder = np.random.default_rng(0), tmp_path / "pictures"
    folder.mkdir()
    for name in "ab":
        Image.fromarray(rng.integers(256, size=(36, 36, 3), dtype=np.uint8)).save(
            folder / f"{name}.png"
        )
    agent = quick(observation="pixels", image_size=36, max_steps=12, steps=1)
    torch.manual_seed(0)
    for weights in agent.model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    tiles, pictures = uniform_tiles((2, 3), 20).repeat(2, axis=0), np.tile([0, 1], 20)
    together = agent.with_image(folder).play(tiles, width, pictures=pictures)
    alone = [agent.with_image(folder / f"{name}.png").play(tiles, width) for name in "ab"]
    assert (alone[0].nodes != alone[1].nodes).any()
    for row, picture in enumerate(pictures):
        board = Board(tiles[row], (2, 3))
        assert together.solution(row, board) == alone[picture].solution(row, board)
        assert together.nodes[row] == alone[picture].nodes[row]


def test_a_pickled_agent_is_plain_data_and_plays_as_it_did():
    agent = load("3x3").for_goal("blank-first")
    agent.model.num_timesteps = 77
    stored = pickle.dumps(agent)
    words = {word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)}
    assert {word for word in words if word.startswith("slide_")} == {"slide_agents.agent.agent"}
    again, board = pickle.loads(stored), scramble(3, 20, 0, goal="blank-first")[0]
    assert (again.spec, again.steps, again.source) == (agent.spec, 77, agent.source)
    np.testing.assert_equal(again.policy_value(board), agent.policy_value(board))
    assert again.model.vf_coef == agent.model.vf_coef
