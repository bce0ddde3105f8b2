"""PPO's arithmetic, on whole tensors. The tests hold it equal to stock MaskablePPO's."""

from typing import NamedTuple

import torch
from torch import Tensor

from slide_agents.agent.actor_critic import mask_logits

LOSS_TERMS = ["loss", "policy_gradient_loss", "value_loss", "entropy_loss"]
LOSS_TERMS += ["approx_kl", "clip_fraction"]


class Samples(NamedTuple):
    """What the loss needs of each step."""

    inputs: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    advantages: Tensor
    returns: Tensor


class Hyperparameters(NamedTuple):
    """What an update uses. They are the config's, unless a callback has changed them."""

    clip_range: float
    clip_range_vf: float | None
    vf_coef: float
    normalize_advantage: bool
    ent_coef: float
    max_grad_norm: float
    target_kl: float | None
    n_epochs: int
    batch_size: int
    gamma: float
    gae_lambda: float


def gae(
    rewards: Tensor, values: Tensor, last_values: Tensor, done: Tensor, gamma: float, lam: float
) -> Tensor:
    """Generalised advantage estimates for `(steps, envs)` tensors."""
    carry = gamma * ~done
    result = rewards + carry * torch.cat([values[1:], last_values[None]]) - values
    for step in reversed(range(len(result) - 1)):
        result[step].addcmul_(carry[step], result[step + 1], value=lam)
    return result


def ppo_loss(
    logits: Tensor, values: Tensor, old: Samples, bonuses: Tensor, settings: Hyperparameters
) -> tuple[Tensor, Tensor]:
    """The loss, and the `LOSS_TERMS` for the log. `bonuses` are `ent_coef` and `barrier_coef`."""
    clip, value_clip = settings.clip_range, settings.clip_range_vf
    log_probs = mask_logits(logits, old.masks)
    log_ratio = log_probs.gather(1, old.actions[:, None])[:, 0] - old.log_probs
    ratio, advantages = log_ratio.exp(), old.advantages
    if settings.normalize_advantage:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    clipped_ratio = ratio.clamp(1 - clip, 1 + clip)
    policy_loss = -torch.minimum(advantages * ratio, advantages * clipped_ratio).mean()
    if value_clip is not None:
        values = old.values + (values - old.values).clamp(-value_clip, value_clip)
    value_loss = (values - old.returns).square().mean()
    entropy_loss = (log_probs.exp() * log_probs).sum() / len(values)
    # Entropy's pull on a move vanishes with the move's probability. The barrier's does not.
    barrier_loss = -(log_probs * old.masks).sum() / len(values)
    loss = policy_loss + bonuses[0] * entropy_loss + bonuses[1] * barrier_loss
    loss = loss + settings.vf_coef * value_loss
    with torch.no_grad():
        kl = (ratio - 1 - log_ratio).mean()
        clipped = ((ratio - 1).abs() > clip).float().mean()
        return loss, torch.stack([loss, policy_loss, value_loss, entropy_loss, kl, clipped])
