"""A trained network that plays the puzzle."""

import contextlib
import copy
import io
import os
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slide_agents import hooks, inputs, migrations, storage
from slide_agents.devices import as_device
from slide_agents.envs.torch_rules import TorchRules
from slide_agents.hooks import Hook, UserCode
from slide_agents.messages import notice, spell
from slide_agents.networks.actor_critic import ActorCritic, mask_logits
from slide_agents.networks.values import fit_moves_to_go, look_ahead, moves_to_go
from slide_agents.search.greedy import Attempts, play_out
from slide_agents.spec import PPO, AgentSpec
from slide_env import Action, Board, Solution, rules
from slide_env._utils.checks import refuse, whole_number
from slide_env._utils.files import write_atomically
from slide_env.board import as_board
from slide_env.env.starts import as_tiles, is_one_board, require_solvable
from slide_env.rules import NO_MOVE, Shape, Tiles, as_action, shape_name

if TYPE_CHECKING:
    from sb3_contrib import MaskablePPO

_FLOATS_AT_ONCE = {"cpu": 1 << 21, "cuda": 1 << 26}


def load(
    agent: str | os.PathLike[str], device: str = "cpu", *, network: Hook | None = None
) -> "Agent":
    """The agent in a run folder, or a shipped one, such as `"4x4"` or `"5x5-vi"`.

    It unpickles and imports nothing, so an agent with your own network needs `network` again.
    """
    path, place = storage.locate(agent), as_device(device)
    tensors, metadata = storage.read_tensors(path)
    spec = AgentSpec.stored(metadata, path)
    if spec.algo == "ppo" and not spec.ppo:  # before format 3, only the run knew its settings
        with contextlib.suppress(OSError, ValueError, KeyError):
            settings = storage.read_settings(path.parent)
            spec = replace(spec, ppo={name: settings[name] for name in PPO})
    if hooks.is_hook(spec.network) and network is None:
        raise hooks.missing("network", spec.network, str(agent))
    if network is not None and not hooks.is_hook(spec.network):
        raise ValueError(f"{spell('network')} is for an agent with its own, and {agent} has ours")
    factory = None if network is None else UserCode("network", network)
    if network is not None and not hooks.may_be(network, spec.network):
        notice(f"{agent} was trained with {spec.network!r}, not {hooks.name_of(network)!r}")
    actor_critic = ActorCritic(spec, factory)
    with storage.errors_naming(path):
        actor_critic.with_weights(storage.under("network", tensors))
        loaded = Agent(actor_critic.to(place), metadata["steps"])
    loaded._source = path.absolute()
    return loaded


