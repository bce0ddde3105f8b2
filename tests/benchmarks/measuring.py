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
