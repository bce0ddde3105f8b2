"""The settings of a run that starts from another agent, or that goes on from stored ones."""

from typing import Any

from slide_agents import hooks
from slide_agents.hooks import HOOKS, is_hook
from slide_agents.messages import notice, spell, spell_setting
from slide_agents.options import size_of
from slide_agents.spec import ENV, AgentSpec
from slide_agents.training.algos import VI_NEEDS
from slide_agents.training.config import DEFAULTS, LAYERS, OPTIONS, Options, checked, overridden
from slide_agents.training.recipes import recipe_for
from slide_env import Board
from slide_env._utils.checks import refuse

# Scripts repeat these on resuming, where an option or a parent overruled them. That is no error.
_MAY_BE_OVERRULED = {
    **dict.fromkeys(["masks", "mask_undo", "curriculum", "normalize_advantage"], True),
    "exact_depth": False,
}


def inheriting(parent: AgentSpec, given: Options) -> Options:
    """`given`, over what the `from_` agent was made with."""
    own = {"network": parent.network, "reward": parent.reward or parent.env.reward}
    for name, stored in own.items():
        is_dropped = name == "reward" and given.get("algo") == "vi"
        if is_hook(stored) and name not in given and not is_dropped:
            raise hooks.missing(name, stored, f"the {spell('from_')} agent")
    names = (*LAYERS, "masks", "mirror", "fold", "gamma", "reward_scale", "algo", "temperature")
    inherited = checked(
        {name: parent.env_kwargs.get(name) for name in ENV if "depth" not in name}
        | {name: getattr(parent, name) for name in names}
        | {name: stored for name, stored in own.items() if not is_hook(stored)}
    )
    for name in ("size", *LAYERS, "observation", "image_size"):
        if given.get(name) is not None and given[name] != inherited.get(name):
            allowed = f"{inherited.get(name)}, as in the --from agent"
            raise refuse(spell(name), allowed, given[name])
    if "goal" in given:
        parent.for_goal(given["goal"])
    if not is_hook(parent.network) and given.get("network", parent.network) != parent.network:
        allowed = f"{parent.network!r}, as in the --from agent"
        raise refuse(spell("network"), allowed, hooks.name_of(given["network"]))
    if parent.fold:
        if given.get("fold") is False:
            cause = "the --from agent has never seen the other flips"
            raise ValueError(f"{spell('fold')} must stay on: {cause}")
        given = given | {"mirror": False}  # a folded network already answers both flips alike
    if not _is_same(given.get("reward", own["reward"]), own["reward"]):
        del inherited["gamma"], inherited["reward_scale"]
    if given.get("algo", parent.algo) != parent.algo:
        # What the network is shown must stay, so pixels are left to be refused.
        for name in (VI_NEEDS.keys() - {"observation"}) | {"temperature"}:
            inherited.pop(name, None)
    return overridden(inherited, given)


def on_top_of(config: Options, options: Options) -> Options:
    """`options` over a config, with a note where that holds back the recipe that they ask for."""
    merged = overridden(config, options)
    before, after = map(_recipe, (config, merged))
    if "ent_coef" in options:
        before["barrier_coef"] = None
    held = [
        spell(name)
        for name, value in merged.items()
        if name not in options and before[name] != after[name] and value not in (after[name], None)
    ]
    if held:
        notice(f"the config fixes {', '.join(held)}, which would otherwise follow your options")
    return merged


def given_again(stored: Options, given: Options, owner: str) -> Options:
    """`stored`, checked, without the hooks that it names: `given` must replace each."""
    for name in HOOKS:
        if is_hook(stored.get(name)) and name not in given:
            raise hooks.missing(name, stored[name], owner)
    return {
        name: value for name, value in stored.items() if name not in HOOKS or not is_hook(value)
    }


def resuming(stored: Options, given: Options) -> Options:
    """A run's stored settings, under the budget and on the machine that `given` asks for."""
    kept, changes = given_again(stored, given, "this run"), {}
    for name, value in given.items():
        overruled = _MAY_BE_OVERRULED | ({"mirror": True} if stored.get("fold") else {})
        if OPTIONS[name].scope != "run":
            changes[name] = value
        elif name == "goal" and _is_same_goal(value, stored):
            continue
        elif name not in stored or _is_same(value, stored[name]):
            kept[name] = value
        elif overruled.get(name) is not value or is_hook(stored[name]):
            wanted = hooks.name_of(value) if is_hook(value) else value
            raise ValueError(
                f"this run has {_as_stored(name, stored[name])}, and resuming cannot make it "
                f"{wanted!r}: start a new run --from this one"
            )
    for budget in ("steps", "minutes"):
        if (given.get(budget) or float("inf")) < (stored.get(budget) or 0):
            raise refuse(spell(budget), f"at least this run's {stored[budget]:,}", given[budget])
    return overridden(kept, changes)


def _recipe(given: Options) -> Options:
    said = {name: value for name, value in given.items() if value is not None}
    said = size_of(said.get("goal")) | said
    return DEFAULTS | recipe_for(DEFAULTS | said, said)


def _as_stored(name: str, value: object) -> str:
    return f"no {spell(name)}" if value is None else spell_setting(name, value)


def _is_same_goal(goal: str, stored: Options) -> bool:
    size: Any = stored.get("size", DEFAULTS["size"])
    return Board.goal(size, goal) == Board.goal(size, stored.get("goal"))


def _is_same(value: hooks.Hook, stored: str) -> bool:
    return hooks.may_be(value, stored) if is_hook(value) and is_hook(stored) else value == stored
