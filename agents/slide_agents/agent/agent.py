"""A trained network that plays the puzzle."""

import copy
import io
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from slide_agents._utils import hooks
from slide_agents._utils.devices import as_device
from slide_agents._utils.hooks import Hook, UserCode
from slide_agents._utils.messages import notice, spell
from slide_agents.agent.actor_critic import ActorCritic
from slide_agents.agent.spec import AgentSpec
from slide_agents.agent.values import PolicyValue
from slide_agents.files import formats, storage
from slide_agents.networks.numpy_form import NumpyForm
from slide_agents.search.beam import local_beam, search_many
from slide_agents.search.greedy import (
    Array,
    Attempts,
    BestLogit,
    Chooser,
    Noise,
    play_out,
    sampling,
)
from slide_agents.search.heuristic import Guide, best_successors
from slide_env import Action, Board, Solution, rules, scrambling
from slide_env._utils.checks import refuse, whole_number
from slide_env._utils.files import write_atomically
from slide_env.arrays import as_tiles, is_one_board, require_solvable
from slide_env.board import as_board
from slide_env.rng import SplitMix64
from slide_env.rules import NO_MOVE, Shape, Size, Tiles, as_action, shape_name

if TYPE_CHECKING:
    from sb3_contrib import MaskablePPO

_FLOATS_ON_CPU, _FLOATS_ON_GPU = 1 << 21, 1 << 26  # in one layer, for one call of the network
_GAMES_TO_FIT = 1024
_BOARDS_FOR_NUMPY, _WORK_FOR_NUMPY = 64, 1 << 20  # on more, torch is quicker. Work is in one layer


def load(
    agent: str | os.PathLike[str], device: str = "cpu", *, network: Hook | None = None
) -> "Agent":
    """Open a stored agent. Nothing is unpickled or imported, so a stranger's file is safe.

    Args:
        agent: A run folder, a weights file, or a shipped agent's name, such as `"4x4"`.
        device: `"cpu"`, `"cuda"`, `"cuda:1"`, or `"auto"` for a GPU if there is one.
        network: The class or `module:name` of your own network, if the agent was trained with one.
    """
    path, place = storage.locate(agent), as_device(device)
    tensors, metadata = storage.read_tensors(path)
    spec = AgentSpec.stored(metadata, path)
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
        return Agent(actor_critic.to(place), metadata["steps"], path.absolute())


