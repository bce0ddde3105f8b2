"""Play in turns, with text for observations and actions."""

import copy
import string
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory

from slide_env._utils.checks import is_whole, refuse
from slide_env.solution import LETTERS, NO_MOVES, invalid_move
from slide_env.text.prompts import ASK_FOR_ONE, rules_text
from slide_env.text.replies import read_moves
from slide_env.wrappers.single import PuzzleWrapper

_LONGEST_TEXT = 4096  # the rules and two 15x15 boards take 2,400 characters


class TextPlay(PuzzleWrapper):
    """Play a single env in turns, with text for observations and actions.

    The first observation gives the rules and the goal, and every observation shows the board.
    An action is a reply, as `verify` reads it. Each of its moves is a step of the env, up to the
    first invalid move or the episode's end. The rewards add up, and `info` is the last step's.

    A reply with no readable move costs as much as an invalid move, and counts towards `max_steps`.
    `info["reason"]` says what was wrong with the reply, and is otherwise empty.
    """

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self.observation_space = SharedText(_LONGEST_TEXT, min_length=0, charset=string.printable)
        self.action_space = Text(_LONGEST_TEXT, min_length=0, charset=string.printable)
        self._info: dict[str, Any] = {}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[str, dict[str, Any]]:
        self._info = self.env.reset(seed=seed, options=options)[1]
        return self._observe(rules_text(self._puzzle.config.goal))

    def step(self, action: Any) -> tuple[str, float, bool, bool, dict[str, Any]]:
        if not self._info:
            raise ResetNeeded("call reset() before step()")
        if is_whole(action):
            raise refuse("action", "text, such as 'U' or '<answer>up</answer>'", action)
        try:
            moves, reason = read_moves(action), NO_MOVES
        except ValueError as error:
            moves, reason = [], str(error)
        total, solved, truncated = (0.0, False, False) if moves else self._waste_step()
        for number, move in enumerate(moves, 1):
            _, reward, solved, truncated, self._info = self.env.step(move)
            total += float(reward)
            reason = invalid_move(number, move) if self._info["invalid_move"] else ""
            if reason or solved or truncated:
                break
        ending = "Solved." if solved else self._why_truncated() if truncated else ""
        observation, info = self._observe(f"Error: {reason}." if reason else "", reason, ending)
        return observation, total, solved, truncated, info

    def _why_truncated(self) -> str:
        if self._puzzle.config.is_beyond(self._puzzle._tiles):
            return "The board is too far from the goal to play on."
        return "You are out of moves."

    def _waste_step(self) -> tuple[float, bool, bool]:
        """Imitate an invalid move. With the blank in the middle, there is no real one to make."""
        config = self._puzzle.config
        self._puzzle._steps += 1
        self._info = self._info | {"invalid_move": True}
        if "regret" in self._info:
            self._info["regret"] = 1
        reward = config.rewards.each_step - config.rewards.invalid_penalty
        return reward, False, self._puzzle._steps >= config.max_steps

    def _observe(self, top: str, reason: str = "", ending: str = "") -> tuple[str, dict[str, Any]]:
        allowed = ", ".join(LETTERS[move] for move in np.flatnonzero(self._info["action_mask"]))
        ending = ending or f"You may play {allowed}. {ASK_FOR_ONE}"
        observation = f"{top}\n\nBoard:\n{self._puzzle.board}\n\n{ending}".lstrip()
        return observation, copy.deepcopy(self._info) | {"reason": reason}


class SharedText(Text):
    """A `Text` space that works with `AsyncVectorEnv`.

    That env reads its shared memory once, and expects a view that follows later writes.
    """


class _TextView(Sequence[str]):
    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = read

    def __len__(self) -> int:
        return len(self._read())

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self._read()


@read_from_shared_memory.register(SharedText)
def _view_of_shared_memory(space: SharedText, shared_memory: Any, n: int = 1) -> Any:
    return _TextView(partial(read_from_shared_memory.dispatch(Text), space, shared_memory, n))
