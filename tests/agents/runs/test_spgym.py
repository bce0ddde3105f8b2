"""The `spgym` recipe, its network, and runs that have a pool of pictures."""

import shutil
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from PIL import Image
from tiny import ROLLOUT, At, quick, settings_in

from slide_agents import RunLog, TrainConfig, compare, evaluate, load, plot_curves, train
from slide_agents.networks.patches import Network
from slide_env import Board, scramble
from slide_env.goals import as_goal
from slide_env.render.pixels import Pictures

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")


def write_photos(folder, count):
    Path(folder).mkdir()
    for number in range(count):
        noise = np.random.default_rng(number).integers(256, size=(20, 30, 3), dtype=np.uint8)
        Image.fromarray(noise).save(f"{folder}/{number}.png")


def test_the_recipe_follows_the_protocol_and_yields_to_the_user():
    config = TrainConfig(recipe="spgym")
    for name, value in gym.spec("SlidePuzzle-SPGym-v0").kwargs.items():
        assert getattr(config, name) == value
    assert (config.masks, config.mask_undo, config.curriculum) == (False, False, False)
    assert (config.steps, config.size, config.restart_share) == (10_000_000, (3, 3), 0)
    helped = TrainConfig(recipe="spgym", masks=True, curriculum=True)
    assert (helped.masks, helped.mask_undo, helped.curriculum) == (True, True, True)
    assert TrainConfig(recipe="spgym", observation="tiles").network == "mlp"


@pytest.mark.parametrize("option", ["image", "test_image"])
def test_a_picture_that_is_cut_short_is_found_before_the_run_is_written(option):
    write_photos("photos", 40)
    Image.open("photos/0.png").save(last := Path("photos/last.jpg"))
    last.write_bytes(last.read_bytes()[:-100])
    with pytest.raises(ValueError, match=r"last\.jpg is not a picture that can be read"):
        quick(observation="pixels", out="run", **{option: "photos"})
    assert not Path("run").exists()


def test_a_run_of_format_5_with_a_damaged_picture_opens_and_has_a_way_on(with_learning_curves):
    write_photos("photos", 40)
    options = {"observation": "pixels", "image_size": 36, "image": "photos", "steps": ROLLOUT}
    quick(**options, out="run")
    Path("run/test-conditions.json").unlink()
    [copy] = Path("run").glob("kept-image-*/9.png")
    copy.write_bytes(copy.read_bytes()[:-100])
    Path("photos/9.png").unlink()

    assert load("run").solve("1 2 3/4 0 5").moves
    assert plot_curves("run").axes[0].lines
    assert train(out="run", resume=True).steps == ROLLOUT
    for needs_it in ({"out": "run", "resume": True}, {"from_": "run", "out": "next"}):
        with pytest.raises(ValueError, match=r"kept-image-\w+.9\.png .*good picture in its place"):
            quick(**needs_it, steps=40 * ROLLOUT)
    assert not Path("next").exists()
    assert quick(**options, from_="run").spec.env.picture_count == 39
    shutil.copy("photos/0.png", copy)
    assert train(out="run", resume=True, steps=41 * ROLLOUT).steps == 41 * ROLLOUT


def test_a_run_keeps_only_its_pool_and_needs_the_folder_no_more():
    write_photos("photos", 7)
    settings = {"image": "photos", "pool_size": 2, "pool_seed": 3}
    env = gym.make_vec("SlidePuzzle-SPGym-v0", 50, size=(2, 3), **settings)
    quick(recipe="spgym", out="run", callback=At(1, lambda model: None), **settings)
    assert Path("run/model.zip").exists()
    assert len(list(Path("run", settings_in("run")["image"]).iterdir())) == 2
    assert evaluate("run", image="photos").env["pictures"] == 7

    for earlier in ({"config": "run"}, {"from_": "run"}):
        with pytest.raises(ValueError, match="another pool_seed needs image again"):
            train(pool_seed=4, **earlier)
    RunLog("own", {"size": (2, 3), "observation": "pixels"}).test(
        1, policy=lambda _, masks: masks.argmax(1)
    )
    with pytest.raises(ValueError, match="image cannot apply to own"):
        compare(["run", "own"], image="photos")

    shutil.rmtree("photos")
    agent = train(out="run", resume=True, steps=6 * ROLLOUT, quiet=True)
    agent.save("saved")
    for kwargs in (agent.env_kwargs, load("saved").env_kwargs):
        again = gym.make_vec("SlidePuzzle-v0", 50, **kwargs)
        assert np.array_equal(again.reset(seed=0)[0], env.reset(seed=0)[0])


def test_the_protocol_holds_for_a_run_that_starts_from_another():
    quick(observation="pixels", network="patches", max_steps=9, out="parent")
    quick(from_="parent", recipe="spgym", out="run")
    own = [
        settings_in("run")[name] for name in ("masks", "reward", "max_steps", "image_fit", "gamma")
    ]
    assert own == [False, "spgym", 1000, "spgym", 0.99]


def test_it_learns_2x2_with_no_masks():
    write_photos("photos", 1)
    agent = train(2, recipe="spgym", image="photos", steps=20_000, max_steps=30, quiet=True)
    assert evaluate(agent).summary()["optimal_rate"] > 0.9
    near, far = (scramble(2, depth, 0)[0] for depth in (1, 5))
    assert agent.heuristic(np.array([near.tiles])) < agent.heuristic(np.array([far.tiles]))


@pytest.mark.parametrize(
    ("shape", "frame"), [((2, 2), 84), ((3, 3), 84), ((4, 4), 84), ((5, 5), 84), ((3, 4), (50, 90))]
)
def test_patches_tells_every_numbered_tile_from_every_other(shape, frame):
    pictures = Pictures(shape, None, frame)
    network = Network(as_goal(None, shape), pictures.frame_shape, 8, 8, 0)
    seen = []
    network.patch.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0][0]))
    tiles = np.array(Board.goal(shape).tiles)
    for board in (tiles, np.roll(tiles, 1)):
        network(torch.from_numpy(pictures.one(board, 0))[None])
    assert len(seen[0].unique(dim=0)) == len(tiles)
    assert torch.allclose(seen[0].roll(1, dims=0), seen[1])  # a tile looks the same in any cell
