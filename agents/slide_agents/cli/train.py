"""`slide-puzzle train`. Its flags, groups and help come from `TrainConfig`."""

import contextlib
import functools
from collections.abc import Sequence
from dataclasses import fields, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import FlagCreatePairsOff, OmitArgPrefixes, Suppress, arg

from slide_agents._utils.messages import flag_of
from slide_agents.runs.configure import combine, configure
from slide_agents.runs.folder import seeds_in
from slide_agents.runs.launch import launch
from slide_agents.settings.config import DEFAULTS, GROUPS, KINDS, NOT_STORED, TrainConfig
from slide_agents.settings.config_files import as_toml
from slide_env import Board, scramble

if TYPE_CHECKING:
    from slide_agents.agent.agent import Agent

_ABOUT = """Train an agent, by masked PPO or by value iteration.

For example:
  slide-puzzle train                          a 3x3 agent, in a minute or two
  slide-puzzle train --size 4 --minutes 10    a 4x4 agent
  slide-puzzle train --size 4 --algo vi       a heuristic for search
  slide-puzzle train --algo vi --sizes 4 5 6  one heuristic for every size
  slide-puzzle train --seeds 0-4 --out runs/a five runs, side by side
  slide-puzzle train --out runs/001 --resume  go on after any stop

The defaults below are those of PPO on 3x3. Other sizes have their own, which --print-config shows.
A count may be typed as 1e6 or 1_000_000.

Args:
    config: Settings to start from: a TOML file, or a run's config.json.
    seeds: Train a run for each seed, such as 0-4 or 1,5,9, in seed-0, ... under --out.
    print_config: Print every setting as TOML, and train nothing.
"""


def _flag(name: str, default: Any) -> tuple[str, Any, Any]:
    """A field that is None unless its flag is typed. The help shows the real default."""
    shown = ("on" if default else "off") if isinstance(default, bool) else default
    about: dict[str, Any] = {"name": flag_of(name)[2:], "metavar": KINDS[name].metavar or None}
    about["help_behavior_hint"] = "" if default is None else f"(default: {shown})"
    kind: Any = str if KINDS[name].metavar else bool
    if name == "sizes":
        kind = tuple[str, ...]
    if name == "curriculum":  # a switch that may take a value
        kind = tuple[str, ...]
        about |= {"metavar": "[MODULE:NAME]", "aliases": ["--no-curriculum"]}
    if kind is bool and name in NOT_STORED:
        return name, Annotated[FlagCreatePairsOff[bool], arg(**about)], False
    return name, Annotated[kind | None, arg(**about)], None


def _groups() -> list[tuple[str, Any]]:
    """Each group inherits from the config's own, which is where tyro finds the help."""
    defaults, groups = DEFAULTS | {"threads": TrainConfig().threads}, []
    for group in GROUPS:
        # An option that two groups have is shown in the first.
        flags = [
            _flag(f.name, defaults.pop(f.name))
            if f.name in defaults
            else (f.name, Annotated[None, Suppress], None)
            for f in fields(group)
        ]
        about = {"__doc__": group.__doc__}
        typed = make_dataclass("Flags", flags, bases=(group,), namespace=about, frozen=True)
        name = group.__name__.removesuffix("Options").lower()
        groups.append((name, Annotated[typed, OmitArgPrefixes]))
    return groups


_GROUPS = _groups()
Options = make_dataclass(
    "Options",
    [
        *_GROUPS,
        ("config", Annotated[str | None, arg(metavar="FILE", help_behavior_hint="")], None),
        (
            "seeds",
            Annotated[tuple[str, ...] | None, arg(metavar="LOW-HIGH|N ...", help_behavior_hint="")],
            None,
        ),
        ("print_config", Annotated[FlagCreatePairsOff[bool], arg(help_behavior_hint="")], False),
    ],
    namespace={"__doc__": _ABOUT},
)


def prepare(arguments: Sequence[str]) -> list[str]:
    """The command line calls this before it parses the flags."""
    off = ("--no-curriculum", "--no_curriculum")
    return [word for a in arguments for word in (["--curriculum", "False"] if a in off else [a])]


def run(options: Any) -> int:
    typed = {
        name: _parsed(name, value)
        for group, _ in _GROUPS
        for name, value in vars(getattr(options, group)).items()
        if value is not None and not (value is False and name in NOT_STORED)
    }
    given = combine(options.config, typed)
    out = Path(given.get("out") or "").expanduser()
    if options.print_config:
        print(as_toml(configure(given, out)), end="")
        return 0
    if options.seeds is not None or (given.get("resume") and seeds_in(out)):
        from slide_agents.cli.seeds import parse_seeds, train_seeds  # it loads the evaluator

        if "seed" in typed:
            raise ValueError("give --seed or --seeds, not both: each seed has a folder, as seed-0")
        given.pop("seed", None)  # a config's
        train_seeds([] if options.seeds is None else parse_seeds(" ".join(options.seeds)), given)
        return 0
    agent, folder = launch(given)
    if folder is not None:
        from slide_agents.evaluation import evaluate

        print(f"Saved in {folder}\n", flush=True)
        print(_score(evaluate(agent).details()), _example(agent), sep="\n\n")
    return 0


def _parsed(name: str, value: Any) -> Any:
    """What was typed, as Python would have it. `TrainConfig` refuses what makes no sense."""
    if name == "sizes":
        return " ".join(value)
    if name == "curriculum":
        text = " ".join(value)
        return {"": True, "True": True, "False": False}.get(text, text)
    if KINDS[name].metavar in ("INT", "FLOAT"):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(value)
    return value


def _score(summary: dict[str, Any]) -> str:
    share = f"{summary['solved']:,} of {summary['boards']:,} boards"
    lines = [f"Greedy play solves {share} in the standard test set."]
    if shallow := summary["shallow"]:
        lines[0] += f" It was trained only on shallow scrambles, of {shallow} moves."
    if summary["solved"]:
        lines.append(f"Its solutions take {summary['mean_length']:.1f} moves on average.")
    if summary["ratio_to_best_known"]:
        lines.append(f"That is {summary['ratio_to_best_known']:.3f} times the best known.")
    if summary["ratio"]:
        optimal = f"{summary['mean_optimal']:.1f} moves"
        lines.append(f"That is {summary['ratio']:.3f} times the optimum of {optimal}.")
    return "\n".join([*lines, *summary["notes"]])


def _example(agent: "Agent") -> str:
    """One board, the agent's moves, and the board that they lead to."""
    start = scramble(agent.shape, 1000, rng=0, goal=agent.goal)[0]
    solution = agent.solve(start)
    end = functools.reduce(Board.move, solution.moves, start)
    verdict = "solved in" if solution.solved else "not solved after"
    return f"One board, {verdict} {len(solution.moves)} moves:\n\n{start}\n\n{solution}\n\n{end}"
