"""From a run's config to the spec of its agent, and from a parent's spec back to options."""

from dataclasses import fields
from pathlib import Path

from slide_agents._utils import hooks
from slide_agents._utils.hooks import is_hook, name_of
from slide_agents._utils.messages import spell, spell_setting
from slide_agents.agent.spec import PPO, AgentSpec
from slide_agents.networks.options import LAYERS
from slide_agents.settings.config import (
    SPGYM,
    Options,
    TrainConfig,
    algorithm_of,
    checked,
    options_of_others,
    overridden,
)
from slide_env._utils.checks import refuse
from slide_env.env.arguments import EnvArguments
from slide_env.goals import as_goal
from slide_env.rules import as_shape

_ENV = [field.name for field in fields(EnvArguments) if field.name != "start_boards"]
_REACH = ("scramble_depth", "exact_depth", "max_distance")  # each run chooses its own boards
_SHARED = (*LAYERS, "masks", "mirror", "fold", "gamma", "reward_scale", "algo", "temperature")


def spec_of(config: TrainConfig) -> AgentSpec:
    env = {name: getattr(config, name) for name in _ENV}
    if config.exact_depth and config.scramble_depth == "uniform":
        depth = spell("scramble_depth")
        raise ValueError(f"{spell('exact_depth')} needs a {depth}, such as 20 or 1-20")
    for name in ("image", "image_size", "test_image"):
        if getattr(config, name) is not None and config.observation != "pixels":
            raise ValueError(f"{spell(name)} needs {spell_setting('observation', 'pixels')}")

    goal = as_goal(config.goal, as_shape(config.size))
    env["goal"] = None if goal.is_default else str(goal)
    if config.image is not None:
        env["image"] = str(Path(config.image).expanduser().absolute())
    if is_hook(config.curriculum):  # then scramble_depth is only where the curriculum begins
        env |= {"scramble_depth": "uniform", "exact_depth": False}
    own_reward = name_of(env.pop("reward")) if is_hook(config.reward) else None
    return AgentSpec(
        {k: list(v) if isinstance(v, tuple) else v for k, v in env.items() if v is not None},
        name_of(config.network),
        reward=own_reward,
        sizes=config.sizes and list(map(list, config.sizes)),
        ppo={name: getattr(config, name) for name in PPO if config.algo == "ppo"},
        **{name: getattr(config, name) for name in _SHARED},
    )


def inheriting(parent: AgentSpec, given: Options) -> Options:
    """The options of a run that starts from `parent`: its network and env, under `given`."""
    parent = parent.for_size(given.get("size") or (given.get("sizes") or [parent.env.shape])[0])
    reward = parent.reward or parent.env.reward
    own = {name: parent.env_kwargs.get(name) for name in _ENV if name not in _REACH}
    own |= {name: getattr(parent, name) for name in _SHARED}
    own |= {"network": parent.network, "reward": reward}
    if given.get("size") is None:
        own["sizes"] = parent.sizes

    dropped: list[str] = []
    if (algo := given.get("algo", parent.algo)) != parent.algo:
        dropped += options_of_others(algo)
        dropped += algorithm_of({"algo": algo}).requires.keys() - {"observation"}
    if "reward" in dropped or not hooks.is_same(given.get("reward", reward), reward):
        dropped += ["gamma", "reward_scale"]  # they were chosen for the parent's reward
    if given.get("recipe") == "spgym":  # its protocol goes before the parent's env
        dropped += [*SPGYM.keys() - {"observation"}, "mask_undo", "gamma", "reward_scale"]
    own = {name: value for name, value in own.items() if name not in dropped}
    own = checked(hooks.left_to_give(own, given, f"the {spell('from_')} agent"))

    # The weights fit only this network and this input.
    for name in ("network", *LAYERS, "observation", "image_size"):
        if name in own and given.get(name) not in (None, own[name]):
            allowed = f"{own[name]}, as in the {spell('from_')} agent"
            raise refuse(spell(name), allowed, given[name])
    if "goal" in given:
        parent.for_goal(given["goal"])
    if parent.fold and (given.get("fold") is False or given.get("mirror")):
        raise ValueError(
            f"{spell('fold')} must stay on, and {spell('mirror')} off: the {spell('from_')} agent "
            "has seen only one of each two mirror images"
        )
    return overridden(own, given)
