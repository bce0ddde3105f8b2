"""The public surface: names, parameters, flags and env ids. Run it to print today's as JSON."""

import contextlib
import importlib
import inspect
import io
import json
import re

import gymnasium as gym

from slide_agents import make_vec_env
from slide_agents.cli import COMMANDS, main

PACKAGES = (
    *("slide_env", "slide_env.notation", "slide_env.play", "slide_env.solver"),
    *("slide_env.text", "slide_env.wrappers", "slide_env.wrappers.vector"),
    *("slide_agents", "slide_agents.evaluation"),
)
# Only the product makes these, from internal values.
NO_CONSTRUCTOR = ("Agent", "Report", "Comparison")


def parameters(function):
    """Each as `[name, kind, default]`, where a required one's default is None."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def describe(name, value):
    if not inspect.isclass(value):
        return {name: parameters(value) if inspect.isfunction(value) else None}
    made = inspect.isfunction(value.__init__) and value.__name__ not in NO_CONSTRUCTOR
    found = {name: parameters(value.__init__) if made else None}
    for base in value.__mro__:
        if base.__module__.startswith("slide_"):
            for member in vars(base):
                if not member.startswith("_"):
                    own = getattr(value, member)
                    is_function = inspect.isfunction(own) or inspect.ismethod(own)
                    found[f"{name}.{member}"] = parameters(own) if is_function else None
    return found


def names():
    found = {}
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            found |= describe(f"{package.__name__}.{name}", getattr(package, name))
    env = gym.make("SlidePuzzle-v0").unwrapped
    found |= describe("gym.make", type(env))
    found |= describe("gym.make_vec", type(gym.make_vec("SlidePuzzle-v0")))
    found |= describe("make_vec_env", type(make_vec_env(1)))
    return found | {"the env's arguments": parameters(type(env.config))}


def flags(command):
    with contextlib.redirect_stdout(io.StringIO()) as help_text:
        main([command, "--help"])
    starts = re.findall(r"^\W (--\S.*?)(?:  |$)", help_text.getvalue(), re.MULTILINE)
    return sorted({flag for start in starts for flag in re.findall(r"--[a-z][\w-]*", start)})


def surface():
    ids = {name: spec.kwargs for name, spec in gym.registry.items() if "SlidePuzzle" in name}
    return {"names": names(), "flags": {name: flags(name) for name in COMMANDS}, "ids": ids}


if __name__ == "__main__":
    parts = [
        f'"{part}": {{\n'
        + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        for part, entries in surface().items()
    ]
    print("{" + "\n},\n".join(parts) + "\n}}")
