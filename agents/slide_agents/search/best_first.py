"""Batched, weighted A* under any heuristic."""

from typing import Any

import numpy as np

from slide_agents.search import kernels
from slide_agents.search.heuristic import Heuristic, checked, search_inputs
from slide_env import Board, Solution
from slide_env._utils.checks import real_number, require_memory, whole_number

_BYTES_A_NODE = 200  # beside its tiles: the tree, the queue and the table, while one of them grows


def astar(
    board: Board,
    heuristic: Heuristic,
    weight: float = 1.0,
    max_nodes: int = 1_000_000,
    *,
    batch_size: int | None = None,
    goal: Any = None,
) -> Solution:
    """Expand the boards with the lowest `moves so far + weight * heuristic`, a batch at a time.

    It stops once no open board could beat its best solution. If the heuristic never overestimates,
    that solution is at most `weight` times as long as the optimum, whatever the batch size.

    Args:
        board: The board to solve.
        heuristic: A function from uint8 `(N, cells)` tiles to `(N,)` estimated moves to go.
        weight: Above 1, it evaluates fewer nodes and finds longer solutions.
        max_nodes: The most boards to give the heuristic. If they run out, `solved` is False.
        batch_size: Boards expanded for each call of the heuristic. By default one for every 4,000
            of `max_nodes`, up to 256.
        goal: As in `beam_search`.
    """
    tiles, heuristic, goal = search_inputs(board, heuristic, goal)
    estimate, weight = checked(heuristic, goal), real_number("weight", weight, 0)
    max_nodes = whole_number("max_nodes", max_nodes, 1)
    batch = min(max(max_nodes // 4000, 1), 256) if batch_size is None else batch_size
    batch = min(whole_number("batch_size", batch, 1), max_nodes)
    require_memory("max_nodes", max_nodes, 3 * tiles.shape[1] + _BYTES_A_NODE)

    rules, key = kernels.rules_of(goal), kernels.keys_of(tiles, goal)[0]
    if key == 0:
        return Solution((), True, True, 0, goal.board, goal=goal.board)
    path, nodes = np.zeros(max_nodes + 2, np.int32), 0
    search = kernels.best_first(rules, tiles[0], key, max_nodes, batch, path)
    try:
        for boards, estimates in search:
            if nodes + len(boards) > max_nodes:
                break
            estimates[:] = weight * estimate(boards)
            nodes += len(boards)
    finally:
        list(search)  # it gives up, unless it has ended
    moves = path[path[0] : 0 : -1].tolist()
    # Nothing is known of the heuristic, so only the Manhattan bound proves anything.
    optimal = len(moves) == goal.manhattan(tiles)[0]
    return Solution(
        moves, bool(moves), optimal, nodes, Board(tiles[0], goal.shape), goal=goal.board
    )
