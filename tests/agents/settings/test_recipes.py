"""The plain recipe, and the note on what a choice changes."""

import pytest

from slide_agents import TrainConfig, evaluate, train
from slide_agents.cli import main
from slide_agents.runs.configure import point_out_changed


@pytest.mark.parametrize("size", [2, 3, 4, "3x7"])
def test_the_plain_recipe_has_none_of_our_additions(size):
    config = TrainConfig(size=size, recipe="plain")
    assert (config.network, config.observation) == ("mlp", "tiles")
    assert config.ent_coef > 0
    additions = ["fold", "mirror", "barrier_coef", "muon_rate", "weight_decay", "restart_share"]
    assert [name for name in additions if getattr(config, name)] == []


@pytest.mark.parametrize("options", [{"observation": "view"}, {"observation": "pixels"}])
def test_it_is_refused_where_an_mlp_has_no_tiles(options):
    with pytest.raises(ValueError, match="recipe='plain' does not apply to observation"):
        TrainConfig(recipe="plain", **options)


@pytest.mark.slow
def test_it_solves_99_percent_of_3x3(tmp_path):
    agent = train(recipe="plain", out=tmp_path / "run", quiet=True)
    assert evaluate(agent).summary()["solve_rate"] >= 0.99


def test_training_names_each_setting_that_a_choice_changes(capsys, tmp_path):
    def note(**options):
        point_out_changed(TrainConfig(**options))
        return capsys.readouterr().err

    assert main(["train", "--network", "mlp", "--steps", "1", "--out", str(tmp_path / "run")]) == 0
    told = capsys.readouterr().err.splitlines()[0].partition("recipe: ")[2].split(", ")
    usual, own = vars(TrainConfig()), vars(TrainConfig(network="mlp"))
    changed = {name for name in own if own[name] != usual[name]} - {"network", "steps", "_given"}
    assert {part.split()[0][2:].replace("-", "_") for part in told} == changed
    assert "--n-steps 12 to 16" in told
    assert "n_steps" not in note(network="mlp", n_steps=12)
    assert "gamma 1 to 0.966667" in note(reward="sparse")
    assert "network view to relational" in note(size=5, reward="step")
    assert note(size=4, minutes=1, seed=3) == note(algo="vi") == ""
