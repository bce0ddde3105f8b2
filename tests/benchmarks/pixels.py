"""Picture puzzles beside `sliding-puzzles`' image variation: python tests/benchmarks/pixels.py

Both cut 84x84 frames from the same folder of JPEGs, and take the same random actions on 4x4 in
200-step episodes, with resets included.
"""

import json
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
from measuring import best_in_turns, best_seconds, heading, peer_python, short, table, verdict
from PIL import Image

PEER = "sliding-puzzles==0.9.3"
STEPS, TURNS, TARGET, PHOTOS, BATCH = 4_000, 2, 3, 8, 256
THEIRS, OURS, VECTOR = "`sliding-puzzles` 0.9.3", "slide-env, one env", f"slide-env, {BATCH} envs"


def write_photos(folder):
    """Small ones, so that decoding them at a reset costs the peer little."""
    rng = np.random.default_rng(0)
    for number in range(PHOTOS):
        blobs = Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8))
        blobs.resize((128, 128), Image.Resampling.BICUBIC).save(Path(folder, f"{number}.jpg"))


def make(case, folder):
    if case == THEIRS:
        arguments = {"w": 4, "variation": "image", "image_folder": folder, "image_size": 84}
        env_id = "sliding_puzzles:SlidingPuzzles-v0"
    else:
        arguments = {"observation": "pixels", "image": folder}
        env_id = "slide_env:SlidePuzzle-4x4-v0"
    if case == VECTOR:
        return gym.make_vec(env_id, num_envs=BATCH, max_steps=200, **arguments)
    return gym.make(env_id, max_steps=200, disable_env_checker=True, **arguments)


def steps_per_second(case, folder):
    env = make(case, folder)
    assert env.reset(seed=0)[0].shape[-3:] == (84, 84, 3)
    rng = np.random.default_rng(0)
    if case == VECTOR:
        batches = rng.integers(4, size=(200, BATCH))
        return batches.size / best_seconds(lambda: all(env.step(batch) for batch in batches), 3)
    actions = rng.integers(4, size=STEPS).tolist()

    def play():
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return STEPS / best_seconds(play, 3)


def main():
    heading("84x84 pixel observations of a 4x4 board, resets included")
    peer = peer_python("sliding-puzzles", PEER)
    pythons = {THEIRS: peer, OURS: sys.executable, VECTOR: sys.executable}
    with tempfile.TemporaryDirectory() as folder:
        write_photos(folder)
        rates = best_in_turns(__file__, pythons, TURNS, folder)
    rows = [(case, short(rate), f"{rate / rates[THEIRS]:.1f}") for case, rate in rates.items()]
    table(["Photos", "Steps a second", "Times the first row"], rows)
    return verdict(f"one env makes {TARGET}x the peer", rates[OURS] >= TARGET * rates[THEIRS])


if __name__ == "__main__":
    if len(sys.argv) > 1:
        print(json.dumps(steps_per_second(*sys.argv[1:])))
    else:
        sys.exit(not main())