class Agent:
    """A policy and its value estimate, from `train` or `load`.

    Under value iteration, the policy is a softmax of the estimates of a board's successors.

    Attributes:
        shape: The `(rows, cols)` that it plays.
        goal: The board that it plays towards.
        heuristic: A function from `(N, cells)` tiles to `(N,)` estimated moves to go, for
            `beam_search`, `astar` or a search of your own. It has a `shape`, `goal` and `for_goal`.
        spec: Everything about the agent except its weights.
        source: The weights file or run folder that it came from, or None.
    """

    def __init__(self, actor_critic: ActorCritic, steps: int, source: Path | None = None) -> None:
        self.spec, self.source = actor_critic.spec, source
        self.shape, self.goal = self.spec.env.shape, self.spec.env.goal.board
        self._actor_critic, self._answers = actor_critic, PolicyValue(actor_critic)
        self._numpy_form, (width, hidden, _) = NumpyForm(self._answers), self.spec.layers
        few = min(_BOARDS_FOR_NUMPY, _WORK_FOR_NUMPY // (width * hidden))
        self._few = 0 if actor_critic.factory else few
        # Kernels give only values, so they can stand in for a network that has no policy.
        self._is_compiled = self.spec.traits.has_kernels and not self.spec.has_policy
        beam = self._own_beam if self._is_compiled else None
        # The view hides most of a large board, so its values alone would lead a beam astray.
        logits = partial(self._logits, pictures=None) if self.spec.traits.reads == "view" else None
        self.heuristic = Guide(self._estimate, self.goal, self._guide_for, beam, logits)
        self._trained_steps = whole_number("steps", steps, 0)
        self._fitted_steps: int | None = None
        self._model: MaskablePPO | None = None
        self._other_sizes: dict[Shape, Agent] = {}

    def __repr__(self) -> str:
        goal = "" if self.goal.is_solved else f" to the goal {self.spec.env.goal}"
        kind = "" if self.spec.has_policy else ", by value iteration"
        return f"<Agent for {shape_name(self.shape)}{goal}{kind}, after {self.steps:,} steps>"

    @property
    def steps(self) -> int:
        """The number of env steps that it has trained for."""
        return self._trained_steps if self._model is None else self._model.num_timesteps

    @property
    def env_kwargs(self) -> dict[str, Any]:
        """`gym.make("SlidePuzzle-v0", **these)` is the env that this agent expects."""
        stored = copy.deepcopy(self.spec.env_kwargs)
        return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}

    @property
    def model(self) -> "MaskablePPO":
        """A stock sb3-contrib `MaskablePPO` that shares these weights, with the run's settings.

        Assign a model from the run's `model.zip` to give the agent its weights and its device.
        """
        policy = self._sb3_policy()
        if self._model is None:
            self._model = policy.sb3_view(policy.MaskablePPO, self._actor_critic)
            self._model.num_timesteps = self._trained_steps
        return self._model

    @model.setter
    def model(self, model: "MaskablePPO") -> None:
        theirs = self._sb3_policy().actor_critic_of(model)
        shapes = [[w.shape for w in one.parameters()] for one in (theirs, self._actor_critic)]
        if shapes[0] != shapes[1]:
            raise ValueError("the model's network is not this agent's: its weights differ in shape")
        shared = ActorCritic(self.spec, self._actor_critic.factory, network=theirs.network)
        Agent.__init__(self, shared.to(theirs.device), model.num_timesteps, self.source)
        self._model = model

    def for_goal(self, goal: Any) -> "Agent":
        """An agent with these weights that plays towards `goal`, a name or a board.

        Renaming the tiles and turning the board must make that goal the agent's own. So an agent
        for the default goal serves every goal whose blank is in a corner.
        """
        return self._with_spec(self.spec.for_goal(goal))

    def for_size(self, size: Size | str) -> "Agent":
        """An agent with these weights that plays boards of another size, such as 6 or `"3x5"`.

        The `view` and `local` networks fit every size. So does your own, if its weights have the
        same shapes on both. Any other raises `ValueError`.
        """
        other = self._actor_critic.for_size(size)
        return self if other is self._actor_critic else Agent(other, self.steps, self.source)

    def with_image(self, image: Any) -> "Agent":
        """An agent with these weights that is shown other pictures, given as the env's `image`."""
        return self._with_spec(self.spec.with_image(image))

    def act(self, board: Board, last_move: Any = ...) -> Action:
        """The move that `solve` makes from this board. It keeps no state.

        Args:
            board: The board to move on.
            last_move: The action that led to `board`, or None at the start of a game. Most agents
                are trained never to undo a move, and they require it.
        """
        board, own = self._read(board)
        spec, tiles = own.spec, np.array([board.tiles], np.uint8)
        if last_move is ... and spec.masks and spec.env.mask_undo:
            raise ValueError(
                "this agent never undoes a move, so it needs last_move: call "
                "act(board, last_move), with None at the start of a game"
            )
        masks = own._masks(tiles, None if last_move is ... else [last_move])
        return Action(own._chooser()(tiles, None, masks, None).item())

    def policy_value(
        self, boards: Any, last_moves: Any = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """`(N, 4)` move probabilities and `(N,)` estimated moves to go.

        Args:
            boards: One board or many, in any form.
            last_moves: For each board, the action that led to it or None. Its undo is masked if it
                was in training.
        """
        if isinstance(boards, Board):  # it needs no checks
            if boards.shape != self.shape:
                return self._read(boards)[1].policy_value(boards, last_moves)
            tiles = np.array([boards.tiles], np.uint8)
        else:
            is_one = is_one_board(self.shape, boards) and not hasattr(boards, "__next__")
            tiles = as_tiles(self.shape, [boards] if is_one else boards, "boards")
        self._fit()
        probabilities, moves = self._ask(PolicyValue.forward, tiles, self._masks(tiles, last_moves))
        return probabilities, moves

    def solve(
        self, board: Board, beam_width: int = 1, *, temperature: float = 0, seed: int | None = None
    ) -> Solution:
        """Play the best move each time, or with a wider beam, `beam_search` by `heuristic`.

        If the agent loops or runs out of steps, the solution has `solved=False`. A board of another
        size is played by `for_size`, here, in `act` and in `policy_value`.

        A `temperature` above 0 draws each move: 1 by the probabilities of `policy_value`, and a
        lower one nearer to greedy play. The same `seed` gives the same game.
        """
        board, own = self._read(board)
        tiles = np.array([board.tiles], np.uint8)
        return own.play(tiles, beam_width, temperature=temperature, seed=seed).solution(0, board)

    def play(
        self,
        tiles: Tiles,
        beam_width: int = 1,
        *,
        pictures: Any = None,
        temperature: float = 0,
        seed: int | None = None,
    ) -> Attempts:
        """`solve` for `(N, cells)` boards at once, with the results as arrays.

        An agent on pixels sees each board cut from the picture with its index in `pictures`. By
        default that is the first picture.
        """
        width, env = whole_number("beam_width", beam_width, 1), self.spec.env
        tiles = as_tiles(self.shape, tiles, "boards")
        require_solvable(env.goal, tiles, "boards")
        if pictures is not None:
            pictures, count = np.asarray(pictures), env.picture_count
            if pictures.shape != (len(tiles),) or not np.isin(pictures, range(count)).all():
                raise refuse("pictures", f"an index below {count:,} for each board", pictures)
            pictures = pictures.astype(np.intp)
        noise = sampling(temperature, seed, width)
        if width > 1:
            return search_many(
                tiles, env.goal, self.heuristic, width, env.max_steps, pictures=pictures
            )
        return play_out(
            self._chooser(noise), tiles, env, not noise, not self.spec.has_policy, pictures
        )

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the weights, which `load` opens, and under PPO a `model.zip` for SB3.

        Args:
            folder: Where to write them. An agent's pictures are copied there too.
            overwrite: Replace an agent that the folder already holds.
        """
        path, spec = Path(folder).expanduser(), self.spec
        taken = (storage.WEIGHTS, storage.CHECKPOINT, storage.MODEL_ZIP)
        if not overwrite and any((path / name).exists() for name in taken):
            raise ValueError(f"{path} already holds an agent: pass overwrite=True to replace it")
        if formats.folder_to_open(path) != path:  # `load` would not find what we wrote
            raise ValueError(f"the run in {path} is being replaced: resume it, or save elsewhere")
        image = spec.env_kwargs.get("image")
        if not isinstance(image, str | None):
            raise refuse("the image of an agent that is saved", "a file or a folder", image)
        if image is not None and Path(image).exists():
            pool = spec.env.pool_size, spec.env.pool_seed
            spec = spec.with_image(storage.keep("image", Path(image), path, pool))
        metadata = {"spec": spec.for_folder(path), "steps": self.steps}
        storage.write_tensors(path / storage.WEIGHTS, self._actor_critic.state_dict(), metadata)
        (path / storage.MODEL_ZIP).unlink(missing_ok=True)
        if not spec.has_policy:
            return
        archive = io.BytesIO()
        try:
            self.model.save(archive)
        except Exception as error:  # pickling a user's class can raise anything
            notice(f"{path} has no {storage.MODEL_ZIP}, since SB3 cannot pickle the model: {error}")
        else:
            write_atomically(path / storage.MODEL_ZIP, archive.getvalue())

    def __getstate__(self) -> dict[str, Any]:
        """Plain data, so that a pickle names none of our other classes."""
        factory = self._actor_critic.factory
        return {
            "spec": asdict(self.spec),
            "network": factory and factory.function,
            "weights": self._actor_critic.network.state_dict(),
            "device": str(self._actor_critic.device),
            "steps": self.steps,
            "source": self.source and str(self.source),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        factory = state["network"] and UserCode("network", state["network"])
        actor_critic = ActorCritic(AgentSpec(**formats.spec(state["spec"])), factory)
        actor_critic.with_weights(state["weights"]).to(state["device"])
        source = state["source"] and Path(state["source"])
        Agent.__init__(self, actor_critic, state["steps"], source)

    def _with_spec(self, spec: AgentSpec) -> "Agent":
        if spec is self.spec:
            return self
        own = self._actor_critic
        shared = ActorCritic(spec, own.factory, network=own.network).to(own.device)
        return Agent(shared, self.steps, self.source)

    def _read(self, board: Any) -> tuple[Board, "Agent"]:
        """The board, and `for_size` of it, which is kept from one move to the next."""
        if isinstance(board, Board) and board.shape == self.shape:
            return board, self
        board = self.spec.reading(partial(as_board, board))
        if board.shape != self.shape and board.shape not in self._other_sizes:
            self._other_sizes[board.shape] = self.for_size(board.shape)
        return board, self._other_sizes.get(board.shape, self)

    def _guide_for(self, board: Any, goal: Any) -> tuple[Board, Guide]:
        board, own = self._read(board)
        return board, (own if goal is None else own.for_goal(goal)).heuristic

    def _sb3_policy(self) -> Any:
        if not self.spec.has_policy:
            raise AttributeError(
                "this agent has no SB3 model: value iteration learns no policy for PPO to hold. "
                "Use its act, solve and heuristic, or train(from_=..., algo='ppo')"
            )
        from slide_agents.agent import policy  # SB3 is slow to import

        return policy

    def _masks(self, tiles: Tiles, last_moves: Any) -> Any:
        by_last = rules.move_masks(self.shape, self.spec.env.mask_undo).take(tiles.argmin(1), 0)
        if last_moves is None:
            return by_last[:, NO_MOVE]
        moves = last_moves.tolist() if isinstance(last_moves, np.ndarray) else last_moves
        if not isinstance(moves, (list, tuple)) or len(moves) != len(tiles):
            raise refuse("last_moves", f"a list of {len(tiles):,}, each an action or None", moves)
        last = [NO_MOVE if move is None else int(as_action(move, "last_move")) for move in moves]
        return by_last[:, last[0]] if len(last) == 1 else by_last[np.arange(len(last)), last]

    def _chooser(self, noise: Noise | None = None) -> Chooser:
        """How it chooses a move with no search."""
        if self.spec.has_policy:
            return BestLogit(self._logits, self.spec.masks, noise)

        def estimate(children: Tiles, pictures: Array | None) -> Array:
            moves = self._estimate(children, pictures)
            return moves - noise(moves.shape) * (self.spec.temperature or 0) if noise else moves

        return partial(best_successors, estimate, self.spec.env.goal)

    def _logits(self, tiles: Tiles, pictures: Array | None) -> Array:
        return self._ask(PolicyValue.outputs, tiles, pictures=pictures)[0]

    def _estimate(self, tiles: Tiles, pictures: Array | None) -> NDArray[np.float32]:
        if self._is_compiled:
            from slide_env.solver.local.estimate import moves_to_go  # it loads numba

            return moves_to_go(self._weights, self.spec.env.goal, tiles)
        self._fit()
        return self._ask(PolicyValue.moves_to_go, tiles, pictures=pictures)[0]

    def _own_beam(self, tiles: Tiles, width: int, limit: int, name: str) -> Attempts:
        return local_beam(self._weights, self.spec.env.goal, tiles, width, limit, name)

    @cached_property
    def _weights(self) -> Any:
        """As the kernels read them."""
        network: Any = self._actor_critic.network
        return network.compiled()

    def _fit(self) -> None:
        """Under a reward with no formula for the moves to go, the agent's own games fit one."""
        has_formula = self.spec.reward is None and not self.spec.env.rewards.farthest
        if has_formula or self._fitted_steps == self.steps:
            return
        env, stream = self.spec.env, SplitMix64(0)
        depths = [1 + game % (env.cells * sum(env.shape)) for game in range(_GAMES_TO_FIT)]
        tiles = np.array([scrambling.walk(env.goal, n, stream)[0] for n in depths], np.uint8)
        games, values = self.play(tiles), self._ask(PolicyValue.outputs, tiles)[1]
        examples = (self._tensor(each[games.solved]) for each in (values, tiles, games.lengths))
        self._answers.fit_moves(*examples)
        self._fitted_steps, self._numpy_form = self.steps, NumpyForm(self._answers)

    def _ask(
        self, method: Callable[..., Any], tiles: Tiles, *more: Array, pictures: Array | None = None
    ) -> Sequence[Array]:
        """Call a method of `PolicyValue` on arrays. Many go in pieces that keep memory small."""
        spec, observer, results = self.spec, self.spec.env.observer, []
        if len(tiles) < self._few and (form := self._numpy_form.current()) is not None:
            seen = None if observer.shows_tiles else observer.many(tiles, pictures)
            answers: Sequence[Array] = method(form, tiles, *more, seen)
            return answers
        if self._actor_critic.network.training:  # as `model.learn` leaves it
            self._actor_critic.eval()
        floats = _FLOATS_ON_CPU if self._actor_critic.device.type == "cpu" else _FLOATS_ON_GPU
        boards_each = 5 if method is PolicyValue.forward and not spec.has_policy else 1
        step = max(1, floats // (boards_each * spec.floats_a_board))
        for first in range(0, max(len(tiles), 1), step):
            part = slice(first, first + step)
            arrays = [array[part] for array in (tiles, *more)]
            if not spec.reads_tiles:
                arrays.append(
                    observer.many(tiles[part], None if pictures is None else pictures[part])
                )
            with torch.no_grad():
                results.append(method(self._answers, *map(self._tensor, arrays)))
        return [torch.cat(parts).cpu().numpy() for parts in zip(*results, strict=True)]

    def _tensor(self, array: Array) -> Tensor:
        return torch.tensor(array, device=self._actor_critic.device)
