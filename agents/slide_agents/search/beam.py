"""Beam search under any heuristic."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from slide_agents.search.greedy import Array, Attempts, BestLogit, play_out
from slide_agents.search.heuristic import Guide, Heuristic, best_successors, checked, search_inputs
from slide_env import Board, Solution, rules
from slide_env._utils.checks import require_memory, whole_number
from slide_env._utils.threads import CORES, Clock, Flag, spread
from slide_env.env.config import EnvConfig
from slide_env.goals import Goal
from slide_env.rules import Tiles

_BOARDS_AT_ONCE = 1 << 12  # narrow beams search from several starts together
_DEEPEST = 10  # times the env's default step limit
_SURPRISE_WEIGHT = 1 / 64  # in moves for each cell, since a value's errors grow with the board
_BYTES_A_SLOT = 12  # of the hash table: a key, and a link for every second slot


def beam_search(board: Board, heuristic: Heuristic, width: int, *, goal: Any = None) -> Solution:
    """Make every move from each board in the beam, and keep the `width` with the lowest estimates.

    A board that has been in the beam is never taken again. Width 1 is greedy play, which takes the
    best successor and never undoes a move. A search that fails gives `solved=False`.

    Under the heuristic of an agent on the view, a wider beam also counts how unlikely the policy
    finds each path, and keeps greedy play's solution if that is shorter.

    Args:
        board: The board to solve.
        heuristic: A function from uint8 `(N, cells)` tiles to `(N,)` estimated moves to go.
        width: The number of boards in the beam. Time and memory grow in proportion.
        goal: The goal that the heuristic is for. An agent's heuristic brings its own, unless a
            function of yours wraps it.

    Raises:
        ValueError: If the board is unsolvable, or the search would outgrow the free memory.
    """
    tiles, heuristic, goal = search_inputs(board, heuristic, goal)
    attempts = search_many(tiles, goal, heuristic, whole_number("width", width, 1), name="width")
    return attempts.solution(0, Board(tiles[0], goal.shape))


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

    Errors call the width by `name`. A `Guide` gets any `pictures` as a second argument.
    """
    estimate, count = checked(heuristic, goal, width > 1), len(tiles)
    deepest = _DEEPEST * rules.usual_step_limit(goal.shape)
    limit = min(limit or deepest, deepest)
    env = partial(EnvConfig, size=goal.shape, goal=goal.board, mask_undo=True, max_steps=limit)
    if width == 1:
        choose = partial(best_successors, estimate, goal)
        return play_out(choose, tiles, env(), True, looks_ahead=True, pictures=pictures)

    if isinstance(heuristic, Guide) and heuristic.beam:
        return heuristic.beam(tiles, width, limit, name)

    from slide_agents.search import kernels  # greedy play need not wait for numba

    logits = heuristic.logits if isinstance(heuristic, Guide) else None
    paths: list[Sequence[int]] = [()] * count
    # Each start's keys are mixed with a salt, so that one hash table serves many starts.
    start_keys = kernels.keys_of(tiles, goal)
    salts = np.random.default_rng(1).integers(1 << 63, size=count)
    solved, nodes = start_keys == 0, np.zeros(count, np.int64)
    to_beat = np.full(count, limit + 1)
    if logits:  # a narrow beam can get lost, so the policy's own solution stands until it is beaten
        own = play_out(BestLogit(lambda boards, _: logits(boards), True), tiles, env(), True)
        for row in np.flatnonzero(own.solved):
            paths[row], to_beat[row] = own.moves[row, : own.lengths[row]].tolist(), own.lengths[row]
        nodes += own.nodes

    def search_from(starts: Array) -> None:
        """The starts' beams share their arrays. `owners` says which start each board came from."""
        beam, keys, owners = tiles[starts], (start_keys ^ salts)[starts], starts
        visited, visits = np.zeros((0, 1), np.int64), 0
        trail: list[Array] = []  # the beam's links at each depth
        surprise = np.zeros(len(beam))  # of each path to the policy: the sum of -log p(move)
        while len(trail) < limit:
            visits += len(beam)
            if 2 * visits > len(visited):
                # This bounds all that the search can take until the table has to grow again.
                slots = 1 << (3 * (visits + len(starts) * min(64 * width, 1 << 16))).bit_length()
                step_bytes = len(starts) * (32 * beam.shape[1] + 600)
                require_memory(name, width, step_bytes + _BYTES_A_SLOT * slots // width + 1)
                visited = kernels.resized(visited, slots)
            children, keys, links = kernels.expand_beam(kernels.rules_of(goal), beam, keys, visited)
            owners = owners[links // 4]
            for child in np.flatnonzero(keys == salts[owners]).tolist():  # it is the goal
                paths[owners[child]], solved[owners[child]] = _trace(trail, links.item(child)), True
            live = np.flatnonzero(~solved[owners] & (len(trail) + 1 < to_beat[owners]))
            if not len(live):
                return
            owners = owners[live]
            np.add.at(nodes, owners, 1)
            shown = None if pictures is None else pictures[owners]
            estimates = estimate(children.take(live, axis=0), shown)
            if logits:
                last = trail[-1] % 4 if trail else rules.NO_MOVE
                masks = rules.move_masks(goal.shape, True)[beam.argmin(axis=1), last]
                odds = np.where(masks, logits(beam), -np.inf)
                costs = surprise[:, None] + np.logaddexp.reduce(odds, 1, keepdims=True) - odds
                surprise = costs.ravel()[links]
                estimates = estimates + _SURPRISE_WEIGHT * beam.shape[1] * surprise[live]
            # The owners are in order, so sorting by owner and then estimate leaves them in place.
            order = np.lexsort((estimates, owners))
            is_best = np.arange(len(owners)) - owners.searchsorted(owners) < width
            kept, owners = live[order[is_best]], owners[is_best]
            beam, keys = children.take(kept, axis=0), keys[kept]
            surprise = surprise[kept] if logits else surprise
            trail.append(links[kept])

    unsolved, group = np.flatnonzero(start_keys), max(1, _BOARDS_AT_ONCE // width)
    for first in range(0, len(unsolved), group):
        search_from(unsolved[first : first + group])
    return Attempts.of(paths, solved | (to_beat <= limit), nodes, goal)


def local_beam(
    weights: Any, goal: Goal, tiles: Tiles, width: int, limit: int, name: str
) -> Attempts:
    """The `local` network's own beam search, with a board on each core."""
    from slide_env.solver.local import beam

    require_memory(name, width, min(len(tiles), CORES) * beam.bytes_a_board(goal, limit))
    turned, found = goal.to_standard.tiles(tiles), [beam.Found([], False, 0)] * len(tiles)

    def search_from(row: int, stop: Flag) -> None:
        found[row] = beam.search(weights, goal.standard, turned[row], width, limit, stop)

    spread(search_from, range(len(tiles)), Clock())
    actions = goal.from_standard.actions
    paths: list[list[int]] = [actions[one.moves].tolist() if one.solved else [] for one in found]
    return Attempts.of(paths, [one.solved for one in found], [one.nodes for one in found], goal)


def _trace(trail: list[Array], link: int) -> list[int]:
    """The moves that lead to a link, which is `parent * 4 + move`."""
    moves = [link % 4]
    for links in reversed(trail):
        link = links.item(link // 4)
        moves.append(link % 4)
    return moves[::-1]
