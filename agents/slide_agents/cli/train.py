"""`slide-puzzle train`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from slide_agents.training.options import TrainOptions as Options

if TYPE_CHECKING:
    from slide_agents.agent import Agent

__all__ = ["Options", "run"]
_LINE = 80


def run(options: Options) -> int:
    from slide_agents.training.run import train_run

    agent, folder = train_run(asdict(options))
    if folder is not None:
        from slide_agents.evaluation import evaluate

        print(f"Saved in {folder}\n", flush=True)
        print(_score(evaluate(agent).summary()))
        print(_example(agent))
    return 0


def _score(summary: dict[str, Any]) -> str:
    lines = [f"Greedy play solves {summary['solved']:,} of {summary['boards']:,} boards"]
    if summary["solved"]:
        lines[0] += f", in {summary['mean_length']:.1f} moves on average"
    if summary["ratio"]:
        optimal = f"{summary['mean_optimal']:.1f} moves"
        lines.append(f"That is {summary['ratio']:.3f} times the optimum of {optimal}")
    return ".\n".join(lines) + "."


def _example(agent: "Agent") -> str:
    """One board beside where the agent's moves lead, with those moves."""
    from slide_env import Board, scrambling
    from slide_env.rng import SplitMix64

    start = end = Board(scrambling.uniform(agent.shape, SplitMix64(0)), agent.shape)
    solution = agent.solve(start)
    for move in solution.moves:
        end = end.move(move)
    sides = zip(str(start).splitlines(), str(end).splitlines(), strict=True)
    rows = [f"  {a}  {'-->' if row == 1 else '   '}  {b}" for row, (a, b) in enumerate(sides)]
    if len(rows[0]) > _LINE:
        rows = [f"  {line}" for line in (*str(start).splitlines(), "-->", *str(end).splitlines())]
    verdict = "solved in" if solution.solved else "not solved after"
    return "\n".join([f"\nOne board, {verdict} {len(solution.moves)} moves: {solution}\n", *rows])
