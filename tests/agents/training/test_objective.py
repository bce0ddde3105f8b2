"""The trainer's arithmetic against stock MaskablePPO's and torch's, on the same data."""

import copy

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from tiny import ROLLOUT, iterate, trainer

from slide_agents import make_vec_env
from slide_agents.agent.policy import BoardPolicy, actor_critic_of, policy_kwargs
from slide_agents.networks.mlp import Network
from slide_agents.training.optimizer import Optimizer
from slide_agents.training.ppo.objective import LOSS_TERMS, Samples, ppo_loss
from slide_env.goals import as_goal


def replayed_by_stock(ours, seed, **ppo):
    """Stock MaskablePPO, after its own rollout code has made our trainer's moves."""
    env = make_vec_env(
        ours.config.n_envs, [seed + i for i in range(16)], **ours.actor_critic.spec.env_kwargs
    )
    stock = MaskablePPO(
        BoardPolicy,
        env,
        n_steps=ours.config.n_steps,
        batch_size=ROLLOUT,
        n_epochs=1,
        gamma=ours.config.gamma,
        gae_lambda=ours.config.gae_lambda,
        ent_coef=ours.config.ent_coef,
        policy_kwargs=policy_kwargs(ours.actor_critic),
        **ppo,
    )
    actor_critic_of(stock).network.load_state_dict(ours.actor_critic.network.state_dict())
    moves = iter(ours.samples.actions)
    stock.policy.action_dist.sample = lambda: next(moves)
    stock.set_logger(Logger(None, []))
    _, callback = stock._setup_learn(ROLLOUT, None)
    stock.collect_rollouts(env, callback, stock.rollout_buffer, ours.config.n_steps)
    return stock


@pytest.mark.parametrize(
    "ppo", [{}, {"clip_range_vf": 0.05, "clip_range": 0.1, "normalize_advantage": False}]
)
def test_advantages_and_loss_equal_stock(ppo):
    short = {"scramble_depth": (1, 4), "max_steps": 3, "curriculum": False}
    ours = iterate(trainer(**short, gamma=0.9, reward_scale=1, mirror=False, **ppo), 3)
    ours.envs.reset(11)
    ours.collect(0)
    assert ours.outcomes.truncated.any()
    assert ours.outcomes.solved.any()
    stock = replayed_by_stock(ours, 11, **ppo)
    for name in ("values", "log_probs", "advantages", "returns"):
        mine = getattr(ours.samples, name).numpy()
        np.testing.assert_allclose(mine, getattr(stock.rollout_buffer, name), atol=1e-5)

    # Away from the weights that played, so that the clipping bites.
    with torch.no_grad():
        ours.actor_critic.network.head.weight.add_(torch.linspace(-1, 1, 16)).mul_(3)
    actor_critic_of(stock).network.load_state_dict(ours.actor_critic.network.state_dict())
    ours.bonuses[0].fill_(ours.config.ent_coef)
    terms = dict(
        zip(
            LOSS_TERMS,
            ours.loss(Samples._make(part.flatten(0, 1) for part in ours.samples))[1],
            strict=True,
        )
    )
    stock.train()
    assert terms["clip_fraction"] > 0
    for name, value in terms.items():
        assert float(value) == pytest.approx(stock.logger.name_to_value[f"train/{name}"], rel=1e-4)


def test_sampling_follows_the_policy_and_never_takes_a_masked_move():
    model = iterate(trainer(), 3)
    tiles = torch.tensor([[1, 0, 2, 4, 5, 3]], dtype=torch.uint8).repeat(1001, 1)
    for mask in ([True, False, True, False], [False, False, True, True]):
        masks = torch.tensor(mask).repeat(1001, 1)
        actions, log_probs, _ = model.act(tiles, masks, torch.linspace(0, 1 - 2**-24, 1001))
        assert masks[0, actions].all()
        shares = actions.bincount(minlength=4)[actions] / 1001
        torch.testing.assert_close(shares, log_probs.exp(), atol=2e-3, rtol=0)


def test_the_barrier_lifts_a_move_that_entropy_has_let_die():
    masks = torch.tensor([[True, True, False, False]] * 2)
    zeros = torch.zeros(2)
    old = Samples(zeros, masks, zeros.long(), zeros, zeros, zeros, zeros)

    def pull(*bonuses):
        logits = torch.tensor([[0.0, -30, 5, 5]] * 2, requires_grad=True)
        settings = trainer(normalize_advantage=False).hyper
        loss, _ = ppo_loss(logits, zeros, old, torch.tensor(bonuses), settings)
        return (-torch.autograd.grad(loss, logits)[0]).sum(dim=0).tolist()

    assert pull(0.1, 0) == pytest.approx([0, 0, 0, 0], abs=1e-9)
    assert pull(0, 0.1) == pytest.approx([-0.1, 0.1, 0, 0])


def test_an_entropy_bonus_replaces_the_recipes_barrier():
    assert trainer(size=3).config.barrier_coef > 0
    assert trainer(size=3, ent_coef=0.1).config.barrier_coef == 0


def test_both_bonuses_fall_to_their_last_share():
    model = trainer(ent_coef=0.4, barrier_coef=0.1, ent_decay=0.25)
    for left, expected in [(1, [0.4, 0.1]), (0, [0.1, 0.025])]:
        assert iterate(model, progress=1 - left).bonuses.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(3, 3), (3, 4)])
@pytest.mark.parametrize("embed", [Network.embed, Network.embed_by_product])
def test_the_first_layer_has_the_gradient_of_a_plain_lookup(shape, embed):
    network = Network(as_goal(None, shape), (), 8, 8, 0)
    slots = torch.randint(
        network.cells, (50, network.cells), generator=torch.Generator().manual_seed(0)
    )
    plain = network.embedding[slots + network.offsets].sum(dim=1)
    ours = embed(network, slots)
    torch.testing.assert_close(ours, plain)
    gradients = [torch.autograd.grad(x.sin().sum(), network.embedding)[0] for x in (ours, plain)]
    torch.testing.assert_close(*gradients)


def test_muon_moves_matrices_as_torch_does():
    ours = iterate(trainer(width=16, hidden=32), 2).actor_critic.network
    theirs, start = copy.deepcopy(ours), copy.deepcopy(ours)
    matrices = [p for p in theirs.blocks.parameters() if p.ndim == 2]
    optimizers = Optimizer(ours, True, 0.1), torch.optim.Muon(matrices, 0.02, 0.1)
    optimizers[0].set_rates(0, 0.02)
    rng = torch.Generator().manual_seed(0)
    for _ in range(3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn(mine.shape, generator=rng)
            other.grad = mine.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    for mine, other, first in zip(
        *(n.blocks.parameters() for n in (ours, theirs, start)), strict=True
    ):
        # torch works in bf16, which is good to about one part in a hundred.
        assert (mine - other).norm() <= 0.03 * (other - first).norm()


def test_target_kl_stops_learning_from_a_rollout():
    free, held = (iterate(trainer(n_epochs=5, target_kl=kl)) for kl in (None, 1e-6))
    steps = [int(model.optimizer.state_dict()["adam.0.step"]) for model in (free, held)]
    assert steps == [10, 1]
