"""`slide-puzzle train`."""

import contextlib
from collections.abc import Sequence
from dataclasses import make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from tyro.conf import FlagCreatePairsOff, arg

from slide_agents.messages import flag_of
from slide_agents.training.algos import left_out
from slide_agents.training.config import DEFAULTS, OPTIONS, TrainConfig

if TYPE_CHECKING:
    from slide_agents.agent import Agent

_LINE = 80
_ABOUT = """Train an agent, by masked PPO or by value iteration.

The defaults are those for PPO on 3x3. --print-config shows those of any size and --algo.
Counts may be typed as 1e6 or 1_000_000."""


def _field(name: str, kind: Any, text: str, default: object, **more: Any) -> tuple[str, Any, Any]:
    """A flag whose value is None when it is left out, and whose help shows the real default."""
    about = arg(
        name=flag_of(name)[2:], help=text, help_behavior_hint=f"(default: {default})", **more
    )
    if kind is FlagCreatePairsOff:
        return name, Annotated[bool, FlagCreatePairsOff, about], False
    return name, Annotated[kind | None, about], None


def _flags() -> list[tuple[str, Any, Any]]:
    flags = [
        _field(
            "config",
            str,
            "Settings to start from: TOML, or a run's config.json.",
            "the recipe",
            metavar="FILE",
        ),
        _field(
            "print_config",
            FlagCreatePairsOff,
            "Print every setting as TOML, and train nothing.",
            "off",
        ),
    ]
    others, under_vi = [TrainConfig(size=size) for size in (2, 4)], TrainConfig(algo="vi")
    for name, option in OPTIONS.items():
        value = getattr(under_vi, name) if name in left_out("ppo") else DEFAULTS[name]
        default = option.unset if value is None else value
        if isinstance(value, bool):
            default = "on" if value else "off"
        if name != "size" and any(getattr(other, name) != DEFAULTS[name] for other in others):
            default = f"{default} on 3x3"
        if name == "curriculum":  # a switch that may take a value
            more = {"metavar": "[MODULE:NAME]", "aliases": ["--no-curriculum"]}
            flags.append(_field(name, tuple[str, ...], option.help, default, **more))
        elif isinstance(value, bool):
            kind = FlagCreatePairsOff if option.scope == "call" else bool
            flags.append(_field(name, kind, option.help, default))
        else:
            flags.append(_field(name, str, option.help, default, metavar=option.kind.metavar))
    return flags


Options = make_dataclass("Options", _flags(), namespace={"__doc__": _ABOUT}, frozen=True)


def prepare(arguments: Sequence[str]) -> list[str]:
    off = ("--no-curriculum", "--no_curriculum")
    return [word for a in arguments for word in (["--curriculum", "False"] if a in off else [a])]


def run(options: Any) -> int:
    from slide_agents.training.launch import gather, launch

    typed = {name: _value(name, getattr(options, name)) for name in OPTIONS}
    given = gather(options.config, {name: v for name, v in typed.items() if v is not None})
    if options.print_config:
        from slide_agents.training.files import as_toml
        from slide_agents.training.plan import plan_run

        print(as_toml(plan_run(given, Path(given.get("out") or "").expanduser()).config), end="")
        return 0
    agent, folder = launch(given)
    if folder is not None:
        from slide_agents.evaluation import evaluate

        print(f"Saved in {folder}\n", flush=True)
        print(_score(evaluate(agent).summary()))
        print(_example(agent))
    return 0


def _value(name: str, typed: Any) -> Any:
    """What was typed, as Python would have it. `TrainConfig` refuses what makes no sense."""
    if name == "curriculum" and typed is not None:
        return {"": True, "True": True, "False": False}.get(text := " ".join(typed), text)
    if isinstance(typed, str) and OPTIONS[name].kind.metavar in ("INT", "FLOAT"):
        for number in (int, float):
            with contextlib.suppress(ValueError):
                return number(typed)
    return None if typed is False and OPTIONS[name].scope == "call" else typed


def _score(summary: dict[str, Any]) -> str:
    lines = [f"Greedy play solves {summary['solved']:,} of {summary['boards']:,} boards"]
    if summary["solved"]:
        lines[0] += f", in {summary['mean_length']:.1f} moves on average"
    if summary["ratio_to_best_known"]:
        lines.append(f"That is {summary['ratio_to_best_known']:.3f} times the best known")
    if summary["ratio"]:
        optimal = f"{summary['mean_optimal']:.1f} moves"
        lines.append(f"That is {summary['ratio']:.3f} times the optimum of {optimal}")
    return "\n".join([".\n".join(lines) + ".", *summary["notes"]])


def _example(agent: "Agent") -> str:
    """One board beside where the agent's moves lead, with those moves."""
    from slide_env import Board, scrambling
    from slide_env.rng import SplitMix64

    start = end = Board(scrambling.uniform(agent._spec.env.goal, SplitMix64(0)), agent.shape)
    solution = agent.solve(start)
    for move in solution.moves:
        end = end.move(move)
    sides = zip(str(start).splitlines(), str(end).splitlines(), strict=True)
    rows = [f"  {a}  {'-->' if row == 1 else '   '}  {b}" for row, (a, b) in enumerate(sides)]
    if len(rows[0]) > _LINE:
        rows = [f"  {line}" for line in (*str(start).splitlines(), "-->", *str(end).splitlines())]
    verdict = "solved in" if solution.solved else "not solved after"
    return "\n".join([f"\nOne board, {verdict} {len(solution.moves)} moves: {solution}\n", *rows])
