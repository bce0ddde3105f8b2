"""One config gives the flags, the help, the checks, the stored settings and the recipes."""

import dataclasses
import inspect
import json
import pickle
import re
import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import ROLLOUT, TINY, TINY_FLAGS, quick, same_weights, settings_in, weights_of

from slide_agents import TrainConfig, load, train
from slide_agents._utils.messages import flag_of
from slide_agents.cli import main
from slide_agents.networks.options import LAYERS
from slide_agents.settings import ppo
from slide_agents.settings.config import DEFAULTS, KINDS, NOT_STORED
from slide_agents.settings.config_files import as_toml

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def printed(capsys, *arguments):
    assert main(["train", "--print-config", *arguments]) == 0
    return tomllib.loads(capsys.readouterr().out)


def test_the_defaults_are_the_3x3_recipe_and_the_rest_follows_the_size():
    assert dataclasses.asdict(TrainConfig()) == DEFAULTS | {
        "size": (3, 3),
        "threads": 1,
        "td_lambda": None,
        "temperature": None,
    }
    assert inspect.signature(TrainConfig).parameters["n_envs"].default == 1024
    four = TrainConfig(size=4, width=DEFAULTS["width"])
    assert (four.width, four.hidden, four.steps) == (64, 96, 30_000_000)
    assert dataclasses.replace(four, seed=1) == TrainConfig(size=4, width=64, seed=1)
    assert pickle.loads(pickle.dumps(four)) == four
    with pytest.raises(dataclasses.FrozenInstanceError):
        four.seed = 2
    with pytest.raises(TypeError, match="did you mean 'n_envs'"):
        TrainConfig(nenvs=2)


@pytest.mark.parametrize(
    "change",
    [
        {"size": 5},
        {"size": 5, "width": 64, "fold": True},  # the values that 3x3 has anyway
        {"size": (2, 3), "seed": 1},
        {"algo": "vi"},
        {"minutes": 3},
        {"reward": "sparse"},
    ],
    ids=str,
)
def test_what_was_not_set_follows_a_replaced_setting(change):
    config = TrainConfig(n_epochs=3, hidden=64)
    replaced = dataclasses.replace(config, **change)
    assert replaced == TrainConfig(n_epochs=3, hidden=64, **change)
    assert dataclasses.replace(replaced, seed=7) == TrainConfig(
        n_epochs=3, hidden=64, **change | {"seed": 7}
    )
    assert dataclasses.replace(TrainConfig(size=4, hidden=8), hidden=None).hidden == 96


def test_the_large_recipe_comes_only_when_asked_for():
    assert TrainConfig(size=4, device="cuda") == dataclasses.replace(
        TrainConfig(size=4), device="cuda"
    )
    large = TrainConfig(size=4, recipe="large")
    assert (large.width, large.steps) == (1024, 2_000_000_000)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "size": st.tuples(st.integers(2, 15), st.integers(2, 15)),
            "minutes": st.floats(0.1, 99),
            "reward": st.sampled_from(["sparse", "step", "mine:reward"]),
            "network": st.just("mine:Net"),
            "curriculum": st.sampled_from([True, False, "mine.inner:stages"]),
            "scramble_depth": st.sampled_from([3, (1, 9), "uniform"]),
            "ent_coef": st.floats(0, 1),
            "image": st.text(st.characters(codec="utf-8"), min_size=1),
            "masks": st.booleans(),
            "mirror": st.booleans(),
        },
    )
)
def test_any_config_survives_toml_and_replace(options):
    config = TrainConfig(**options)
    assert TrainConfig(**tomllib.loads(as_toml(config))) == dataclasses.replace(config) == config
    assert {name: getattr(config, name) for name in options} == options


def test_a_config_makes_the_same_run_in_every_form(capsys):
    options = TINY | {"steps": 2 * ROLLOUT, "seed": 4, "start_boards": "boards.txt"}
    Path("boards.txt").write_text("1 2 3/0 4 5\n0 2 3/1 4 5\n")
    train(**options, out="keywords")
    train(config=TrainConfig(**options | {"seed": 9}), seed=4, out="object")
    flags = [*TINY_FLAGS, "--steps", "2.56e2", "--seed", "4", "--start-boards", "boards.txt"]
    assert main(["train", *flags, "--print-config"]) == 0
    Path("mine.toml").write_text(capsys.readouterr().out)
    assert not Path("runs").exists()
    assert main(["train", "--config", "mine.toml", "--out", "toml"]) == 0
    Path("boards.txt").unlink()
    train(config=Path("keywords/config.json"), out="json")
    for run in ("object", "toml", "json"):
        assert settings_in(run) == settings_in("keywords")
        assert same_weights(weights_of(run), weights_of("keywords"))
    assert settings_in("json").keys() == DEFAULTS.keys() - NOT_STORED


def test_an_option_overrides_what_it_rules_out_in_a_config(capsys):
    Path("a.toml").write_text("steps = 1e6\nwidth = 32\nfold = true\nn-envs = 1_000\n")
    assert printed(capsys, "--config", "a.toml", "--size", "4")["hidden"] == 96
    flags = ["--minutes", "2", "--network", "a:B", "--mirror", "--no-curriculum"]
    settings = printed(capsys, "--config", "a.toml", *flags)
    assert not {"steps", "width"} & settings.keys()
    wanted = {"minutes": 2, "fold": False, "n_envs": 1000, "curriculum": False, "network": "a:B"}
    assert wanted.items() <= settings.items()
    assert printed(capsys, "--no-curriculum", "--curriculum")["curriculum"] is True


