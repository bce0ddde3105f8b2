"""Optimal search on many boards: which method to run, and for how long.

Every method finds the same solution: the first shortest one in the order U, D, L, R. Every goal
here is a standard one. The kernels are imported late, because small boards do without numba.
"""

import os
from functools import partial

from slide_env._utils.threads import Clock
from slide_env.goals import Goal
from slide_env.rules import Size, as_shape
from slide_env.solver import cache, tables
from slide_env.solver.search import Search, run_each, split

BUDGET = 8_000_000  # the nodes that a large board may take before it counts as too deep
GLANCE = 20_000  # and those that every large board of a crowd gets first
_BEFORE_LOADING, _BEFORE_BUILDING = 400_000, 8_000_000  # nodes spent to do without the databases
_ONE_CORE = 1_000_000  # a board that takes more nodes is split over the cores
_WITH_DATABASES = {(4, 4), (3, 4), (4, 3), (2, 6), (6, 2)}


def is_always_optimal(size: Size) -> bool:
    """Whether `solve` is optimal on every board of this size: up to 12 cells, and 4x4."""
    return tables.has_table(size) or as_shape(size) in _WITH_DATABASES


def prove(search: Search, goal: Goal, budget: int = BUDGET, clock: Clock | None = None) -> Search:
    """Solve the open boards. `budget` applies only to sizes that are not always optimal."""
    clock = clock or Clock()
    if len(goal.tiles) <= tables.MAX_CELLS:
        search.bounds[:] = tables.descend(search.boards, goal, search.moves)
        search.nodes[:], search.solved[:] = search.bounds + 1, True
        return search
    from slide_env.solver import pattern_search, patterns, short_search

    without_databases = partial(short_search.run, short_search.tables_for(goal))
    if goal.shape not in _WITH_DATABASES:
        return run_each(without_databases, search, budget, clock)
    name = patterns.table_name(goal)
    if name not in cache.loaded and clock.left > 0:  # shallow boards need not wait for them
        nodes = _BEFORE_LOADING if os.access(cache.table_path(name), os.R_OK) else _BEFORE_BUILDING
        run_each(without_databases, search, nodes // (len(search.boards) + 1) + 1, Clock())
    if clock.left > 0 and len(search.open_rows()):
        kernel = partial(pattern_search.run, patterns.databases(goal))
        for row in run_each(kernel, search, _ONE_CORE, clock).open_rows().tolist():
            if clock.left > 0:
                split(kernel, search, row, goal.shape, clock)
    return search
