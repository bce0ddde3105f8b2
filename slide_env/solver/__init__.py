"""Ground truth: shortest solutions and true distances. docs/solver.md says how they are found."""

from slide_env.solver.proving import is_always_optimal
from slide_env.solver.solving import distance, distances, solve, solve_many
from slide_env.solver.tables import all_boards, has_table

__all__ = [
    "all_boards",
    "distance",
    "distances",
    "has_table",
    "is_always_optimal",
    "solve",
    "solve_many",
]
