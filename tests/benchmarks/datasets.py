"""Demonstrations and the verifier: python tests/benchmarks/datasets.py"""

import sys
import time
from functools import partial

from measuring import best_seconds, heading, table, verdict

from slide_env import demonstrations, sample_boards, solve_many, text


def seconds_of(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def main():
    heading("Uniform boards, with warm tables")
    holds, rows = True, []
    for size, count, wanted, target in [(3, 46_000, 1e6, 3), (4, 960, 5e4, 15)]:
        boards = sample_boards(size, count, seed=0)
        demonstrations(boards[:2])
        data, seconds = seconds_of(partial(demonstrations, boards))
        made = len(data["actions"])
        rows.append((f"{made:,} rows of {size}x{size} demonstrations", f"{seconds:.1f} s"))
        holds &= verdict(
            f"{rows[-1][0]} take at most {target} s", made >= wanted and seconds <= target
        )
    for count, distance in [(100_000, None), (10_000, 30), (500, 50)]:
        sample_boards(4, 2, distance)
        _, seconds = seconds_of(partial(sample_boards, 4, count, distance, seed=0))
        rows.append((f"`sample_boards(4, {count:_}, distance={distance})`", f"{seconds:.1f} s"))

    # Each board is seen once, so that nothing comes from the verifier's cache.
    boards = sample_boards(3, 20_000, seed=1)
    replies = [f"Let me see. <answer>{' '.join(str(s))}</answer>" for s in solve_many(boards)]
    total, seconds = seconds_of(lambda: sum(v.reward for v in map(text.verify, boards, replies)))
    speed = len(boards) / seconds
    claim = f"verify on 3x3: {speed:,.0f} replies/s, against 20,000"
    holds &= verdict(claim, speed >= 20_000 and total == len(boards))
    rows.append((f"`text.verify` on {len(boards):,} 3x3 replies", f"{seconds:.1f} s"))
    table(["Dataset job", "Time"], rows)

    for piece in ("U D ", "so we move on ", "<answer>", "\\boxed{", "{", "< "):
        short, long = (
            best_seconds(partial(text.verify, boards[0], piece * (length // len(piece))), 3)
            for length in (10**5, 10**6)
        )
        claim = f"{piece!r} repeated: {short * 1e3:.1f} ms for 100 kB, {long * 1e3:.0f} ms for 1 MB"
        holds &= verdict(claim, long < 20 * short)
    return holds


if __name__ == "__main__":
    sys.exit(not main())
