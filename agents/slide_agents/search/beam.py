"""Beam search under any heuristic."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from slide_agents.search import kernels
from slide_agents.search.greedy import Attempts, play_out
from slide_agents.search.heuristic import Heuristic, aimed, checked, start_of
from slide_env import Board, Solution, rules, successors
from slide_env._utils.checks import whole_number
from slide_env._utils.limits import require_memory
from slide_env.board import as_board
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal
from slide_env.rules import Tiles

_BOARDS_AT_ONCE = 1 << 12
_DEEPEST = 10  # times the env's default step limit
_BYTES_A_STEP = 200  # for each board in the beam: its link, and its children's rows in the table


def beam_search(board: Board, heuristic: Heuristic, width: int, *, goal: Any = None) -> Solution:
    """Make every move from each board in the beam, and keep the `width` with the lowest estimates.

    A board that has been in the beam is never taken again. Width 1 is plain greedy play: the best
    successor but the undo, until it loops. Either gives `solved=False` if it gets nowhere.

    Args:
        board: The board to solve.
        heuristic: A function from uint8 `(N, cells)` tiles to `(N,)` estimated moves to go.
        width: Time and memory grow in proportion.
        goal: The goal that the heuristic is for. An agent's heuristic brings its own.
    """
    board, width = as_board(board), whole_number("width", width, 1)
    heuristic, goal = aimed(heuristic, goal, board.shape)
    found = search_many(start_of(board, goal), goal, heuristic, width, name="width")
    return found.solution(0, board)


def search_many(
    tiles: Tiles,
    goal: Goal,
    heuristic: Heuristic,
    width: int,
    limit: int | None = None,
    name: str = "beam_width",
) -> Attempts:
    """`beam_search` from each of `tiles`, for at most `limit` moves."""
    estimate, usual = checked(heuristic, goal.shape), rules.usual_step_limit(goal.shape)
    limit, count = min(limit or _DEEPEST * usual, _DEEPEST * usual), len(tiles)
    if width == 1:
        return _descend(tiles, goal, estimate, limit)
    require_memory(name, width, 10 * tiles.shape[1] + 400 + _BYTES_A_STEP * min(limit, usual // 4))
    found: dict[int, list[int]] = {}
    nodes = np.zeros(count, np.int64)
    group = max(1, _BOARDS_AT_ONCE // width)
    for first in range(0, count, group):
        part = slice(first, first + group)
        paths, nodes[part] = _search(tiles[part], goal, estimate, width, limit)
        found.update((first + index, path) for index, path in paths.items())

    moves = np.zeros((count, max(map(len, found.values()), default=0)), np.uint8)
    lengths, solved = np.zeros(count, np.int64), np.zeros(count, np.bool_)
    for index, path in found.items():
        moves[index, : len(path)], lengths[index], solved[index] = path, len(path), True
    return Attempts(moves, lengths, solved, np.zeros(count, np.bool_), nodes, goal)


def _search(
    tiles: Tiles, goal: Goal, estimate: Heuristic, width: int, limit: int
) -> tuple[dict[int, list[int]], NDArray[np.int64]]:
    """The moves for each start that was solved, and the nodes evaluated for each."""
    count, keys = len(tiles), kernels.keys_of(tiles, goal)
    paths: dict[int, list[int]] = {i: [] for i in np.flatnonzero(keys == kernels.GOAL_KEY).tolist()}
    nodes, owners = np.zeros(count, np.int64), np.flatnonzero(keys != kernels.GOAL_KEY)
    tiles, keys = np.ascontiguousarray(tiles[owners]), keys[owners]
    # The starts share one table, in which a salt keeps each one's boards apart.
    salts = np.random.default_rng(1).integers(1 << 63, size=count)
    table = kernels.with_room(np.zeros((0, 2), np.int64), count * min(64 * width, 1 << 16))
    kernels.insert(table, np.stack([keys ^ salts[owners], np.full(len(keys), kernels.CLOSED)], 1))
    entries, endings, trail = count, np.full(count, -1), list[NDArray[Any]]()

    while len(tiles) and len(trail) < limit:
        table = kernels.with_room(table, entries + 4 * len(tiles))
        children = np.empty((4 * len(tiles), tiles.shape[1]), np.uint8)
        facts = np.empty((3, len(children)), np.int64)
        made = kernels.expand_beam(
            kernels.rules_of(goal), tiles, keys, owners, salts, table, len(trail) + 1,
            endings, children, facts,
        )  # fmt: skip
        entries, (new_keys, links, slots) = entries + made, facts
        live, owners = np.arange(made), owners[links[:made] >> 2]
        if endings.max() >= 0:
            for owner in np.flatnonzero(endings >= 0).tolist():
                paths[owner] = _trace(trail, endings.item(owner))
            live = np.flatnonzero(endings[owners] < 0)
            owners = owners[live]
            endings[:] = -1
        if not len(live):
            break
        nodes += np.bincount(owners, minlength=count)
        # The owners are in order, so sorting within each leaves their places as they are.
        order = np.lexsort((estimate(children.take(live, axis=0)), owners))
        is_best = np.arange(len(owners)) - owners.searchsorted(owners) < width
        kept, owners = live[order[is_best]], owners[is_best]
        tiles, keys = children.take(kept, axis=0), new_keys[kept]
        table[slots[kept], 1] = kernels.CLOSED
        trail.append(links[kept])
    return paths, nodes


def _trace(trail: list[NDArray[Any]], link: int) -> list[int]:
    moves = [link & 3]
    for links in reversed(trail):
        link = links.item(link >> 2)
        moves.append(link & 3)
    return moves[::-1]


def _descend(tiles: Tiles, goal: Goal, estimate: Heuristic, limit: int) -> Attempts:
    def choose(tiles: Tiles, last: Any, masks: NDArray[np.bool_]) -> Any:
        children = successors(tiles, goal.shape)[0]
        estimates = np.full(masks.shape, np.inf)
        estimates[masks] = estimate(children[masks])
        estimates[masks & (children == goal.tiles).all(axis=2)] = -np.inf
        return estimates.argmin(axis=1)

    config = EnvConfig(size=goal.shape, goal=goal.board, mask_undo=True, max_steps=limit)
    return play_out(choose, tiles, config, deterministic=True, looks_ahead=True)
