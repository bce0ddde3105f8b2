"""Beam search under any heuristic."""

from typing import Any

import numpy as np

from slide_agents.search.greedy import Array, Attempts, play_out
from slide_agents.search.heuristic import Heuristic, best_successors, checked, with_goal
from slide_env import Board, Solution, rules
from slide_env._utils.checks import whole_number
from slide_env._utils.limits import require_memory
from slide_env.arrays import require_solvable
from slide_env.board import as_board
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal
from slide_env.rules import Tiles

_BOARDS_AT_ONCE = 1 << 12  # narrow beams search from several starts together
_DEEPEST = 10  # times the env's default step limit
_BYTES_A_SLOT = 12  # of the hash table: a key, and a link for every second slot


def beam_search(board: Board, heuristic: Heuristic, width: int, *, goal: Any = None) -> Solution:
    """Make every move from each board in the beam, and keep the `width` with the lowest estimates.

    A board that has been in the beam is never taken again. Width 1 is greedy play, which takes the
    best successor and never undoes a move. A search that fails gives `solved=False`.

    Args:
        board: The board to solve.
        heuristic: A function from uint8 `(N, cells)` tiles to `(N,)` estimated moves to go.
        width: The number of boards in the beam. Time and memory grow in proportion.
        goal: The goal that the heuristic is for. An agent's heuristic brings its own.

    Raises:
        ValueError: If the board is unsolvable, or the search would outgrow the free memory.
    """
    board, width = as_board(board), whole_number("width", width, 1)
    heuristic, goal = with_goal(heuristic, goal, board.shape)
    tiles = np.array([board.tiles], np.uint8)
    require_solvable(goal, tiles, "board")
    return search_many(tiles, goal, heuristic, width, name="width").solution(0, board)


def search_many(
    tiles: Tiles,
    goal: Goal,
    heuristic: Heuristic,
    width: int,
    limit: int | None = None,
    name: str = "beam_width",
    pictures: Array | None = None,
) -> Attempts:
    """`beam_search` from each of `tiles`, for at most `limit` moves.

    Errors call the width by `name`. The heuristic gets any `pictures` as a second argument.
    """
    estimate, count = checked(heuristic, goal.shape), len(tiles)
    deepest = _DEEPEST * rules.usual_step_limit(goal.shape)
    limit = min(limit or deepest, deepest)
    if width == 1:

        def choose(tiles: Tiles, last: Array, masks: Array, *shown: Array) -> Array:
            return best_successors(estimate, goal, tiles, masks, *shown)

        config = EnvConfig(size=goal.shape, goal=goal.board, mask_undo=True, max_steps=limit)
        return play_out(choose, tiles, config, True, looks_ahead=True, pictures=pictures)

    found: dict[int, list[int]] = {}
    nodes, group = np.zeros(count, np.int64), max(1, _BOARDS_AT_ONCE // width)
    for first in range(0, count, group):
        part = slice(first, first + group)
        shown = [] if pictures is None else [pictures[part]]
        paths, nodes[part] = _search(tiles[part], goal, estimate, width, limit, name, *shown)
        found.update((first + index, path) for index, path in paths.items())

    moves = np.zeros((count, max(map(len, found.values()), default=0)), np.uint8)
    lengths, solved = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    for index, path in found.items():
        moves[index, : len(path)], lengths[index], solved[index] = path, len(path), True
    return Attempts(moves, lengths, solved, np.zeros(count, np.bool_), nodes, goal)


def _search(
    tiles: Tiles, goal: Goal, estimate: Heuristic, width: int, limit: int, name: str, *shown: Array
) -> tuple[dict[int, list[int]], Array]:
    """The moves for each start that was solved, and the nodes evaluated for each start.

    The starts' beams share their arrays, and `owners` says which start each board came from.
    """
    from slide_agents.search import kernels  # greedy play need not wait for numba

    count, keys = len(tiles), kernels.keys_of(tiles, goal)
    paths: dict[int, list[int]] = {start: [] for start in np.flatnonzero(keys == 0).tolist()}
    nodes, owners = np.zeros(count, np.int64), np.flatnonzero(keys)
    # Each start's keys are mixed with a salt, so that one hash table serves them all.
    salts = np.random.default_rng(1).integers(1 << 63, size=count)
    tiles, keys = np.ascontiguousarray(tiles[owners]), (keys ^ salts)[owners]
    visited, visits = np.zeros((0, 1), np.int64), 0
    trail: list[Array] = []  # the beam's links at each depth

    while len(tiles) and len(trail) < limit:
        visits += len(tiles)
        if 2 * visits > len(visited):
            # This bounds all that the search can take until the table has to grow again.
            slots = kernels.slots_for(visits + count * min(64 * width, 1 << 16))
            step_bytes = count * (32 * tiles.shape[1] + 600)
            require_memory(name, width, step_bytes + _BYTES_A_SLOT * slots // width + 1)
            visited = kernels.resized(visited, slots)
        children, keys, links, endings = kernels.expand_beam(
            kernels.rules_of(goal), tiles, keys, owners, salts, visited
        )
        owners = owners[links >> 2]
        for start in np.flatnonzero(endings >= 0).tolist():
            paths[start] = _trace(trail, endings.item(start))
        live = np.flatnonzero(endings[owners] < 0)
        if not len(live):
            break
        owners = owners[live]
        nodes += np.bincount(owners, minlength=count)
        estimates = estimate(children.take(live, axis=0), *(each[owners] for each in shown))
        # The owners are in order, so sorting by owner and then by estimate leaves them in place.
        order = np.lexsort((estimates, owners))
        is_best = np.arange(len(owners)) - owners.searchsorted(owners) < width
        kept, owners = live[order[is_best]], owners[is_best]
        tiles, keys = children.take(kept, axis=0), keys[kept]
        trail.append(links[kept])
    return paths, nodes


def _trace(trail: list[Array], link: int) -> list[int]:
    """The moves that lead to a link, which is `parent * 4 + move`."""
    moves = [link & 3]
    for links in reversed(trail):
        link = links.item(link >> 2)
        moves.append(link & 3)
    return moves[::-1]
