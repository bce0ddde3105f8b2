"""An agent as an ONNX file, which runs without torch."""

import json
import logging
import os
import warnings
from typing import Any

import torch

from slide_agents._utils.hooks import Hook
from slide_agents.agent.agent import Agent, load
from slide_agents.files.outputs import check_outputs
from slide_env._utils.files import as_path, write_atomically
from slide_env.rules import Size


def export_onnx(
    agent: Agent | str | os.PathLike[str],
    path: str | os.PathLike[str],
    *,
    size: Size | str | None = None,
    goal: Any = None,
    network: Hook | None = None,
) -> None:
    """Write an agent as ONNX: `boards` and `masks` in, `probabilities` and `value` out.

    An agent on pixels or on the view also takes the env's observations, as `pixels` or `views`.

    Args:
        agent: An `Agent`, a run folder, or a shipped agent's name.
        path: The file to write or replace. A run's own files are refused.
        size: Another size that its weights fit, as in `Agent.for_size`. The file plays one size.
        goal: Another goal that the agent serves, as in `Agent.for_goal`.
        network: For a run that has your own network, as in `load`.
    """
    path = as_path(path)
    check_outputs({"path": path}, [agent] if isinstance(agent, str | os.PathLike) else [])
    if not isinstance(agent, Agent):
        agent = load(agent, network=network)
    elif network is not None:
        raise ValueError("network is for an agent given by name: an Agent has its own")
    agent = agent if size is None else agent.for_size(size)
    agent = agent if goal is None else agent.for_goal(goal)
    # The file is the same from any device, so the CPU traces a copy.
    twin = Agent(agent._actor_critic.clone(), agent.steps)
    twin._fit()
    module = twin._answers.eval()
    inputs = {
        "boards": module.goal.int().repeat(3, 1),
        "masks": torch.ones(3, 4, dtype=torch.bool),
    }
    if not module.spec.reads_tiles:
        seen = module.spec.env.observer.many(inputs["boards"].byte().numpy())
        inputs["pixels" if module.spec.sees_pixels else "views"] = torch.tensor(seen)
    examples, count = tuple(inputs.values()), torch.export.Dim("N")
    shapes = [{0: count} for _ in inputs]

    def convert(strict: bool) -> Any:
        traced = torch.export.export(module, examples, dynamic_shapes=shapes, strict=strict)
        program = torch.onnx.export(
            traced,
            input_names=list(inputs),
            output_names=["probabilities", "value"],
            dynamic_shapes=shapes,
            verbose=False,
        )
        assert program is not None
        return program.model_proto

    # The exporter's warnings are about torch's internals, which a user cannot change.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        try:
            model = convert(strict=False)
        except RuntimeError:
            if (own := module.actor_critic.factory) is None:
                raise
            with own.running("any number of boards, for ONNX"):
                model = convert(strict=True)  # this tracer can follow `len(tiles)`
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with this computer's paths in them
    model.metadata_props.add(key="env_kwargs", value=json.dumps(agent.env_kwargs))
    write_atomically(path, model.SerializeToString())
