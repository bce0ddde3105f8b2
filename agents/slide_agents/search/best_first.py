"""Batched, weighted A* under any heuristic."""

from functools import partial
from typing import Any

import numpy as np

from slide_agents.search import kernels
from slide_agents.search.greedy import Array
from slide_agents.search.heuristic import Heuristic, checked, with_goal
from slide_agents.search.kernels import BEST_COST, BEST_LINK, NODES, QUEUED, Tree
from slide_env import Board, Solution
from slide_env._utils.checks import real_number, whole_number
from slide_env._utils.limits import require_memory
from slide_env.arrays import require_solvable
from slide_env.board import as_board

_UNSOLVED = np.iinfo(np.int64).max
_BYTES_A_NODE = 200  # beside its tiles: the tree, the heap and the table, while one of them grows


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
    board = as_board(board)
    heuristic, goal = with_goal(heuristic, goal, board.shape)
    tiles = np.array([board.tiles], np.uint8)
    require_solvable(goal, tiles, "board")
    solution = partial(Solution, board=board, goal=goal.board)
    estimate, weight = checked(heuristic, board.shape), real_number("weight", weight, 0)
    max_nodes = whole_number("max_nodes", max_nodes, 1)
    batch = min(max(max_nodes // 4000, 1), 256) if batch_size is None else batch_size
    batch = min(whole_number("batch_size", batch, 1), max_nodes)
    require_memory("max_nodes", max_nodes, 3 * tiles.shape[1] + _BYTES_A_NODE)
    if board == goal.board:
        return solution((), True, True, 0)

    keys = kernels.keys_of(tiles, goal)
    tree = Tree(tiles, keys, np.zeros(1, np.int64), np.zeros(1, np.int64), np.zeros(1))
    table, heap = np.array([[keys[0], 0]]), np.zeros((0, 3))
    state, unqueued, evaluated = np.array([1, 0, _UNSOLVED, 0]), 0, 0
    while True:
        known = state.item(NODES)
        if known + 4 * batch > len(tree.keys):
            tree = Tree._make(_grown(array, known + 4 * batch) for array in tree)
        if 2 * (known + 4 * batch) > len(table):
            table = kernels.resized(table, kernels.slots_for(known + 4 * batch))
        heap = _grown(heap, state.item(QUEUED) + known - unqueued + 4 * batch)
        arrays = (kernels.rules_of(goal), tree, table, heap, state)
        if not kernels.expand_tree(*arrays, unqueued, batch):
            break
        unqueued, new = known, tree.tiles[known : state[NODES]]
        if evaluated + len(new) > max_nodes:
            return solution((), False, False, evaluated)
        if len(new):
            tree.estimates[known : state[NODES]] = weight * estimate(new)
            evaluated += len(new)
    if state[BEST_COST] == _UNSOLVED:  # only estimates too large for any path leave none
        return solution((), False, False, evaluated)

    moves = [(link := state.item(BEST_LINK)) & 3]
    while node := link >> 2:
        moves.append((link := tree.links.item(node)) & 3)
    # Nothing is known of the heuristic, so only the Manhattan bound proves anything.
    return solution(moves[::-1], True, len(moves) == goal.manhattan(tiles)[0], evaluated)


def _grown(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    larger = np.empty((length * 3 // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
