"""`slide-puzzle train --seeds`: a run for each seed, side by side, each in its own process.

All start from the request, a run that never trains. Its `config.json` also lists the seeds.
"""

import contextlib
import io
import math
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path

from slide_agents._utils import hooks
from slide_agents._utils.devices import count_cards
from slide_agents.evaluation import compare
from slide_agents.files import storage
from slide_agents.runs.configure import configure, point_out_changed
from slide_agents.runs.folder import (
    claimed,
    new_numbered,
    refuse_to_replace,
    seeds_in,
    train_command,
)
from slide_agents.runs.launch import way_to_resume
from slide_agents.runs.record import Run
from slide_agents.settings.agent_spec import spec_of
from slide_agents.settings.config import Options, TrainConfig, checked, storable, wants_gpu
from slide_env._utils.checks import refuse, whole_pair
from slide_env._utils.progress import progress_bar
from slide_env._utils.threads import CORES
from slide_env.rules import parse_range

REQUEST, OUTPUT = "request", "output.txt"
_MOST_SEEDS, _LINES_SHOWN = 1000, 20


def parse_seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.replace(",", " ").split() or [""]:
        ends = whole_pair(parse_range("--seeds", part))
        if not ends or not (span := range(ends[0], ends[1] + 1)):
            raise refuse("--seeds", "like 0-4 or 1,5,9", text)
        if len(seeds) + len(span) > _MOST_SEEDS:
            raise ValueError(f"--seeds lists more than {_MOST_SEEDS:,} seeds, which is the limit")
        seeds += span
    return list(dict.fromkeys(seeds))


