"""The puzzle for tabular methods, in FrozenLake's form: numbered states, and the model `P`."""

from array import array
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from slide_env._utils.checks import is_whole, one_of, real_number, refuse, whole_number
from slide_env.board import Board, as_board
from slide_env.env.attributes import fixed
from slide_env.env.single import SlidePuzzleEnv
from slide_env.env.vector import SlidePuzzleVectorEnv
from slide_env.goals import Goal, require_reachable
from slide_env.rng import SplitMix64
from slide_env.rules import Size, as_action, as_shape
from slide_env.solver.tables import all_boards, pack

Values = NDArray[np.float64]
_STARTS = ("scramble_depth", "exact_depth", "start_boards")
_ARGUMENTS = ("size", "slip", "goal", *_STARTS, "reward", "invalid_penalty", "max_steps")


class TabularEnv(SlidePuzzleEnv, gymnasium.utils.RecordConstructorArgs):
    """The puzzle with a state number as its observation, as `SlidePuzzle-Tabular-v0` makes it.

    Args:
        size: A side or `(rows, cols)`, with up to 9 cells.
        slip: The chance that an action is replaced by one of the four, drawn evenly.
        **arguments: `goal`, `scramble_depth` (by default `"uniform"`), `exact_depth`,
            `start_boards`, `reward`, `invalid_penalty`, `max_steps` and `render_mode`.
    """

    observation_space: gymnasium.Space[Any]
    slip = fixed("slip", "_slip")

    def __init__(self, *, size: Size = (2, 3), slip: float = 0.0, **arguments: Any) -> None:
        for name in arguments:
            one_of("each argument of the tabular env", name, (*_ARGUMENTS, "render_mode"))
        if np.prod(as_shape(size)) > 9:
            raise refuse("size", "at most 9 cells, so that every board can have a number", size)
        self._slip, self._slips = real_number("slip", slip, 0, 1), SplitMix64(0)
        gymnasium.utils.RecordConstructorArgs.__init__(self, slip=self._slip)  # scores name it
        super().__init__(size=size, **{"scramble_depth": "uniform", **arguments})
        self.observation_space = gymnasium.spaces.Discrete(len(self._model.tiles))

    def _derive(self) -> None:
        super()._derive()
        self._model = _Model(self._config.goal, self._config.reward, self._config.invalid_penalty)
        states, cells = self._model.states, self._cells
        self._observe = lambda: states[cells.tobytes()]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_model"}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode. `options` may hold a `board` or a `scramble_depth`, for it alone."""
        state, info = super().reset(seed=seed, options=options)
        # With a stream for the slips alone, one seed gives every learner the same starts.
        assert self._stream is not None
        self._slips = SplitMix64(self._stream.next())
        return state, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Slide a tile. Returns the state, reward, `terminated`, `truncated` and `info`."""
        action = action if type(action) is int and 0 <= action <= 3 else as_action(_whole(action))
        self._require_reset("step()")
        if self._manhattan == 0:
            return self._model.goal, 0.0, True, False, self._info()
        if self._slip and self._slips.next() < self._slip * 2**64:
            action = self._slips.below(4)
        return super().step(action)

    @property
    def s(self) -> int:
        """The current state. Setting it starts an episode from that state."""
        self._require_reset("s")
        return int(self._observe())

    @s.setter
    def s(self, state: int) -> None:
        self.reset(options={"board": self.board_of(state)})

    @property
    def P(self) -> Mapping[int, Mapping[int, list[tuple[float, int, float, bool]]]]:
        """`P[state][action]` lists each `(probability, next_state, reward, terminated)`."""
        return _Numbered(len(self._model.tiles), self._actions)

    def _actions(self, state: int) -> "_Numbered":
        return _Numbered(4, partial(self._outcomes, state))

    def _outcomes(self, state: int, action: int) -> list[tuple[float, int, float, bool]]:
        model, chances = self._model, dict[tuple[int, float], float]()
        for move, chance in [(action, 1 - self._slip), *enumerate([self._slip / 4] * 4)]:
            if chance:
                outcome = model.after.item(move, state), model.rewards.item(move, state)
                chances[outcome] = chances.get(outcome, 0) + chance
        return [(chance, to, reward, to == model.goal) for (to, reward), chance in chances.items()]

    def board_of(self, state: int) -> Board:
        """The board that has this number."""
        state = whole_number("state", state, 0, len(self._model.tiles) - 1)
        return Board(self._model.tiles[state], self._config.shape)

    def state_of(self, board: Any) -> int:
        """The number of a `Board`, or of a board as nested rows, a flat sequence or text."""
        board = as_board(board, self._config.shape)
        require_reachable(self._config.goal, board)
        return self._model.states[array("i", board.tiles).tobytes()]

    def optimal_values(self, gamma: float = 1.0) -> Values:
        """The best expected return from each state, under this env's rewards and slip.

        Like `P`, it knows nothing of the step limit.
        """
        gamma, model, slip = real_number("gamma", gamma, 0, 1), self._model, self._slip

        def sweep(values: Values) -> Values:
            moves = model.rewards + gamma * values[model.after]
            return np.asarray((1 - slip) * moves.max(axis=0) + slip * moves.mean(axis=0))

        return _fixed_point(sweep, np.zeros(len(model.tiles)))


@lru_cache(maxsize=4)
class _Model:
    """Every solvable board, and `[move, state]` tables of where a move leads and what it pays."""

    def __init__(self, goal: Goal, reward: str, invalid_penalty: float) -> None:
        self.tiles = tiles = all_boards(goal.shape, goal=goal)[0]
        self.states = {board.tobytes(): state for state, board in enumerate(tiles.astype(np.int32))}
        self.goal = self.states[goal.tiles.astype(np.int32).tobytes()]
        self.after, self.rewards = np.full((4, len(tiles)), self.goal), np.zeros((4, len(tiles)))
        # The vector env plays every move, so that the rules and rewards are not written again.
        paid: dict[str, Any] = {"reward": reward, "invalid_penalty": invalid_penalty}
        envs = SlidePuzzleVectorEnv(len(tiles) - 1, size=goal.shape, goal=goal, **paid)
        unsolved = np.arange(len(tiles)) != self.goal
        for move in range(4):
            envs.reset(options={"board": tiles[unsolved]})
            boards, self.rewards[move, unsolved], *_ = envs.step(np.full(envs.num_envs, move))
            self.after[move, unsolved] = pack(tiles).searchsorted(pack(boards.astype(np.uint8)))


class _Numbered(Mapping[int, Any]):
    """A read-only dict over `range(count)`. Its values are made as they are read."""

    def __init__(self, count: int, make: Callable[[int], Any]) -> None:
        self._count, self._make = count, make

    def __getitem__(self, key: int) -> Any:
        if not is_whole(key := _whole(key)) or not 0 <= key < self._count:
            raise KeyError(key)
        return self._make(int(key))

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._count))

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return repr(dict(self)) if self._count == 4 else f"{{0: {self[0]}, ...}}"


def _whole(number: Any) -> Any:
    """FrozenLake takes 1.0 for 1, and a policy is often kept in an array of floats."""
    return int(number) if isinstance(number, float | np.floating) and number % 1 == 0 else number


def _fixed_point(sweep: Callable[[Values], Values], values: Values) -> Values:
    """Sweep until the values stop changing."""
    while True:
        trail = [values]
        for count in range(1, 201):
            values = sweep(values)
            if count % 25 == 0:
                trail.append(values)
        change = abs(sweep(values) - values).max()
        if change <= 1e-13 * (1 + abs(values).max()):
            return values
        # Heavy slip would take millions of sweeps, so jump to where the last changes are heading.
        steps = np.diff(trail, axis=0)
        jumped = values + np.linalg.lstsq(np.diff(steps, axis=0).T, -steps[-1])[0] @ steps[1:]
        if abs(sweep(jumped) - jumped).max() < change:
            values = jumped
