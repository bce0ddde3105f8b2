"""The GPU's boards, held to the env's rules. They run on CUDA too where there is one."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch
from tiny import TINY, iterate, trainer, weights_of

from slide_agents import evaluate, train
from slide_agents.envs.batch_env import BatchEnv
from slide_agents.envs.episodes import Episodes
from slide_agents.envs.torch_env import TorchVecEnv
from slide_agents.networks.mlp import Network
from slide_env import Board, distance, rules
from slide_env.env.config import EnvConfig

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_gpu)]
CPU = torch.device("cpu")


def make_boards(kind, config, count):
    if kind == "batch":
        return BatchEnv([Episodes(config, count)], CPU)
    return TorchVecEnv(config, count, torch.device(kind), fast=False)


def drawn(count, device="cpu", **arguments):
    boards = make_boards(device, EnvConfig(**arguments), count)
    boards.reset(0)
    return boards.observe()[0].cpu().numpy()


@pytest.mark.parametrize("kind", ["batch", *DEVICES])
@pytest.mark.parametrize(
    ("size", "reward", "mask_undo"),
    [
        (2, "sparse", True),
        ((2, 3), "step", False),
        (4, "manhattan", True),
        (15, "misplaced", True),
        (2, "spgym", False),
        ((3, 4), "spgym", False),
    ],
)
def test_every_step_is_the_single_envs(kind, size, reward, mask_undo):
    arguments = {"size": size, "reward": reward, "mask_undo": mask_undo, "max_steps": 5}
    arguments |= {"scramble_depth": (1, 3), "invalid_penalty": 0.5}
    boards = make_boards(kind, EnvConfig(**arguments), 8)
    boards.reset(0)
    envs = [gym.make("SlidePuzzle-v0", **arguments) for _ in range(8)]
    ended, lengths, endings = [True] * 8, [0] * 8, Counter()
    for actions in np.random.default_rng(0).integers(4, size=(60, 8)):
        tiles, masks = (tensor.cpu().numpy() for tensor in boards.observe())
        outcome = boards.step(torch.tensor(actions, device=boards.observe()[0].device))
        cut_off = iter(boards.take_cut_off().tolist())
        for i, env in enumerate(envs):
            lengths[i] = 1 if ended[i] else lengths[i] + 1
            if ended[i]:
                env.reset(options={"board": tiles[i]})
            assert env.board.tiles == tuple(tiles[i])
            assert (env.action_masks() == masks[i]).all()
            reached, paid, solved, truncated, _ = env.step(actions[i])
            expected = [pytest.approx(paid), solved, truncated, lengths[i]]
            assert not truncated or next(cut_off) == reached.tolist()
            assert [part[i].tolist() for part in outcome] == expected
            ended[i] = solved or truncated
            endings.update(solved=solved, truncated=truncated)
        assert next(cut_off, None) is None
    assert endings["solved"]
    assert endings["truncated"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("size", "depth"), [((2, 3), "uniform"), (3, (1, 5))])
def test_starts_have_the_envs_odds(device, size, depth):
    count = 100_000
    env = gym.make_vec("SlidePuzzle-v0", count, size=size, scramble_depth=depth)
    theirs = Counter(map(bytes, env.reset(seed=0)[0].astype(np.uint8)))
    ours = Counter(map(bytes, drawn(count, device, size=size, scramble_depth=depth)))
    assert ours.keys() == theirs.keys()
    for board, times in theirs.items():
        assert abs(ours[board] - times) < 5 * (ours[board] + times) ** 0.5


@pytest.mark.parametrize("shape", [(4, 4), (5, 5), (3, 4), (4, 3), (15, 15)])
def test_uniform_starts_are_solvable(shape):
    assert rules.solvable(drawn(200, size=shape, scramble_depth="uniform"), shape).all()


def test_starts_come_from_pools():
    exact = drawn(100, scramble_depth=(7, 8), exact_depth=True)
    assert {distance(Board(tiles)) for tiles in exact} == {7, 8}
    given = [(1, 2, 0, 3), (1, 0, 3, 2)]
    assert set(map(tuple, drawn(50, size=2, start_boards=given).tolist())) == set(given)


def test_starts_of_an_unlisted_depth_are_made_afresh():
    mixed = drawn(40, size=4, scramble_depth=(19, 22), exact_depth=True)
    assert {distance(Board(tiles)) for tiles in mixed} == {19, 20, 21, 22}
    deep = drawn(1000, size=4, scramble_depth=30, exact_depth=True)
    assert len(np.unique(deep, axis=0)) == len(deep)


def test_restored_boards_go_on_exactly():
    one, other = (make_boards("cpu", EnvConfig(max_steps=4), 8) for _ in range(2))
    one.reset(0)
    other.reset(1)
    actions = torch.randint(4, (300, 8), generator=torch.Generator().manual_seed(0))
    for row in actions[:10]:
        one.step(row)
    other.load_state_dict(one.state_dict())
    for row in actions[10:]:
        assert all(map(torch.equal, one.step(row), other.step(row)))


@pytest.mark.parametrize("kind", ["batch", *DEVICES])
def test_restarting_some_boards_leaves_the_others_in_play(kind):
    config = EnvConfig(size=4, scramble_depth="uniform", mask_undo=True)
    (boards := make_boards(kind, config, 8)).reset(0)
    boards.step(boards.observe()[1].int().argmax(dim=1))
    before = boards.observe()[0].clone()
    assert boards.restart(5 / 8).tolist() == [True] * 5 + [False] * 3
    tiles, masks = boards.observe()
    assert (tiles != before).any(dim=1).tolist() == [True] * 5 + [False] * 3
    valid = [len(Board(board).valid_moves()) for board in tiles.tolist()]
    assert (np.array(valid) - masks.sum(dim=1).tolist()).tolist() == [0] * 5 + [1] * 3
    assert boards.step(masks.int().argmax(dim=1)).lengths.tolist() == [1] * 5 + [2] * 3


@pytest.mark.parametrize("network", ["mlp", "relational"])
def test_what_cuda_compiles_traces_whole_and_trains_in_bf16(monkeypatch, network):
    def traced(function, device, wanted):
        return torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=False)

    monkeypatch.setattr("slide_agents._utils.cuda.compiled", traced)
    monkeypatch.setattr("slide_agents.training.trainer.has_bf16", lambda device: True)
    monkeypatch.setattr(Network, "embed", Network.embed_by_product)
    model = trainer(size=3, network=network, curriculum=False, scramble_depth=1, max_steps=1)
    model.envs = TorchVecEnv(model.curriculum.envs[0], model.config.n_envs, model.device, fast=True)
    model.envs.reset(0)
    assert iterate(model, 30).outcomes.solved.float().mean() > 0.8


@needs_gpu
@pytest.mark.parametrize("network", ["mlp", "relational"])
def test_cuda_graphs_change_no_result(monkeypatch, network):
    monkeypatch.setattr("slide_agents._utils.cuda._can_compile", lambda device: False)
    plain, graphed = (
        iterate(trainer("cuda", compile=fast, network=network), 6) for fast in (False, True)
    )
    torch.testing.assert_close(plain.actor_critic.state_dict(), graphed.actor_critic.state_dict())


@needs_gpu
def test_a_gpu_run_learns_and_can_go_on_anywhere(tmp_path):
    train("2x3", out=tmp_path, device="cuda", steps=150_000)
    assert evaluate(train(out=tmp_path, resume=True, steps=300_000)).summary()["solved"] == 359
    before = weights_of(tmp_path)["embedding"]
    train(out=tmp_path, resume=True, steps=310_000, device=TINY["device"])
    assert not torch.equal(before, weights_of(tmp_path)["embedding"])


@needs_gpu
def test_value_iteration_learns_on_a_gpu(tmp_path):
    agent = train("2x3", algo="vi", out=tmp_path, device="cuda", steps=100_000)
    assert evaluate(agent).summary()["solved"] == 359
