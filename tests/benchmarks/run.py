"""Measure, and write the tables into the manual: python tests/benchmarks/run.py [SCRIPT ...]

Each table that a script prints replaces the one with the same headings in docs/benchmarks.md.
With no names, every script of that page runs. Use a machine that is otherwise idle.
"""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PAGE = FOLDER.parents[1] / "docs" / "benchmarks.md"
SCRIPTS = [
    *("single_env", "vector_env", "pixels", "env_options", "scaling", "startup"),
    *(
        "solver",
        "datasets",
        "search",
        "one_board",
        "any_size",
        "training",
        "view",
        "hooks",
        "examples",
        "ablation",
    ),
]
TABLE = re.compile(r"^(\|.*\|)\n(?:\|.*\|\n)+", re.MULTILINE)


def with_tables(page, output):
    """The page, with each table of the output in place of the one that has its headings."""
    measured = {match[1]: match[0] for match in TABLE.finditer(output)}
    unplaced = measured.keys() - set(TABLE.findall(page))
    if unplaced:
        print(f"The page has no table with these headings: {sorted(unplaced)}", file=sys.stderr)
    return TABLE.sub(lambda match: measured.get(match[1], match[0]), page)


def main(names):
    failed = []
    for name in names or SCRIPTS:
        began = time.perf_counter()
        command = [sys.executable, FOLDER / f"{name.removesuffix('.py')}.py"]
        env = os.environ | {"PYTHONUTF8": "1"}
        done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", env=env)
        print(f"{done.stdout}{name} took {time.perf_counter() - began:.0f} s\n", flush=True)
        PAGE.write_text(with_tables(PAGE.read_text("utf-8"), done.stdout), "utf-8")
        if done.returncode:
            failed.append(name)
    if failed:
        sys.exit(f"These failed, or missed a target: {', '.join(failed)}")


if __name__ == "__main__":
    main(sys.argv[1:])
