"""What every wrapper asks of the env that it is given."""

from gymnasium.vector import VectorEnv

from slide_env._utils.checks import refuse
from slide_env.env.single import SlidePuzzleEnv


def puzzle_in(env: object, wrapper: str) -> SlidePuzzleEnv:
    """The single puzzle env under any other wrappers."""
    if isinstance(env, VectorEnv):
        raise ValueError(
            f"{wrapper} wraps a single env, not a vector env: use wrappers.vector.{wrapper}, "
            f"or gym.make_vec(..., vectorization_mode='sync', wrappers=[{wrapper}])"
        )
    puzzle = getattr(env, "unwrapped", None)
    if not isinstance(puzzle, SlidePuzzleEnv):
        raise refuse(f"the env in {wrapper}", "from gym.make('SlidePuzzle-v0')", env)
    return puzzle


def has_restarted(puzzle: SlidePuzzleEnv) -> bool:
    """Whether an `Autoreset` wrapper further in has turned the last `step` into a reset."""
    return puzzle._steps == 0
