"""Any network, ours or a user's, as the trainer and the agent call it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from slide_agents._utils.hooks import UserCode, describe
from slide_agents._utils.messages import spell_setting
from slide_agents.agent.spec import AgentSpec
from slide_agents.networks import ops
from slide_agents.networks.table import by_kernel, can_use_kernels
from slide_env import scrambling
from slide_env._utils.checks import require_memory
from slide_env.rng import SplitMix64

_MIRROR = (2, 3, 0, 1)  # what the flip on the diagonal makes of each action
_OUTPUTS = "(logits, values): float tensors of shapes ({0}, 4) and ({0},), for {0} boards"


class ActorCritic(ops.Portable):
    """Wraps a network with the board's symmetries, and checks what a user's network returns.

    A board is first turned to the standard goal. Under `fold`, the network then sees either
    the board or its flip on the diagonal, which leaves it half as much to learn.

    Args:
        spec: What to build.
        factory: A user's network class, if the spec names one.
        seed: For the initial weights.
        network: A network to share, in place of a new one.
    """

    mirror_cells: Tensor
    mirror_names: Tensor
    turn_cells: Tensor
    turn_names: Tensor
    turn_actions: Tensor
    sees_view = False

    def __init__(
        self, spec: AgentSpec, factory: UserCode | None = None, seed: int = 0, network: Any = None
    ) -> None:
        super().__init__()
        self.spec, self.factory = spec, factory
        self.fold, self.mirror, self.sees_pixels = spec.fold, spec.mirror, spec.sees_pixels
        self.sees_view = spec.sees_view
        goal, seen = spec.env.goal, spec.seen_goal
        self.turns = goal != seen
        tables = [*(seen.mirror or seen.to_standard)[:2], *goal.to_standard]
        if self.sees_view:  # there, a turn only reorders the entries
            from slide_env.env import view

            tables[0], tables[2] = view.turned(_MIRROR), view.turned(goal.to_standard.actions)
            self.extents = view.EXTENTS
        names = "mirror_cells", "mirror_names", "turn_cells", "turn_names", "turn_actions"
        for name, table in zip(names, tables, strict=True):
            self.register_buffer(name, torch.tensor(table).long(), persistent=False)
        if factory is not None and isinstance(factory.function, nn.Module):
            raise ValueError(
                f"{factory.label} is an instance: give its class, Net(shape) -> module"
            )
        self.network: nn.Module = network
        if network is None:
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                self.network = self._ours() if factory is None else factory(spec.env.shape)
                if factory is not None:
                    self._probe(factory)
        self.eval()

    @property
    def device(self) -> torch.device:
        return self.mirror_cells.device

    def outputs(self, inputs: Tensor, averaged: bool = False) -> tuple[Tensor, Tensor]:
        """`(N, 4)` logits and `(N,)` values. `averaged` is for playing under `mirror`."""
        if self.sees_pixels:
            return self._call(inputs)
        tiles = inputs if self.sees_view else ops.as_long(inputs)
        if self.turns:
            tiles = self._turned(tiles, self.turn_cells, self.turn_names)
        if self.fold:
            tiles, flips = self._folded_views(tiles) if self.sees_view else self._folded(tiles)
        logits, values = self._call(tiles)
        # A flip swaps UP and DOWN with LEFT and RIGHT, which rolls the logits by two.
        if self.fold:
            logits = ops.rows_where(flips, ops.roll_by_two(logits), logits)
        elif averaged:
            other, other_values = self._call(self._flipped(tiles))
            logits, values = (logits + ops.roll_by_two(other)) / 2, (values + other_values) / 2
        return ops.columns(logits, self.turn_actions) if self.turns else logits, values

    def require_finite(self, **outputs: Tensor) -> None:
        """Raise if a user's network gave a NaN. A GPU must wait for this, so hot loops skip it."""
        if self.factory is None or torch.compiler.is_compiling():
            return
        for name, tensor in self._used(**outputs).items():
            if not (finite := tensor.isfinite()).all():
                bad = "NaN" if tensor.isnan().any() else float(tensor[~finite][0])
                raise self.factory.returned(f"{bad} among its {name}", "finite numbers")

    @torch.enable_grad()
    def require_gradient(self) -> None:
        """Refuse a user's network that training could not change."""
        if self.factory is None:
            return
        with torch.random.fork_rng(devices=[]):
            logits, values = self.outputs(self._examples(2))
        used = self._used(logits=logits, values=values)
        if not any(each.requires_grad for each in used.values()):
            name = "outputs" if "logits" in used else "values"
            raise self.factory.returned(f"{name} with no gradient", "ones that it can learn")

    def clone(self) -> "ActorCritic":
        """A copy on the CPU."""
        return ActorCritic(self.spec, self.factory).with_weights(self.network.state_dict())

    def for_size(self, size: Any) -> "ActorCritic":
        """The network as it is built for another size, sharing these weights."""
        if (spec := self.spec.for_size(size)) is self.spec:
            return self
        if self.sees_view:  # every size has the same inputs
            return ActorCritic(spec, self.factory, network=self.network).to(self.device)
        fresh, other = (ActorCritic(each, self.factory) for each in (self.spec, spec))
        ours, theirs = (
            {n: [*w.shape] for n, w in each.named_parameters()} for each in (self, other)
        )
        for name in ours | theirs:
            if (has := ours.get(name, "missing")) != (needs := theirs.get(name, "missing")):
                cause = f"its weight {name} is {has}, and would have to be {needs}"
                raise self.spec.cannot_play(spec.env.shape, cause)
        # A buffer that differs between two new networks describes the board, and is not shared.
        shared, new = self.state_dict(keep_vars=True), dict(other.named_buffers())
        for name, buffer in fresh.named_buffers():
            if name not in new or not buffer.equal(new[name]):
                shared.pop(name, None)
        other.to(self.device).load_state_dict(shared, strict=False, assign=True)
        return other

    def with_weights(self, weights: Mapping[str, Tensor]) -> "ActorCritic":
        self.network.load_state_dict(weights)
        return self

    def _used(self, **outputs: Tensor) -> dict[str, Tensor]:
        return outputs if self.spec.has_policy else {"values": outputs["values"]}

    def _folded(self, tiles: Tensor) -> Any:
        """Each board or its flip, whichever comes first, and which were flipped."""
        if not can_use_kernels(tiles):
            other = self._flipped(tiles)
            flips = _comes_before(other, tiles)
            return ops.rows_where(flips, other, tiles), flips
        from slide_agents.networks import kernels

        return by_kernel(kernels.fold, tiles, self.mirror_cells, self.mirror_names)

    def _folded_views(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """A view is flipped to be wider than it is tall, or else by the blank's place."""
        rows, cols, row, col = (views[:, entry] for entry in self.extents)
        flips = (rows > cols) | ((rows == cols) & (row > col))
        if not can_use_kernels(views):
            return ops.rows_where(flips, self._flipped(views), views), flips
        from slide_agents.networks import kernels

        return by_kernel(kernels.fold_views, views, self.mirror_cells, flips), flips

    def _flipped(self, tiles: Tensor) -> Tensor:
        return self._turned(tiles, self.mirror_cells, self.mirror_names)

    def _turned(self, inputs: Tensor, cells: Tensor, names: Tensor) -> Tensor:
        moved: Tensor = ops.columns(inputs, cells)
        return moved if self.sees_view else names[moved]

    def _call(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if self.factory is None or torch.compiler.is_compiling():
            logits, values = self.network(inputs)
        else:
            with self.factory.running(describe(inputs)):
                returned = self.network(inputs.clone())  # it may change its input in place
            if not _fits(returned, len(inputs)):
                raise self.factory.returned(describe(returned), _OUTPUTS.format(len(inputs)))
            logits, values = returned
        return ops.as_float(logits), ops.as_float(values)

    def _ours(self) -> nn.Module:
        spec = self.spec
        if spec.traits.reads != ("tiles" if spec.reads_tiles else spec.env.observation):
            settings = ("network", spec.network), ("observation", spec.env.observation)
            raise ValueError(" cannot read ".join(spell_setting(*each) for each in settings))
        require_memory("the network's parameters", spec.weight_count, 8)
        network: nn.Module = spec.traits.load()(spec.seen_goal, spec.frame, *spec.layers)
        return network

    @torch.no_grad()
    def _probe(self, factory: UserCode) -> None:
        if not isinstance(self.network, nn.Module):
            raise factory.returned(describe(self.network), "a torch.nn.Module")
        for dtype in {weight.dtype for weight in self.network.parameters()} - {torch.float32}:
            if dtype.is_floating_point:
                raise factory.returned(f"a module with {dtype} weights", "one with float32 ones")
        self.network.cpu().eval()
        # No board has 7 cells, so a transposed output cannot pass; one board catches a squeeze().
        for count in (7, 1):
            logits, values = self.outputs(self._examples(count))
            self.require_finite(logits=logits, values=values)

    def _examples(self, count: int) -> Tensor:
        env, stream = self.spec.env, SplitMix64(0)
        tiles = np.array([scrambling.uniform(env.goal, stream) for _ in range(count)], np.uint8)
        return torch.from_numpy(tiles if self.spec.reads_tiles else env.observer.many(tiles))


def _fits(returned: Any, count: int) -> bool:
    return (
        isinstance(returned, tuple | list)
        and all(isinstance(part, Tensor) and part.is_floating_point() for part in returned)
        and [part.shape for part in returned] == [(count, 4), (count,)]
    )


def _comes_before(tiles: Any, other: Any) -> Any:
    """By the blank's cell, then by the first tile that differs. Stored agents depend on it."""
    blank, its_blank = ops.argmin(tiles), ops.argmin(other)
    # Two boards that differ have both a lower tile and a higher one. Which is first decides.
    lower, higher, tie = ops.argmin(tiles >= other), ops.argmin(tiles <= other), blank == its_blank
    return ops.rows_where(tie, lower, blank) < ops.rows_where(tie, higher, its_blank)


def mask_logits(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities in which masked moves are impossible. The constant is sb3-contrib's."""
    log_probs: Tensor = ops.log_softmax(ops.library_of(logits).where(masks, logits, -1e8))
    return log_probs
