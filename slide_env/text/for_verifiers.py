"""The puzzle as a taskset of `verifiers`, which must be installed to import this module."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

import verifiers.v1 as vf
from openai import AsyncOpenAI

from slide_env.datasets.sampling import sample_boards
from slide_env.notation import one_line
from slide_env.rules import parse_range, parse_shape
from slide_env.text import prompt, verify

# verifiers looks here for the taskset, and for the harness to use by default.
__all__ = ["OneReplyHarness", "SlidePuzzleTaskset"]


class SlidePuzzleData(vf.TaskData):
    board: str
    goal: str | None


class SlidePuzzleTask(vf.Task[SlidePuzzleData]):
    @vf.reward
    async def solution(self, trace: vf.Trace) -> float:
        # The solver may take seconds on a large board, and the rollouts share one event loop.
        verdict = await asyncio.to_thread(verify, self.data.board, trace.last_reply, self.data.goal)
        trace.record_metric("solved", float(verdict.solved))
        return verdict.reward


class SlidePuzzleConfig(vf.TasksetConfig):
    size: int | tuple[int, int] | str = 3
    """The size, such as 4 or 3x4."""
    count: int = 500
    """How many distinct boards."""
    distance: int | tuple[int, int] | str | None = None
    """Their true distance, or a range such as 5-10 to spread them over. By default any board."""
    exclude: Path | list[str] | None = None
    """A file or a list of boards to leave out, with their mirror images."""
    seed: int = 0
    """The same seed and settings give the same boards, as resuming a run needs."""
    goal: str | None = None
    """blank-last (the default), blank-first, spiral or a board."""


class SlidePuzzleTaskset(vf.Taskset[SlidePuzzleTask, SlidePuzzleConfig]):
    def load(self) -> Iterator[SlidePuzzleTask]:
        config, goal = self.config, self.config.goal
        # verifiers' command line gives text, and cannot give a pair.
        size, distance = parse_shape(config.size), parse_range("distance", config.distance)
        for board in sample_boards(size, config.count, distance, config.exclude, config.seed, goal):
            data = SlidePuzzleData(prompt=prompt(board, goal), board=one_line(board), goal=goal)
            yield SlidePuzzleTask(data, config.task)


class OneReplyHarness(vf.Harness[vf.HarnessConfig]):
    """Ask the model once. The usual default gives it a shell, in which it could run a solver."""

    APPENDS_SYSTEM_PROMPT = True
    EXECUTES_CODE = False
    NEEDS_CONTAINER = False

    async def launch(
        self,
        ctx: vf.ModelContext,
        trace: vf.Trace,
        runtime: vf.Runtime,
        endpoint: str,
        secret: str,
        mcp_urls: dict[str, str],
        data: vf.TaskData,
    ) -> vf.ProgramResult:
        texts = zip(("system", "user"), self.resolve_text_prompt(data), strict=True)
        messages = [{"role": role, "content": text} for role, text in texts if text]
        # The endpoint is verifiers' own proxy. It adds the sampling settings and keeps the reply.
        async with AsyncOpenAI(base_url=endpoint, api_key=secret, timeout=None) as client:
            await client.chat.completions.create(model=ctx.model, messages=messages)
        return vf.ProgramResult(exit_code=0, stdout="", stderr="")
