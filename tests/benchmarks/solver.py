"""Every figure for the solver: python tests/benchmarks/solver.py [PART ...]

The parts are first-use, speed, resets, bias, large, peer and hardest. `hardest` takes minutes, so
it runs only when it is named. First-use costs are measured in an empty cache folder of their own.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial, reduce
from pathlib import Path

import numpy as np
from measuring import heading, peer_python, result_of, table, verdict

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
PEER = "slidingpuzzle==0.1.5"


def timed(work, *arguments):
    started = time.perf_counter()
    result = work(*arguments)
    return result, time.perf_counter() - started


def published(name):
    """A reference file's boards, with the blank last in the goal, and their optimal lengths."""
    from slide_env import Board

    rows = [line.split() for line in (DATA / name).read_text().splitlines()]
    tiles = [np.array(row[1:-1], int) for row in rows]
    if name != "hardest.txt":
        tiles = [-board[::-1] % len(board) for board in tiles]
    return [Board(board) for board in tiles], [int(row[-1]) for row in rows]


def shuffled(size, count):
    from slide_env import sample_boards

    return sample_boards(size, count, seed=1)


def lengths_of(solutions):
    for solution in solutions:
        assert reduce(type(solution.board).move, solution.moves, solution.board).is_solved
    return [len(solution.moves) for solution in solutions]


def first_use():
    jobs = {
        "3x3 table": "table 3 3",
        "2x5 table": "table 2 5",
        "3x4 databases": "databases 3 4",
        "4x4 databases": "databases 4 4",
        "4x4 databases, from the cache": "databases 4 4",
        "Listed depths of 4x4": "pools 4 4 20",
    }
    with tempfile.TemporaryDirectory() as folder:
        costs = {
            name: result_of(sys.executable, __file__, "--build", folder, *job.split())
            for name, job in jobs.items()
        }
    rows = [(name, f"{cost[0]:.1f} s", f"{cost[1] >> 20:,} MiB") for name, cost in costs.items()]
    table(["Built on first use", "Time", "Peak memory"], rows)
    seconds, peak = costs["4x4 databases"]
    return [
        verdict("the 3x3 table is ready in 1 s", costs["3x3 table"][0] <= 1),
        verdict("the first 4x4 build takes at most 60 s and 2 GB", seconds <= 60 and peak <= 2e9),
    ]


def build(folder, what, *numbers):
    """Runs in a new process, so that nothing is in memory yet."""
    os.environ["SLIDE_ENV_CACHE"] = folder
    from slide_env.goals import as_goal
    from slide_env.solver import all_boards, exact, patterns

    rows, cols, *depth = map(int, numbers)
    work = {"table": all_boards, "databases": patterns.databases, "pools": exact.exact_pools}[what]
    size = (rows, cols) if what == "table" else as_goal(None, (rows, cols))
    _, seconds = timed(work, size, *([1, *depth] if depth else []))
    return seconds, peak_memory()


def peak_memory():
    if os.name == "nt":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def speed():
    from slide_env import solve_many

    boards, optimal = published("korf100.txt")
    solve_many(boards)
    solutions, seconds = timed(solve_many, boards)
    fresh = result_of(sys.executable, __file__, "--korf")
    main = "from slide_agents.cli import main; raise SystemExit(main())"
    line = [sys.executable, "-c", main, "solve", "8 6 7/2 5 4/3 0 1"]
    run = partial(subprocess.run, line, check=True, capture_output=True)
    command = min(timed(run)[1] for _ in range(3))
    times = {
        "Korf's 100 4x4 boards": seconds,
        "The same in a new process, with loading numba and the tables": fresh,
        "1,000 evenly drawn 4x4 boards": timed(solve_many, shuffled(4, 1000))[1],
        "`slide-puzzle solve` on a hardest 3x3 board": command,
    }
    table(["Solved optimally", "Time"], [(name, f"{took:.2f} s") for name, took in times.items()])
    return [
        verdict(
            "Korf's 100 are all optimal, in 3 s", lengths_of(solutions) == optimal and fresh <= 3
        ),
        verdict("the command answers in 1.5 s", command <= 1.5),
    ]


def fresh_korf():
    import slide_env

    boards, _ = published("korf100.txt")
    return timed(lambda: slide_env.solve_many(boards))[1]


def resets():
    """What a start costs under `exact_depth`: in a single env, and in a batch on every core."""
    import gymnasium as gym

    import slide_env  # noqa: F401 (it registers the envs)

    cases = [((4, 4), 20, 2000), ((4, 4), 30, 1000), ((4, 4), 40, 150), ((4, 4), 60, 30)]
    cases += [((3, 4), 46, 50), ((5, 5), 30, 500), ((15, 15), 30, 500)]
    rows = []
    for shape, depth, count in cases:
        options = {"size": shape, "scramble_depth": depth, "exact_depth": True}
        env = gym.make("SlidePuzzle-v0", **options)
        envs = gym.make_vec("SlidePuzzle-v0", count, **options)
        env.reset(seed=0)
        gym.make_vec("SlidePuzzle-v0", 4, **options).reset(seed=0)
        single = sum(timed(env.reset)[1] for _ in range(count))
        batch = timed(partial(envs.reset, seed=1))[1]
        costs = [f"{1e3 * seconds / count:.2g} ms" for seconds in (single, batch)]
        rows.append((f"{shape[0]}x{shape[1]}", depth, *costs))
    table(["Size", "Exact depth", "A single env's reset", "Each start of a batch"], rows)


