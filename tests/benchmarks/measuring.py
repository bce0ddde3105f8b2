"""What the benchmarks share. A peer's Python imports this too, so it needs only the stdlib."""

import json
import os
import platform
import subprocess
import sys
import time


def peer_python(name, *requirements):
    """The Python of a venv that holds one peer, made in the user's cache folder on first use."""
    import platformdirs

    folder = platformdirs.user_cache_path("slide-env-peers", appauthor=False) / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        print(f"Installing {name} into {folder}", file=sys.stderr)
        subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run([*uv, "pip", "install", "--python", python, *requirements], check=True)
    return python


def result_of(python, script, *arguments):
    """Run a script in a process of its own, and read the JSON on its last line."""
    command = [str(part) for part in (python, script, *arguments)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])


def best_seconds(work, rounds=5):
    """The time of the fastest call of `work`, after one to warm up.

    A call counts for the lesser of its CPU time and its wall time, so that neither waiting for a
    busy machine nor using several cores is held against it.
    """
    work()
    times = []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        times.append(min(wall, cpu) or wall)  # Windows counts CPU time in coarse ticks
    return min(times)


def heading(title):
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{title}\n{machine}, Python {platform.python_version()}\n", flush=True)


def verdict(claim, holds):
    """Print whether a target holds, and pass that on for the exit status."""
    print(f"{'met' if holds else 'MISSED'}: {claim}")
    return holds


def table(headings, rows):
    """Print a Markdown table. `run.py` copies it over the one with these headings in the manual."""
    print("| " + " | ".join(headings) + " |")
    print("|---" * len(headings) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def short(number):
    """A count to three significant digits or fewer, such as 519k or 4.6M."""
    number = float(f"{number:.3g}")
    if number >= 1e6:
        return f"{number / 1e6:g}M"
    return f"{number / 1e3:g}k" if number >= 1e3 else f"{number:g}"


def best_in_turns(script, pythons, turns, *arguments):
    """The highest speed of each case, where `pythons` gives the Python that runs each.

    Every measurement has a process of its own. The cases take turns, so all meet the same load.
    """
    speeds = dict.fromkeys(pythons, 0)
    for _ in range(turns):
        for case, python in pythons.items():
            speeds[case] = max(speeds[case], result_of(python, script, case, *arguments))
    return speeds