def train_seeds(named: list[int], given: Options) -> None:
    """Store the request, train what is left of it, and print each seed's score."""
    if "WORLD_SIZE" in os.environ:
        raise ValueError("--seeds starts its own processes, so it cannot run under torchrun")
    # `replacing` is stored until every old seed is set aside, so no stop can leave one behind.
    source, asked, replacing = _earlier_request(given)
    config = configure(given, source)
    spec_of(config)  # it checks the env and its pictures
    for name, hook in hooks.among(vars(config)).items():
        hooks.UserCode(name, hook)
    cards = count_cards(config.device) if wants_gpu(config) else 0
    out = new_numbered(Path("runs")) if config.out is None else Path(config.out).expanduser()
    folders = {seed: out / f"seed-{seed}" for seed in named or asked}
    _check_folders(out, folders, config, replacing)

    most = min(cards or CORES, len(folders))
    threads = config.threads or min(max(CORES // most, 1), 4)
    with claimed(given | {"out": out / REQUEST, "overwrite": True}) as request:
        stored = replace(config, threads=threads, resume=source == request.path)
        request.begin(stored, hardware="", seeds=sorted({*asked, *folders}), replacing=replacing)
        for folder in folders.values():
            folder.mkdir(exist_ok=True)  # so that a table can say which seeds it lacks
        if replacing:
            request.set_aside(seeds_in(out).values())
        if left := {s: folder for s, folder in folders.items() if not _is_finished(folder, config)}:
            _run(out, left, config, at_once=min(max(CORES // threads, 1), most))
        request.finish()
    print(f"Saved in {out}\n", flush=True)
    network = hooks.among(vars(config)).get("network")
    print(compare({str(out): list(folders.values())}, network=network))


def _earlier_request(given: Options) -> tuple[Path, list[int], bool]:
    """The folder that holds the settings, the seeds, and whether old ones are still to go."""
    if not given.get("resume"):
        return Path(), [], given.get("overwrite", False)
    out = Path(given["out"]).expanduser()
    if (file := out / REQUEST / storage.CONFIG).exists():
        record = storage.read_config(file)
        with storage.errors_naming(file):
            return file.parent, list(map(int, record["seeds"])), record["replacing"]
    # Seeds of format 5, or trained one by one. If only one has been extended, the rest follow it.
    runs = [run for run in map(Run.find, seeds_in(out).values()) if run and not run.is_logged]
    if not runs:
        raise ValueError(f"there is no run to resume in {out}: no seed of train's has begun")
    longest = max(runs, key=lambda run: [run.settings[name] or 0 for name in ("steps", "minutes")])
    return longest.folder, list(seeds_in(out)), False


def _check_folders(
    out: Path, folders: dict[int, Path], config: TrainConfig, replacing: bool
) -> None:
    """Refuse to leave a run in `out` that is no seed of this request."""
    if out.is_file() or storage.run_files(out):
        raise ValueError(f"--out must be a folder for seeds' runs, but {out} is a run or a file")
    for seed, folder in (folders | seeds_in(out)).items():
        if not config.resume:
            refuse_to_replace(folder, vars(config))
            if seed not in folders and storage.run_files(folder):
                raise ValueError(f"--overwrite replaces all of {out}, so --seeds must name {seed}")
        elif _has_begun(folder) and not replacing:
            with storage.errors_naming(folder), contextlib.redirect_stderr(io.StringIO()):
                configure(checked(storable(vars(config))) | {"seed": seed, "resume": True}, folder)


def _has_begun(folder: Path) -> bool:
    return any((folder / name).exists() for name in (storage.CONFIG, *storage.SIGNS_OF_A_RUN))


def _is_finished(folder: Path, config: TrainConfig) -> bool:
    run = Run.find(folder)
    if run is None or run.shortfall or not (folder / storage.WEIGHTS).exists():
        return False
    return (run.settings["steps"], run.settings["minutes"]) == (config.steps, config.minutes)


def _run(out: Path, folders: dict[int, Path], config: TrainConfig, at_once: int) -> None:
    point_out_changed(config)
    if not config.quiet:
        print(f"Training in {out}: {len(folders)} to go, {at_once} at a time", file=sys.stderr)
    shared = {"config": out / REQUEST, "quiet": True} | hooks.among(vars(config))
    places, (their_end, our_end) = list(range(at_once)), os.pipe()

    def train(seed: int, folder: Path) -> int:
        how = "resume" if _has_begun(folder) else "overwrite"  # a killed start may have left a log
        words = train_command(shared | {"seed": seed, "out": folder, how: True})[1:]
        command = [sys.executable, "-P", "-m", "slide_agents.cli.worker", *words]
        with (folder / OUTPUT).open("ab") as log:  # the seeds cannot share the terminal
            env = os.environ | {"LOCAL_RANK": str(place := places.pop())}  # it chooses the card
            status = subprocess.call(command, stdin=their_end, stdout=log, stderr=log, env=env)
        places.append(place)
        return status

    pool, shown = ThreadPoolExecutor(at_once), -1.0
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        jobs = {pool.submit(train, seed, folder): folder for seed, folder in folders.items()}
        left = set(jobs)
        with progress_bar(delay=math.inf if config.quiet else 0) as show:
            while left:
                left = wait(left, 0.25).not_done
                runs = [Run.find(jobs[job]) for job in left if job.running()]
                done = len(jobs) - len(left) + sum(run.progress for run in runs if run)
                # A run's share is that of its checkpoint. Repeating it would spoil the estimate.
                if (share := round(done / len(jobs), 2)) != shown:
                    show(shown := share)
    except BaseException:
        print(f"Stopped. To go on: {way_to_resume(out, config)}", file=sys.stderr)
        raise
    finally:
        signal.signal(signal.SIGTERM, before)
        os.close(our_end)  # each seed then saves and stops, as it does if this process is killed
        pool.shutdown(cancel_futures=True)
        os.close(their_end)
    if failed := [folder for job, folder in jobs.items() if job.result()]:
        said = (failed[0] / OUTPUT).read_text("utf-8", "replace").splitlines()[-_LINES_SHOWN:]
        names = ", ".join(folder.name for folder in failed)
        raise ChildProcessError("\n".join([f"{names} did not finish. {failed[0]} said:", *said]))