class Agent:
    """A policy and its value estimate, from `train` or `load`.

    Under value iteration, the policy is a softmax of the estimates of a board's successors.

    Attributes:
        shape: The `(rows, cols)` that it plays.
    """

    _source: Path | None = None  # its run, which says how far it got

    def __init__(self, actor_critic: ActorCritic, steps: int) -> None:
        self._actor_critic, self._spec = actor_critic, actor_critic.spec
        self._trained_steps = whole_number("steps", steps, 0)
        self._model: MaskablePPO | None = None
        self._fit: tuple[int, Tensor] | None = None
        self._rules = TorchRules(self._spec.env, actor_critic.mirror_cells.device)
        self.shape: Shape = self._spec.env.shape

    def __repr__(self) -> str:
        kind = ", by value iteration" * (self._spec.algo == "vi")
        goal = "" if self.goal.is_solved else f" to the goal {self._spec.env.goal}"
        return f"<Agent for {shape_name(self.shape)}{goal}{kind}, after {self._steps:,} steps>"

    @property
    def model(self) -> "MaskablePPO":
        """A stock sb3-contrib `MaskablePPO` that shares these weights, with the run's settings."""
        self._require_ppo()
        if self._model is None:
            from sb3_contrib import MaskablePPO

            from slide_agents.policy import sb3_view

            self._model = sb3_view(MaskablePPO, self._actor_critic)
            self._model.num_timesteps = self._trained_steps
        return self._model

    @model.setter
    def model(self, model: "MaskablePPO") -> None:
        from slide_agents.policy import answers_of

        self._require_ppo()
        self._actor_critic.network = answers_of(model).network.to(self._rules.goal.device)
        self._model, self._fit = model, None

    @property
    def env_kwargs(self) -> dict[str, Any]:
        """`gym.make("SlidePuzzle-v0", **these)` is the env that this agent expects."""
        stored = copy.deepcopy(self._spec.env_kwargs)
        return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}

    @property
    def goal(self) -> Board:
        return self._spec.env.goal.board

    def for_goal(self, goal: Any) -> "Agent":
        """An agent with these weights that plays for `goal`, a name or a board.

        Renaming the tiles and turning the board must make that goal its own. So an agent for the
        default goal serves every goal whose blank is in a corner.
        """
        if (spec := self._spec.for_goal(goal)) is self._spec:
            return self
        actor_critic = ActorCritic(spec).to(self._rules.goal.device)
        actor_critic.network = self._actor_critic.network
        other = Agent(actor_critic, self._steps)
        other._source = self._source
        return other

    def act(self, board: Board, last_move: int | None = None) -> Action:
        """The policy's best move, masked as in training. Give `last_move` wherever there is one."""
        return Action(int(self.policy_value([board], [last_move])[0].argmax()))

    def policy_value(
        self, boards: Any, last_moves: Any = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """`(N, 4)` move probabilities, and `(N,)` estimates of the moves that it still needs."""
        if is_one_board(self.shape, boards) and not hasattr(boards, "__next__"):
            boards = [boards]
        tiles = as_tiles(self.shape, boards, "boards")
        table = rules.move_masks(self.shape, self._spec.env.mask_undo)
        masks = table[tiles.argmin(axis=1), _as_last_moves(last_moves, len(tiles))]
        logits, values = self._predict(on_device := self._tensor(tiles))
        if self._spec.temperature is not None:
            logits = look_ahead(self._estimate, on_device, self._rules, self._spec.temperature)
        to_go = self._moves_to_go(values, on_device)
        return self._masked(logits, masks).exp().cpu().numpy(), to_go.cpu().numpy()

    def heuristic(self, tiles: Tiles) -> NDArray[np.float32]:
        """`(N,)` estimated moves to go, for `beam_search`, `astar` or a search of your own."""
        return self._estimate(self._tensor(as_tiles(self.shape, tiles, "tiles"))).cpu().numpy()

    def solve(self, board: Board, beam_width: int = 1) -> Solution:
        """Play the policy's best move each time, or search with a wider beam.

        Where it loops or runs out of steps, the solution has `solved=False`.
        """
        board = as_board(board, self.shape)
        return self.play(np.array([board.tiles], np.uint8), beam_width).solution(0, board)

    def play(self, tiles: Tiles, beam_width: int = 1) -> Attempts:
        """`solve` for `(N, cells)` boards at once, as arrays."""
        beam_width = whole_number("beam_width", beam_width, 1)
        tiles, env = as_tiles(self.shape, tiles, "boards"), self._spec.env
        require_solvable(env.goal, tiles, "boards")
        if beam_width > 1 or self._spec.algo == "vi":
            from slide_agents.search.beam import search_many  # greedy play need not wait for numba

            return search_many(tiles, env.goal, self.heuristic, beam_width, env.max_steps)

        def choose(tiles: Tiles, last: NDArray[Any], masks: NDArray[np.bool_]) -> NDArray[Any]:
            # Solutions merge as they near the goal, so many boards in play are the same.
            whole = np.ascontiguousarray(tiles).view(f"V{env.cells}")[:, 0]
            _, distinct, places = np.unique(whole, return_index=True, return_inverse=True)
            logits = self._predict(self._tensor(tiles[distinct]))[0][self._tensor(places)]
            return self._masked(logits, masks).argmax(dim=1).cpu().numpy()

        return play_out(choose, tiles, env, deterministic=True)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the weights, which `load` opens, and under PPO a `model.zip` for SB3."""
        path = Path(folder).expanduser()
        taken = (storage.WEIGHTS, storage.CHECKPOINT, storage.MODEL_ZIP)
        if not overwrite and any((path / name).exists() for name in taken):
            raise ValueError(f"{path} already holds an agent: pass overwrite=True to replace it")
        if (path / storage.REPLACED).is_dir():
            raise ValueError(f"the run in {path} is being replaced: resume it, or save elsewhere")
        spec, image = self._spec, self._spec.env_kwargs.get("image")
        if image is not None and Path(image).exists():
            spec = spec.with_image(inputs.keep("image", Path(image), path))
        metadata = {"spec": spec.for_folder(path), "steps": self._steps}
        storage.write_tensors(path / storage.WEIGHTS, self._actor_critic.state_dict(), metadata)
        (path / storage.MODEL_ZIP).unlink(missing_ok=True)
        if spec.algo != "ppo":
            return
        archive = io.BytesIO()
        try:
            self.model.save(archive)
        except Exception as error:  # pickling a user's class can raise anything
            notice(f"{path} has no {storage.MODEL_ZIP}, since SB3 cannot pickle the model: {error}")
        else:
            write_atomically(path / storage.MODEL_ZIP, archive.getvalue())

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_blueprint" not in state:
            vars(self).update(state)
            return
        # A pickle from before format 3, when the model owned the network.
        old, model = vars(state["_blueprint"]), state["model"]
        stored = {field.name: old[field.name] for field in fields(AgentSpec) if field.name in old}
        weights = model.policy.features_extractor.network.state_dict()
        actor_critic = ActorCritic(AgentSpec(**migrations.spec(stored))).with_weights(weights)
        Agent.__init__(self, actor_critic.to(model.device), model.num_timesteps)

    @property
    def _steps(self) -> int:
        return self._trained_steps if self._model is None else self._model.num_timesteps

    def _require_ppo(self) -> None:
        if self._spec.algo != "ppo":
            raise AttributeError(
                "this agent has no SB3 model: value iteration learns no policy for PPO to hold. "
                "Use its act, solve and heuristic, or train(from_=..., algo='ppo')"
            )

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self._rules.goal.device)

    def _masked(self, logits: Tensor, masks: NDArray[np.bool_]) -> Tensor:
        return mask_logits(logits, self._tensor(masks | (not self._spec.masks)))

    @torch.no_grad()
    def _predict(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        """The network's logits and values, worked out in pieces that keep memory flat."""
        spec, actor_critic, parts = self._spec, self._actor_critic, []
        if actor_critic.network.training:  # as `model.learn` leaves it
            actor_critic.eval()
        floats = max(*spec.layers, spec.env.cells**2, spec.env.observer.bytes_each // 4)
        for part in tiles.split(max(1, _FLOATS_AT_ONCE[tiles.device.type] // floats)):
            if spec.sees_pixels:
                part = self._tensor(spec.env.observer.many(part.cpu().numpy()))
            parts.append(actor_critic.predict(part))
        logits, values = (torch.cat(outputs) for outputs in zip(*parts, strict=True))
        actor_critic.require_finite(logits=logits, values=values)
        return logits, values

    def _estimate(self, tiles: Tensor) -> Tensor:
        return self._moves_to_go(self._predict(tiles)[1], tiles)

    def _moves_to_go(self, values: Tensor, tiles: Tensor) -> Tensor:
        return moves_to_go(values, tiles, self._spec, self._rules, self._value_fit())

    def _value_fit(self) -> Tensor | None:
        if self._spec.reward is None:
            return None
        if self._fit is None or self._fit[0] != self._steps:
            fit = fit_moves_to_go(self.play, lambda tiles: self._predict(tiles)[1], self._rules)
            self._fit = self._steps, fit
        return self._fit[1]


def _as_last_moves(moves: Any, count: int) -> list[int]:
    if moves is None:
        return [NO_MOVE] * count
    moves = moves.tolist() if isinstance(moves, np.ndarray) else moves
    if not isinstance(moves, list | tuple) or len(moves) != count:
        raise refuse("last_moves", f"a list of {count:,}, each an action or None", moves)
    return [NO_MOVE if move is None else int(as_action(move, "last_move")) for move in moves]