def peer():
    from slide_env import sample_boards, solve

    python = peer_python("slidingpuzzle", PEER)
    sets = {
        "20 evenly drawn 3x3": shuffled(3, 20),
        "10 4x4 at distance 30": sample_boards(4, 10, 30, seed=0),
    }
    solve(shuffled(4, 1)[0])  # loads the databases
    rows = []
    for name, boards in sets.items():
        solve(boards[0])
        solutions, ours = timed(lambda boards=boards: [solve(board) for board in boards])
        tiles = json.dumps([board.tiles for board in boards])
        lengths, theirs = result_of(python, __file__, "--peer", tiles)
        moves = sum(lengths_of(solutions)), sum(lengths)
        rows.append((name, f"{ours:.3f} s, {moves[0]} moves", f"{theirs:.1f} s, {moves[1]} moves"))
    table(["Boards, one at a time", "Ours", "`slidingpuzzle` 0.1.5 (A*)"], rows)


def peer_solves(text):
    """Runs in the peer's venv."""
    import slidingpuzzle

    def length(tiles):
        side = round(len(tiles) ** 0.5)
        return len(slidingpuzzle.search(slidingpuzzle.from_iter(side, side, tiles)).solution)

    return timed(lambda: [length(tiles) for tiles in json.loads(text)])


def large():
    from slide_env import solve, solve_many

    solve(shuffled(5, 1)[0])
    rows, slowest, ratios = [], 0, {}
    for shape in [(3, 5), (2, 15), (5, 5), (6, 6), (8, 8), (10, 10), (13, 13), (15, 15)]:
        boards = shuffled(shape, 5)
        solutions, times = zip(*(timed(solve, board) for board in boards), strict=True)
        moves = np.mean(lengths_of(solutions))
        ratios[shape] = moves / np.mean([board.manhattan for board in boards])
        slowest = max(slowest, np.mean(times) * (max(shape) <= 10))
        figures = f"{moves:,.0f}", f"{ratios[shape]:.2f}", f"{np.mean(times):.1f} s"
        rows.append((f"{shape[0]}x{shape[1]}", *figures))
    table(["5 evenly drawn boards", "Mean length", "Times the Manhattan distance", "Time"], rows)
    (boards, optimal), rows = published("korf_felner50.txt"), []
    for limit in (0, None):
        solutions, seconds = timed(partial(solve_many, time_limit=limit), boards)
        rows.append((limit, f"{sum(lengths_of(solutions)) / sum(optimal):.3f}", f"{seconds:.1f} s"))
    table(["`time_limit` for Korf and Felner's 50", "Ratio", "Time for all"], rows)
    return [
        verdict("a board of up to 10x10 is solved in 2 s", slowest <= 2),
        verdict("2.1 on 13x13, and 2.3 on 15x15", ratios[13, 13] <= 2.1 and ratios[15, 15] <= 2.3),
    ]


def bias():
    """How far boards from walks differ from evenly drawn boards of the same distance."""
    from slide_env.goals import as_goal
    from slide_env.solver import distances, exact

    drawn = np.array([board.tiles for board in shuffled((3, 4), 30_000)], np.uint8)
    even = {
        ((4, 4), 20): exact.exact_pools(as_goal(None, (4, 4)), 20, 20)[0],
        ((3, 4), 30): drawn[distances(drawn, (3, 4)) == 30],
    }
    rows = []
    for (shape, depth), tiles in even.items():
        goal = as_goal(None, shape)
        walks = exact.fresh_boards(goal, np.full(2000, depth), np.arange(2000, dtype=np.uint64))
        means = [f"{goal.manhattan(boards).mean():.1f}" for boards in (walks, tiles)]
        rows.append((f"{shape[0]}x{shape[1]} at distance {depth}", *means))
    table(["Mean Manhattan distance", "From walks", "Drawn evenly"], rows)


def hardest():
    from slide_env import solve

    solve(shuffled((4, 4), 1)[0])
    right = []
    for number, (board, optimal) in enumerate(zip(*published("hardest.txt"), strict=True), 1):
        solution, seconds = timed(solve, board)
        [length] = lengths_of([solution])
        right.append(solution.optimal and length == optimal)
        print(f"{number:2}: {length} moves, {seconds:6.1f} s, {solution.nodes:,} nodes", flush=True)
    return [verdict("the hardest boards are all solved optimally", all(right))]


PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (first_use, speed, resets, bias, large, peer, hardest)
}
CHILDREN = {"--build": build, "--korf": fresh_korf, "--peer": peer_solves}


def main(names):
    if names and names[0] in CHILDREN:
        print(json.dumps(CHILDREN[names[0]](*names[1:])))
        return 0
    if set(names) - set(PARTS):
        return f"the parts are {', '.join(PARTS)}"
    heading("The solver")
    verdicts = []
    for name in names or list(PARTS)[:-1]:
        if name in ("speed", "large", "hardest") and not DATA.exists():
            print(f"{name}: skipped, as the reference data is not in ../shared/data")
        else:
            verdicts += PARTS[name]() or []
        print(flush=True)
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
