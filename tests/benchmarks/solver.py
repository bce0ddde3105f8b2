"""Every figure for the solver: python tests/benchmarks/solver.py [PART ...]

The parts are first-use, korf, command, peer, large, bias and hardest; the default is all of them.
`hardest` takes minutes. First-use costs are measured in an empty cache folder of their own.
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
from measuring import heading, peer_python, result_of, verdict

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


def shuffled(shape, count):
    from slide_env import Board, rng, scrambling
    from slide_env.goals import as_goal

    stream = rng.SplitMix64(1)
    return [Board(scrambling.uniform(as_goal(None, shape), stream), shape) for _ in range(count)]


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
        "4x4 databases, from disk": "databases 4 4",
        "4x4 exact_depth (1, 20)": "pools 4 4 20",
        "4x4 exact_depth (1, 60)": "pools 4 4 60",
        "4x4 exact_depth (1, 60), from disk": "pools 4 4 60",
        "3x4 exact_depth (1, 46)": "pools 3 4 46",
        "5x5 exact_depth (1, 30)": "pools 5 5 30",
    }
    costs = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, job in jobs.items():
            costs[name] = result_of(sys.executable, __file__, "--build", folder, *job.split())
            print(
                f"{name:36}{costs[name][0]:7.2f} s, peak {costs[name][1] >> 20:,} MiB", flush=True
            )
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
    size = as_goal(None, (rows, cols)) if what == "databases" else (rows, cols)
    _, seconds = timed(work, size, *([1, *depth] if depth else []))
    return seconds, peak_memory()


def peak_memory():
    if os.name == "nt":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def korf():
    from slide_env import solve_many

    boards, optimal = published("korf100.txt")
    solve_many(boards)
    solutions, seconds = timed(solve_many, boards)
    lengths, nodes = lengths_of(solutions), sum(solution.nodes for solution in solutions)
    print(f"Korf's 100: {seconds:.2f} s, {nodes:,} nodes, {sum(lengths)} moves")
    fresh = result_of(sys.executable, __file__, "--korf")
    print(f"in a new process, with loading numba and the tables: {fresh:.2f} s")
    _, each = timed(solve_many, shuffled((4, 4), 1000))
    print(f"1,000 evenly drawn 4x4 boards: {each:.2f} s")
    return [verdict("Korf's 100 are all optimal, in 3 s", lengths == optimal and fresh <= 3)]


def fresh_korf():
    import slide_env

    boards, _ = published("korf100.txt")
    return timed(lambda: slide_env.solve_many(boards))[1]


def command():
    main = "from slide_agents.cli import main; raise SystemExit(main())"
    line = [sys.executable, "-c", main, "solve", "8 6 7/2 5 4/3 0 1"]
    run = partial(subprocess.run, line, check=True, capture_output=True)
    seconds = sorted(timed(run)[1] for _ in range(5))[2]
    print(f"slide-puzzle solve on the hardest 3x3 board: {seconds:.2f} s, the median of 5")
    return [verdict("it answers in 1.5 s", seconds <= 1.5)]


def peer():
    from slide_env import Board, solve
    from slide_env.solver.exact import exact_pools

    python = peer_python("slidingpuzzle", PEER)
    sets = {"20 evenly drawn 3x3": shuffled((3, 3), 20)}
    for depth, count in [(30, 10), (40, 3)]:
        pool, _ = exact_pools(4, depth, depth)
        sets[f"{count} 4x4 at depth {depth}"] = list(
            map(Board, pool[:: len(pool) // count][:count])
        )
    solve(shuffled((4, 4), 1)[0])  # loads the databases
    print(f"One board at a time, beside {PEER} with its defaults (A*)")
    for name, boards in sets.items():
        solve(boards[0])
        solutions, ours = timed(lambda boards=boards: [solve(board) for board in boards])
        tiles = json.dumps([board.tiles for board in boards])
        lengths, theirs = result_of(python, __file__, "--peer", tiles)
        print(
            f"{name:22} ours {ours:.4f} s, {sum(lengths_of(solutions))} moves; "
            f"theirs {theirs:.2f} s, {sum(lengths)} moves ({theirs / ours:,.0f} times as long)",
            flush=True,
        )


def peer_solves(text):
    """Runs in the peer's venv."""
    import slidingpuzzle

    def length(tiles):
        side = round(len(tiles) ** 0.5)
        return len(slidingpuzzle.search(slidingpuzzle.from_iter(side, side, tiles)).solution)

    return timed(lambda: [length(tiles) for tiles in json.loads(text)])


def large():
    from slide_env import solve, solve_many

    solve(shuffled((5, 5), 1)[0])
    slowest = 0
    for shape in [(3, 5), (2, 15), (5, 5), (8, 8), (15, 15)]:
        solutions, times = zip(*(timed(solve, board) for board in shuffled(shape, 5)), strict=True)
        moves, slowest = np.mean(lengths_of(solutions)), max(slowest, *times)
        print(
            f"{shape[0]}x{shape[1]}, 5 evenly drawn: {moves:,.0f} moves, {max(times):.2f} s at most"
        )
    boards, optimal = published("korf_felner50.txt")
    ratio = sum(lengths_of(solve_many(boards))) / sum(optimal)
    print(f"Korf and Felner's 50 5x5 boards: {ratio:.2f} times the optimal length")
    return [verdict("a large board is solved in 2 s", slowest <= 2)]


def bias():
    from slide_env import rules
    from slide_env.solver import distances, exact

    def mean(tiles):
        values = rules.manhattan(tiles, (4, 4))
        return f"{values.mean():.1f} +- {values.std() / len(values) ** 0.5:.1f} ({len(values):,})"

    drawn = np.array([board.tiles for board in shuffled((4, 4), 8000)], np.uint8)
    lengths = distances(drawn, 4)
    print("Mean Manhattan distance of 4x4 boards at one depth, with standard error and count")
    for depth in (20, 21):
        print(f"{depth}: pool {mean(exact.exact_pools(4, depth, depth)[0])}")
    for depth in (40, 45, 50, 55, 60):
        pool, _ = exact.exact_pools(4, depth, depth)
        print(f"{depth}: pool {mean(pool)}, evenly drawn {mean(drawn[lengths == depth])}")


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
    for part in (first_use, korf, command, peer, large, bias, hardest)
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
    for name in names or PARTS:
        if name in ("korf", "large", "hardest") and not DATA.exists():
            print(f"{name}: skipped, as the reference data is not in ../shared/data")
        else:
            verdicts += PARTS[name]() or []
        print(flush=True)
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
