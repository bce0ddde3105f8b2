"""Masked PPO with a curriculum, in plain torch: it learns the 3x3 puzzle on one CPU core."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import tyro
from torch import Tensor, nn
from torch.distributions import Categorical

from slide_agents import RunLog


@dataclass
class Args:
    size: tuple[int, int] = (3, 3)  # rows and columns
    steps: int = 2_200_000  # env steps in all
    seed: int = 0
    out: str | None = None  # the run's folder; by default a new one under runs/
    num_envs: int = 1024  # boards played side by side
    num_steps: int = 8  # steps on each board per rollout
    epochs: int = 1  # passes over each rollout; env steps are cheap, so fresh data beats reuse
    batch_size: int = 512  # transitions per gradient step
    width: int = 128  # units in each hidden layer
    learning_rate: float = 3e-3  # at the start; it falls linearly to zero
    gamma: float = 0.99  # discount factor
    gae_lambda: float = 0.8  # 0 trusts the critic, 1 trusts the sampled rewards
    clip_range: float = 0.2  # how far from 1 the probability ratio is worth pushing
    ent_coef: float = 0.4  # weight of the entropy bonus; it falls with the learning rate
    vf_coef: float = 0.5  # weight of the value loss
    reward_scale: float = 0.1  # keeps the critic's targets near 1 in size


class ActorCritic(nn.Module):
    """One MLP with five outputs: a logit for each of the four moves, and the state's value."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential()
        for fan_in in (inputs, width, width):
            self.body.extend([nn.Linear(fan_in, width), nn.LayerNorm(width), nn.ReLU()])
        self.actor, self.critic = nn.Linear(width, 4), nn.Linear(width, 1)
        nn.init.zeros_(self.actor.weight)  # start from a near-uniform policy

    def forward(self, obs: Tensor, masks: Tensor) -> tuple[Categorical, Tensor]:
        features = self.body(obs)
        # A masked move gets probability zero: it is never sampled and has no gradient.
        logits = self.actor(features).masked_fill(masks == 0, -1e9)
        return Categorical(logits=logits), self.critic(features).squeeze(-1)

    def value(self, obs: Tensor) -> Tensor:
        values: Tensor = self.critic(self.body(obs))
        return values.squeeze(-1)


def gae(rewards: Tensor, values: Tensor, dones: Tensor, gamma: float, lam: float) -> Tensor:
    """Advantages, as (steps, envs). `values` has one more row, for the state after the rollout."""
    advantages = torch.zeros_like(values)
    for t in reversed(range(len(rewards))):
        discount = gamma * ~dones[t]  # after an episode's end, row t + 1 belongs to the next one
        td_error = rewards[t] + discount * values[t + 1] - values[t]
        advantages[t] = td_error + discount * lam * advantages[t + 1]
    return advantages[:-1]


def main(args: Args) -> None:
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.manual_seed(args.seed)

    # The Manhattan reward hints at progress, and masking the undo rules out the shortest loops.
    env_kwargs: dict[str, Any] = {"size": args.size, "observation": "onehot"}
    env_kwargs |= {"reward": "manhattan", "mask_undo": True}
    iterations = max(1, args.steps // (args.num_envs * args.num_steps))
    budget = iterations * args.num_envs * args.num_steps
    log = RunLog(args.out, env_kwargs, settings={"algo": "ppo"} | vars(args), budget=budget)
    # Under SameStep a finished board is replaced at once, so every step is a real transition.
    envs: Any = gym.make_vec(
        "slide_env:SlidePuzzle-v0", args.num_envs, autoreset_mode="SameStep", **env_kwargs
    )
    cells = args.size[0] * args.size[1]
    depth, max_depth = 4, cells * sum(args.size)  # the last stage is uniformly random boards
    envs.set_scramble_depth((1, depth))
    envs.set_max_steps(2 * depth + 4)  # a lost agent should not wander for long
    obs, info = envs.reset(seed=args.seed)

    net = ActorCritic(obs.shape[1], args.width)
    optimizer = torch.optim.Adam(net.parameters(), args.learning_rate, fused=True)

    @torch.no_grad()
    def greedy(obs: np.ndarray, masks: np.ndarray) -> Any:
        return net(torch.tensor(obs), torch.tensor(masks))[0].mode.numpy()

    for iteration in range(iterations):
        remaining = 1 - iteration / iterations
        optimizer.param_groups[0]["lr"] = args.learning_rate * remaining

        # 1. Collect a rollout with the current policy.
        rollout, episodes, solved = [], 0, 0
        with torch.no_grad():
            for _ in range(args.num_steps):
                state, mask = torch.tensor(obs), torch.tensor(info["action_mask"])
                policy, value = net(state, mask)
                action = policy.sample()
                obs, env_reward, terminated, truncated, info = envs.step(action.numpy())
                reward = torch.tensor(env_reward * args.reward_scale, dtype=torch.float32)
                if truncated.any():
                    # A time limit is no real ending, so add the value of the board that was left.
                    # That board is in final_obs: obs already shows the next episode's first one.
                    final_obs = torch.tensor(np.stack(info["final_obs"][truncated]))
                    reward[truncated] += args.gamma * net.value(final_obs)
                done = torch.tensor(terminated | truncated)
                rollout.append((state, mask, action, policy.log_prob(action), value, reward, done))
                episodes, solved = episodes + int(done.sum()), solved + int(terminated.sum())
            last_value = net.value(torch.tensor(obs))
        columns = map(torch.stack, zip(*rollout, strict=True))
        states, masks, actions, log_probs, values, rewards, dones = columns

        # 2. Estimate how much better each action turned out than the critic expected.
        all_values = torch.cat([values, last_value[None]])
        advantages = gae(rewards, all_values, dones, args.gamma, args.gae_lambda)
        returns = advantages + values
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        # 3. Update the network on shuffled minibatches.
        for _ in range(args.epochs):
            for indices in torch.randperm(actions.numel()).split(args.batch_size):
                batch = indices // args.num_envs, indices % args.num_envs  # (step, env) pairs
                policy, value = net(states[batch], masks[batch])
                ratio = (policy.log_prob(actions[batch]) - log_probs[batch]).exp()
                # Clipping removes the incentive to move far from the policy that made the data.
                clipped = ratio.clamp(1 - args.clip_range, 1 + args.clip_range)
                policy_loss = -torch.min(ratio * advantages[batch], clipped * advantages[batch])
                value_loss = (value - returns[batch]) ** 2
                bonus = args.ent_coef * remaining * policy.entropy()  # keeps it exploring
                loss = (policy_loss + args.vf_coef * value_loss - bonus).mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(net.parameters(), 0.5)
                optimizer.step()

        # 4. Curriculum: scramble more deeply once most of the episodes that end are solved.
        if solved > 0.8 * episodes and depth < max_depth:
            depth += 1
            envs.set_scramble_depth((1, depth) if depth < max_depth else "uniform")
            envs.set_max_steps(2 * depth + 4)

        # 5. Test. The rollout's own solve rate would flatter: successes end sooner than failures.
        if iteration % max(1, iterations // 10) == 0 or iteration == iterations - 1:
            steps = (iteration + 1) * args.num_envs * args.num_steps
            report = log.test(steps, policy=greedy, name="PPO", depth=depth)
            rate = report.summary()["solve_rate"]
            print(f"step {steps:,}: depth {depth}, {rate:.1%} of the test boards solved")

    # The ratio is the moves made over the fewest possible, so 1 is perfect play.
    print(report.table(by_distance=False), f"The log is in {log.folder}", sep="\n\n")


if __name__ == "__main__":
    main(tyro.cli(Args, description=__doc__))
