"""Store what a user of this release would: python tests/compatibility/record.py NEW_FOLDER

Run it once for each format version, and never change what an earlier one wrote.
"""

import contextlib
import json
import os
import pickle
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np

import slide_agents
from slide_agents import cli
from slide_env import Board, solve, wrappers

RUN = {"size": 3, "n_envs": 16, "n_steps": 8, "batch_size": 64, "width": 8, "hidden": 8}
RUN |= {"steps": 768, "threads": 1, "device": "cpu", "quiet": True, "curriculum_threshold": 0.3}
BOARDS = gym.make_vec("SlidePuzzle-v0", 16, scramble_depth="uniform").reset(seed=0)[0].tolist()


def answers(agent):
    probs, to_go = agent.policy_value(BOARDS)
    return {"boards": BOARDS, "probabilities": probs.tolist(), "moves_to_go": to_go.tolist()}


def play(env):
    """Forty steps, through several resets, as plain lists."""
    count, seen = getattr(env, "num_envs", None), []
    for actions in np.arange(40 * (count or 1)).reshape(40, -1) ** 2 // 3 % 4:
        observation, reward, *ends, _ = env.step(actions if count else actions[0])
        parts = observation.values() if isinstance(observation, dict) else [observation]
        weighted = [np.ravel(part) @ np.arange(np.size(part)) for part in parts]
        seen.append([np.asarray(part).tolist() for part in (*weighted, reward, *ends)])
        if not count and any(ends):
            env.reset()
    return seen


def envs():
    def make(**more):
        return gym.make("SlidePuzzle-v0", max_steps=9, **more)

    yield "single", make(reward="manhattan", mask_undo=True, render_mode="ansi")
    yield "pixels", make(size=2, observation="pixels", image_size=16)
    yield "wrapped", wrappers.MaskInObservation(wrappers.Oracle(make()))
    yield "goals", wrappers.GoalConditioned(make(observation="onehot"))
    yield "vector", gym.make_vec("SlidePuzzle-v0", 3, max_steps=9)
    yield "sb3", slide_agents.make_vec_env(3, seed=5, max_steps=9)


def stop_halfway(names, _):
    if names["self"].num_timesteps == RUN["steps"] // 2:
        signal.raise_signal(signal.SIGINT)
    return True


def log_a_run():
    log = slide_agents.RunLog("logged", {"size": 2, "mask_undo": True}, {"algo": "own"})
    log.test(100, policy=lambda tiles, masks: masks.argmax(axis=1), loss=0.5)
    Path("logged/.lock").unlink(missing_ok=True)


def main():
    log_a_run()
    agent = slide_agents.train(**RUN, out="finished")
    with contextlib.suppress(KeyboardInterrupt):
        slide_agents.train(**RUN, out="stopped", callback=stop_halfway)
    slide_agents.train(**RUN, out="vi", algo="vi")
    mix = {"algo": "vi", "sizes": [3, "2x7"], "width": 64, "curriculum_threshold": None}
    slide_agents.train(**RUN | mix, out="vi-sizes")
    view = {"network": "view", "sizes": [3, "2x7"], "width": 4, "max_steps": 24}
    slide_agents.train(**RUN | view, out="mix")
    Path("mix/model.zip").unlink()  # the table is large, and other runs keep their zips
    seeds = [word for k, v in RUN.items() for word in (f"--{k}", str(v)) if k != "quiet"]
    cli.main(["train", "--seeds", "0-1", "--out", "seeds", "--quiet", *seeds, "--network", "mlp"])
    for run in map(Path, ("finished", "stopped", "vi", "vi-sizes", "mix")):
        (run / "answers.json").write_text(json.dumps(answers(slide_agents.load(run))))
    for pattern in (".lock", "curve.png", "events.*"):  # the last hold the host's name
        for file in Path().rglob(pattern):
            file.unlink()

    board, played = Board(BOARDS[0]), {}
    values = {"board": board, "solution": solve(board), "agent": agent}
    for name, env in envs():
        env.reset() if name == "sb3" else env.reset(seed=5)
        values[name] = pickle.loads(pickle.dumps(env))
        played[name] = play(env)
    Path("values.pickle").write_bytes(pickle.dumps(values))
    Path("played.json").write_text(json.dumps(played))


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main()
        shutil.copytree(scratch, target)
