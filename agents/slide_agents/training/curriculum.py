"""Short walks first, then longer ones, then the boards that the run is for."""

import math
from dataclasses import dataclass

from slide_agents.training.settings import Settings
from slide_env.config import EnvConfig
from slide_env.scrambling import MAX_DEPTH

_FIRST_DEPTH, _GROWTH = 3, 1.25


@dataclass
class Stage:
    """Walks of 1 to `depth` moves, or the last stage where it is 0; and how the stage is going."""

    depth: int = 0
    steps: int = 0
    episodes: int = 0
    solved: int = 0


class Curriculum:
    def __init__(self, config: EnvConfig, settings: Settings) -> None:
        self._config, self._threshold = config, settings["curriculum_threshold"]
        self._last_starts, self._last_limit = config.starts, config.max_steps
        self._deepest: int = min(settings["curriculum_depth"], config.starts.high or MAX_DEPTH)
        self.enter(Stage(min(_FIRST_DEPTH, self._deepest) if settings["curriculum"] else 0))

    def enter(self, stage: Stage) -> None:
        config, self.stage = self._config, stage
        if stage.depth:
            config.starts = config.starts_at((1, stage.depth))
            config.set_max_steps(min(2 * stage.depth + 4, self._last_limit))
        else:
            config.starts, config.max_steps = self._last_starts, self._last_limit

    def record(self, steps: int, episodes: int, solved: int) -> None:
        """Count a rollout of `steps` steps on each board, and move on if that has been earned."""
        stage = self.stage
        if not stage.depth:
            return
        stage.steps += steps
        stage.episodes += episodes
        stage.solved += solved
        # A failure only shows at the step limit, so any earlier verdict would be too kind.
        if stage.steps < self._config.max_steps:
            return
        if stage.solved < self._threshold * stage.episodes:
            self.stage = Stage(stage.depth)
        elif stage.depth < self._deepest:
            self.enter(Stage(min(math.ceil(stage.depth * _GROWTH), self._deepest)))
        else:
            self.enter(Stage())
