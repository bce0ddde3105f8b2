"""A trained network that plays the puzzle."""

import copy
import io
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO
from torch import Tensor

from slide_agents import storage
from slide_agents.beam import beam_search
from slide_agents.blueprint import Blueprint
from slide_agents.devices import as_device
from slide_agents.greedy import Attempts, play_out
from slide_agents.network import mask_logits
from slide_agents.policy import answers_of, stock_model
from slide_agents.tensor_rules import TensorRules
from slide_agents.values import moves_to_go
from slide_env import Action, Board, Solution, rules
from slide_env._utils.checks import refuse, whole_number
from slide_env.board import as_board
from slide_env.rules import NO_MOVE, Shape, Tiles, as_action, shape_name
from slide_env.starts import as_tiles, is_one_board, require_solvable

_FLOATS_AT_ONCE = {"cpu": 1 << 21, "cuda": 1 << 26}


def load(agent: str | os.PathLike[str], device: str = "cpu") -> "Agent":
    """The agent in a run folder, or the shipped `"3x3"`, `"4x4"` or `"5x5"`. Unpickles nothing."""
    path, place = storage.locate(agent), as_device(device)
    tensors, about = storage.read_tensors(path)
    with storage.blaming(path):
        blueprint = Blueprint(**about["blueprint"])
        return Agent(blueprint, storage.under("network", tensors), about["steps"], place)


class Agent:
    """A policy and its value estimate, from `train` or `load`.

    Attributes:
        model: A stock sb3-contrib `MaskablePPO` with these weights.
        shape: The `(rows, cols)` that it plays.
    """

    def __init__(
        self, blueprint: Blueprint, weights: dict[str, Tensor], steps: int, device: torch.device
    ) -> None:
        self._blueprint = blueprint
        self.shape: Shape = blueprint.env.shape
        self.model: MaskablePPO = stock_model(blueprint, weights, device)
        self.model.num_timesteps = whole_number("steps", steps, 0)
        self._rules = TensorRules(blueprint.env, device)

    def __repr__(self) -> str:
        return f"<Agent for {shape_name(self.shape)}, after {self.model.num_timesteps:,} steps>"

    @property
    def env_kwargs(self) -> dict[str, Any]:
        """`gym.make("SlidePuzzle-v0", **these)` is the env that this agent expects."""
        stored = copy.deepcopy(self._blueprint.env_kwargs)
        return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}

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
        table = rules.move_masks(self.shape, self._blueprint.env.mask_undo)
        masks = table[tiles.argmin(axis=1), _as_last_moves(last_moves, len(tiles))]
        logits, to_go = self._judge(self._tensor(tiles))
        return self._masked(logits, masks).exp().cpu().numpy(), to_go.cpu().numpy()

    def solve(self, board: Board, beam_width: int = 1) -> Solution:
        """Play the policy's best move each time, or search with a wider beam.

        Where it loops or runs out of steps, the solution has `solved=False`.
        """
        board = as_board(board, self.shape)
        return self.play(np.array([board.tiles], np.uint8), beam_width).solution(0, board)

    def play(self, tiles: Tiles, beam_width: int = 1) -> Attempts:
        """`solve` for `(N, cells)` boards at once, as arrays."""
        beam_width = whole_number("beam_width", beam_width, 1)
        tiles, env = as_tiles(self.shape, tiles, "boards"), self._blueprint.env
        require_solvable(self.shape, tiles, "boards")
        if beam_width > 1:
            return beam_search(self._to_go, self._rules, tiles, beam_width, env.max_steps)

        def choose(tiles: Tiles, last: NDArray[Any], masks: NDArray[np.bool_]) -> NDArray[Any]:
            # Solutions merge as they near the goal, so many boards in play are the same.
            whole = np.ascontiguousarray(tiles).view(f"V{env.cells}")[:, 0]
            _, distinct, places = np.unique(whole, return_index=True, return_inverse=True)
            logits = self._answer(self._tensor(tiles[distinct]))[0][self._tensor(places)]
            return self._masked(logits, masks).argmax(dim=1).cpu().numpy()

        return play_out(choose, tiles, env, deterministic=True)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the weights, which `load` opens, and a `model.zip` for `MaskablePPO.load`."""
        path = Path(folder).expanduser()
        taken = (storage.WEIGHTS, storage.CHECKPOINT, storage.MODEL_ZIP)
        if not overwrite and any((path / name).exists() for name in taken):
            raise ValueError(f"{path} already holds an agent: pass overwrite=True to replace it")
        with storage.writing(path):
            path.mkdir(parents=True, exist_ok=True)
        archive = io.BytesIO()
        self.model.save(archive)
        storage.replace_file(path / storage.MODEL_ZIP, archive.getvalue())
        weights = storage.prefixed("network", answers_of(self.model).network.state_dict())
        about = {"blueprint": asdict(self._blueprint), "steps": self.model.num_timesteps}
        storage.write_tensors(path / storage.WEIGHTS, weights, about)

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.tensor(array, device=self.model.device)

    def _masked(self, logits: Tensor, masks: NDArray[np.bool_]) -> Tensor:
        return mask_logits(logits, self._tensor(masks | (not self._blueprint.masks)))

    @torch.no_grad()
    def _answer(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        """The network's logits and values, worked out in pieces that keep memory flat."""
        plan, parts = self._blueprint, []
        floats = max(plan.width, plan.hidden, plan.env.cells**2, plan.env.observer.bytes_each // 4)
        for part in tiles.split(max(1, _FLOATS_AT_ONCE[tiles.device.type] // floats)):
            if plan.sees_pixels:
                part = self._tensor(plan.env.observer.many(part.cpu().numpy()))
            parts.append(answers_of(self.model).answer(part))
        logits, values = zip(*parts, strict=True)
        return torch.cat(logits), torch.cat(values)

    def _to_go(self, tiles: Tensor) -> Tensor:
        return self._judge(tiles)[1]

    def _judge(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self._answer(tiles)
        return logits, moves_to_go(values, tiles, self._blueprint, self._rules)


def _as_last_moves(moves: Any, count: int) -> list[int]:
    if moves is None:
        return [NO_MOVE] * count
    moves = moves.tolist() if isinstance(moves, np.ndarray) else moves
    if not isinstance(moves, list | tuple) or len(moves) != count:
        raise refuse("last_moves", f"a list of {count:,}, each an action or None", moves)
    return [NO_MOVE if move is None else int(as_action(move, "last_move")) for move in moves]