def test_a_printed_config_fixes_every_setting(capsys):
    layers = {name: getattr(load("4x4").spec, name) for name in LAYERS}
    Path("a.toml").write_text(as_toml(TrainConfig(size=4, **layers)))
    four = printed(capsys, "--config", "a.toml")
    assert printed(capsys, "--config", "a.toml", "--size", "5") == four | {"size": [5, 5]}
    for flags, note in [
        ("--invalid-penalty 3", "--invalid-penalty has no effect"),
        ("--seed 1 --no-curriculum", ""),
        ("--from 4x4", "the config sets --learning-rate, --muon-rate,"),
    ]:
        assert main(["train", "--print-config", "--config", "a.toml", *flags.split()]) == 0
        said = capsys.readouterr().err
        assert note in said if note else not said


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved_reads_the_same(capsys, encoding):
    Path("a.toml").write_bytes('size = "3x4"\r\nseed = 2\r\n'.encode(encoding))
    assert printed(capsys, "--config", "a.toml") == printed(capsys, "--size", "3x4", "--seed", "2")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n_envs = 0", "n_envs must be"),
        ("", "no settings"),
        ("sed = 1", "did you mean 'seed'"),
        ("reward = step", "line 1"),
        ("n_envs = 2\nn-envs = 3", "n_envs twice"),
        ("#" * (2 << 20), "limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_named_with_the_key(capsys, text, cause):
    Path("a.toml").write_text(text)
    assert main(["train", "--config", "a.toml"]) == 2
    assert re.search(rf"a\.toml.*{cause}", capsys.readouterr().err)


@pytest.mark.parametrize("typed", ["1e6", "1_000_000", "1000000", "1.0E6"])
def test_counts_can_be_typed_in_short(capsys, typed):
    steps = printed(capsys, "--steps", typed)["steps"]
    assert (steps, type(steps)) == (TrainConfig(steps=1e6).steps, int) == (1_000_000, int)


@pytest.mark.parametrize(
    "name", [name for name in KINDS if name not in ("out", "image", "test_image")]
)
def test_an_error_names_the_keyword_in_python_and_the_flag_on_the_command_line(capsys, name):
    with pytest.raises(ValueError, match=rf"^{name}\b"):
        train(**{name: -1.5})
    if KINDS[name].metavar and name != "from_":
        assert main(["train", f"{flag_of(name)}=-1.5"]) == 2
        assert capsys.readouterr().err.startswith(f"error: {flag_of(name)}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--steps 5 --minutes 1", "--steps or --minutes"),
        ("--batch-size 99 --n-envs 2", "--batch-size must be from 2 to --n-envs * --n-steps"),
        ("--size 2x3 --fold", "--fold needs"),
        ("--exact-depth", "--exact-depth needs a --scramble-depth"),
        ("--image-size 40", "--image-size needs --observation pixels"),
        ("--observation pixels --image nowhere.png", "--image: there is no file"),
        ("--n-envs 1e12", "--n-envs=1,000,000,000,000 needs"),
        ("--from 3x3 --width 8", "--width must be 128"),
        ("--observation pixels --recipe large", "--recipe large"),
    ],
)
def test_errors_about_several_options_name_their_flags(capsys, arguments, message):
    assert main(["train", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_help_has_examples_then_every_option_in_groups_with_its_real_default(capsys):
    assert main(["train", "--help"]) == 0
    text = " ".join(re.sub(r"[^ -~]", " ", capsys.readouterr().out).split())
    assert all(flag_of(name) in text for name in KINDS)
    order = ["train --size 4 --minutes 10", "run options", "--size N", "ppo options", "--vf-coef"]
    assert sorted(order, key=text.index) == order
    assert "None" not in text
    assert "Passes over each rollout. (default: 1)" in text


def test_an_option_with_no_effect_is_pointed_out(capsys):
    quick(masks=False, mask_undo=True, curriculum=False, curriculum_depth=4, steps=1)
    said = capsys.readouterr().err
    assert "mask_undo has no effect, because masks are off" in said
    assert "curriculum_depth has no effect, because the curriculum is off" in said


def test_stored_settings_outlast_a_changed_recipe(monkeypatch):
    quick(out="run", observation="pixels", image_size=36, threads=None, steps=1)
    before = settings_in("run")
    for name, value in {"target_kl": 0.5, "threads": 2, "max_steps": 7, "vf_coef": 9}.items():
        monkeypatch.setitem(ppo.PPO.recipes(before)[6], name, value)
    train(out="run", resume=True)
    train(config="run/config.json", out="again")
    assert settings_in("run") == settings_in("again") == before
    assert [before[name] for name in ("target_kl", "threads", "max_steps")] == [None] * 3


@pytest.mark.parametrize("spoil", [dict.pop, lambda settings, name: settings.update({name: None})])
def test_a_stored_setting_that_has_gone_is_not_made_up(spoil):
    quick(out="run", steps=1)
    config = json.loads(Path("run/config.json").read_text())
    spoil(config["settings"], "vf_coef")
    Path("run/config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match=r"config\.json is damaged.*vf_coef"):
        train(out="run", resume=True)


@pytest.mark.parametrize(
    ("flags", "held"),
    [
        (["--recipe", "large"], "--width"),
        (["--reward", "sparse"], "--gamma"),
        (["--seed", "1"], ""),
    ],
)
def test_a_config_that_keeps_a_setting_from_following_a_flag_says_so(capsys, flags, held):
    Path("all.toml").write_text(as_toml(TrainConfig()))
    assert main(["train", "--print-config", "--config", "all.toml", *flags]) == 0
    note = capsys.readouterr().err
    assert held in note if held else not note


def test_another_algorithms_reward_gets_its_own_scale(capsys):
    quick(reward="sparse", out="sparse")
    assert printed(capsys, "--from", "sparse", "--algo", "vi")["reward_scale"] == 0.1
