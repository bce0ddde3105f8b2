"""The example scripts that learn by play, on a core each: python tests/benchmarks/examples.py"""

import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path

from measuring import heading, table

EXAMPLES = Path(__file__).resolve().parents[2] / "agents" / "examples"


def ratio_in(score):
    proven = "ratio" in score
    return (
        f"{float(score['ratio' if proven else 'ratio to best known']):.3f}{'' if proven else ' †'}"
    )


def rows_of(name):
    began = time.perf_counter()
    script, *options = name.split()
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, EXAMPLES / script, *options, "--out", folder, *sys.argv[1:]]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    seconds = time.perf_counter() - began
    lines = [line for line in output.splitlines() if line.startswith("|")]
    cells = [[cell.strip() for cell in line.split("|")] for line in lines]
    scores = [dict(zip(cells[n], cells[n + 2], strict=True)) for n in range(0, len(cells), 3)]
    sizes = re.findall(r"boards of size (\dx\d)", output)
    return [
        (f"`{name}`", f"{seconds:.0f} s", size, score["solved"], ratio_in(score))
        for size, score in sorted(zip(sizes, scores, strict=True))
    ]


if __name__ == "__main__":
    heading("The example scripts, scored greedily on the standard sets")
    with ThreadPoolExecutor(2) as pool:
        each = pool.map(
            rows_of, ["ppo_sb3.py --view", "ppo_sb3.py", "ppo_from_scratch.py", "dqn.py"]
        )
    table(["Script", "Whole command", "Boards", "Solved", "Ratio"], chain(*each))
