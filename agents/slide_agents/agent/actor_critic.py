"""Any network, ours or a user's, as the trainer and the agent call it."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from slide_agents._utils.hooks import UserCode, describe
from slide_agents._utils.messages import spell_setting
from slide_agents.agent.spec import AgentSpec
from slide_agents.networks.table import can_use_kernels
from slide_env import scrambling
from slide_env._utils.checks import require_memory
from slide_env.rng import SplitMix64

_MIRROR = (2, 3, 0, 1)  # what the flip on the diagonal makes of each action
_OUTPUTS = "(logits, values): float tensors of shapes ({0}, 4) and ({0},), for {0} boards"


class ActorCritic(nn.Module):
    """Wraps a network with the board's symmetries, and checks what a user's network returns.

    A board is first turned to the standard goal (the view). Under `fold`, the network then sees
    either the board or its flip on the diagonal, which leaves it half as much to learn.

    Args:
        spec: What to build.
        factory: A user's network class, if the spec names one.
        seed: For the initial weights.
        network: A network to share, in place of a new one.
    """

    mirror_cells: Tensor
    mirror_names: Tensor
    view_cells: Tensor
    view_names: Tensor
    view_actions: Tensor
    sees_view = False

    def __init__(
        self, spec: AgentSpec, factory: UserCode | None = None, seed: int = 0, network: Any = None
    ) -> None:
        super().__init__()
        self.spec, self.factory = spec, factory
        self.fold, self.mirror, self.sees_pixels = spec.fold, spec.mirror, spec.sees_pixels
        self.sees_view = spec.sees_view
        goal, seen = spec.env.goal, spec.seen_goal
        self.has_view = goal != seen
        tables = [*(seen.mirror or seen.to_standard)[:2], *goal.to_standard]
        if self.sees_view:  # there, a turn only reorders the entries
            from slide_env.env import view

            tables[0], tables[2] = view.turned(_MIRROR), view.turned(goal.to_standard.actions)
            self.extents = view.EXTENTS
        names = "mirror_cells", "mirror_names", "view_cells", "view_names", "view_actions"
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
        tiles = inputs if self.sees_view else inputs.long()
        if self.has_view:
            tiles = self._turned(tiles, self.view_cells, self.view_names)
        if self.fold:
            tiles, flips = self._folded(tiles)
        logits, values = self._call(tiles)
        # A flip swaps UP and DOWN with LEFT and RIGHT, which rolls the logits by two.
        if self.fold:
            logits = torch.where(flips[:, None], logits.roll(2, dims=1), logits)
        elif averaged:
            other, other_values = self._call(self._flipped(tiles))
            logits, values = (logits + other.roll(2, dims=1)) / 2, (values + other_values) / 2
        return logits[:, self.view_actions] if self.has_view else logits, values

    def require_finite(self, **outputs: Tensor) -> None:
        """Raise if a user's network gave a NaN. A GPU must wait for this, so hot loops skip it."""
        for name, tensor in outputs.items():
            is_used = name == "values" or self.spec.algo != "vi"
            if self.factory and is_used and not (finite := tensor.isfinite()).all():
                bad = "NaN" if tensor.isnan().any() else float(tensor[~finite][0])
                raise self.factory.returned(f"{bad} among its {name}", "finite numbers")

    @torch.enable_grad()
    def require_gradient(self) -> None:
        """Refuse a user's network that training could not change."""
        if self.factory is None:
            return
        with torch.random.fork_rng(devices=[]):
            outputs = self.outputs(self._examples(2))
        name, learned = ("values", outputs[1:]) if self.spec.algo == "vi" else ("outputs", outputs)
        if not any(each.requires_grad for each in learned):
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

    def _folded(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        """Each board or its flip, whichever comes first, and which were flipped."""
        if self.sees_view:
            return self._folded_views(tiles)
        if not can_use_kernels(tiles):
            other = self._flipped(tiles)
            flips = _comes_before(other, tiles)
            return torch.where(flips[:, None], other, tiles), flips
        from slide_agents.networks import kernels

        folded, flipped = np.empty(tiles.shape, np.int64), np.empty(len(tiles), np.bool_)
        tables = self.mirror_cells.numpy(), self.mirror_names.numpy()
        kernels.fold(tiles.contiguous().numpy(), *tables, folded, flipped)
        return torch.from_numpy(folded), torch.from_numpy(flipped)

    def _folded_views(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """A view is flipped to be wider than it is tall, or else by the blank's place."""
        rows, cols, row, col = (views[:, entry] for entry in self.extents)
        flips = (rows > cols) | ((rows == cols) & (row > col))
        if not can_use_kernels(views):
            return torch.where(flips[:, None], self._flipped(views), views), flips
        from slide_agents.networks import kernels

        arrays = (each.numpy() for each in (views.contiguous(), self.mirror_cells, flips))
        return torch.from_numpy(kernels.fold_views(*arrays)), flips

    def _flipped(self, tiles: Tensor) -> Tensor:
        return self._turned(tiles, self.mirror_cells, self.mirror_names)

    def _turned(self, inputs: Tensor, cells: Tensor, names: Tensor) -> Tensor:
        return inputs.index_select(1, cells) if self.sees_view else names[inputs[:, cells]]

    def _call(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        if self.factory is None or torch.compiler.is_compiling():
            logits, values = self.network(inputs)
        else:
            with self.factory.running(describe(inputs)):
                returned = self.network(inputs.clone())  # it may change its input in place
            if not _fits(returned, len(inputs)):
                raise self.factory.returned(describe(returned), _OUTPUTS.format(len(inputs)))
            logits, values = returned
        return logits.float(), values.float()

    def _ours(self) -> nn.Module:
        spec = self.spec
        kind = import_module(f"slide_agents.networks.{spec.network}").Network
        if kind.reads != ("tiles" if spec.reads_tiles else spec.env.observation):
            settings = ("network", spec.network), ("observation", spec.env.observation)
            raise ValueError(" cannot read ".join(spell_setting(*each) for each in settings))
        require_memory("the network's parameters", spec.weight_count, 8)
        network: nn.Module = kind(spec.seen_goal, spec.frame, *spec.layers)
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


def _comes_before(tiles: Tensor, other: Tensor) -> Tensor:
    """By the blank's cell, then by the first tile that differs. Stored agents depend on it."""
    blanks = tiles.int().argmin(dim=1, keepdim=True) - other.int().argmin(dim=1, keepdim=True)
    gaps = torch.cat([blanks, tiles - other], dim=1)
    return gaps.gather(1, (gaps != 0).int().argmax(dim=1, keepdim=True))[:, 0] < 0


def mask_logits(logits: Tensor, masks: Tensor) -> Tensor:
    """Log-probabilities in which masked moves are impossible. The constant is sb3-contrib's."""
    return torch.where(masks, logits, -1e8).log_softmax(dim=1)
