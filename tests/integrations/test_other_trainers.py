"""Runs the examples in docs/other-trainers.md as a reader would, each in a process of its own."""

import contextlib
import ipaddress
import os
import re
import shlex
import shutil
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np
import psutil
import pytest
from reference import ROOT
from stable_baselines3 import PPO

from slide_agents import evaluate
from slide_env import Board, scramble, solve

pytestmark = pytest.mark.integration

PAGE = ROOT / "docs" / "other-trainers.md"
LEARNED_PERCENT = 75
PLAIN_PPO_PERCENT = 93  # of uniform 3x3 boards
GIVE_UP_SECONDS = 900


def example(heading, language):
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (code,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    return code


def run(arguments, folder):
    """Run Python in `folder`: its output, and the addresses that it or its children listened on."""
    # Without this file in the home folder, Ray probes the cloud metadata addresses.
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    env = os.environ | {"HOME": str(folder), "USERPROFILE": str(folder), "PYTHONUTF8": "1"}
    log, family, addresses = folder / "output.txt", set(), set()
    deadline = time.monotonic() + GIVE_UP_SECONDS
    with log.open("wb") as output:
        process = psutil.Popen(
            [sys.executable, *arguments],
            cwd=folder,
            env=env,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
        try:
            while process.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(psutil.NoSuchProcess):
                    family |= {process, *process.children(recursive=True)}
                addresses |= listening(family)
                time.sleep(1)
        finally:
            for member in {process, *family}:
                with contextlib.suppress(psutil.NoSuchProcess):
                    member.kill()
    text = log.read_text(encoding="utf-8", errors="replace")
    assert process.wait() == 0, text[-5000:]
    return text, addresses


def listening(processes):
    found = set()
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            sockets = process.net_connections()
            found |= {own.laddr.ip for own in sockets if own.status == psutil.CONN_LISTEN}
    return found


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def last_percent(label, output):
    return float(re.findall(rf"{label} ([0-9.]+)%", output)[-1])


@pytest.mark.parametrize(
    "puzzle",
    [
        {"size": (2, 3), "scramble_depth": "uniform", "max_steps": 40},
        {"size": (2, 3), "scramble_depth": "uniform", "max_steps": 30, "mask_undo": True},
        {"max_steps": 108},
    ],
    ids=["her", "rllib", "zoo"],
)
def test_random_play_is_far_from_the_bar(puzzle):
    envs = gym.make_vec("slide_env:SlidePuzzle-v0", 2000, **puzzle)
    envs.reset(seed=0)
    rng, solved = np.random.default_rng(0), np.zeros(2000, bool)
    for _ in range(puzzle["max_steps"]):
        solved |= envs.step((rng.random((2000, 4)) * envs.action_masks()).argmax(axis=1))[2]
    assert 100 * solved.mean() < LEARNED_PERCENT / 3


def test_ppo_with_no_masks_learns(tmp_path):
    output, _ = run(["-c", example("PPO with no masks", "python")], tmp_path)
    assert last_percent("solved", output) >= PLAIN_PPO_PERCENT


def test_dqn_with_her_learns(tmp_path):
    output, _ = run(["-c", example("DQN with HER", "python")], tmp_path)
    assert last_percent("solved", output) >= LEARNED_PERCENT


def test_rl_zoo_learns_with_the_shipped_config(tmp_path):
    (tmp_path / "agents").mkdir()
    shutil.copy(ROOT / "agents" / "rl_zoo.yml", tmp_path / "agents")
    output, _ = run(shlex.split(example("RL Zoo", "sh"))[1:], tmp_path)
    assert last_percent("Success rate:", output) >= LEARNED_PERCENT
    [saved] = tmp_path.glob("logs/ppo/*/SlidePuzzle-v0.zip")
    score = evaluate(PPO.load(saved, device="cpu"), env_kwargs={"size": 3}).summary()
    assert 100 * score["solve_rate"] >= PLAIN_PPO_PERCENT


def test_rllib_learns_on_two_workers_that_listen_on_loopback(tmp_path):
    count_workers = "print('workers', algorithm.env_runner_group.num_healthy_remote_workers())\n"
    code = example("RLlib's masked PPO", "python")
    code = code.replace("algorithm.stop()", count_workers + "algorithm.stop()")
    output, addresses = run(["-c", code], tmp_path)
    assert last_percent("solved", output) >= LEARNED_PERCENT
    assert "workers 2" in output
    assert addresses
    assert all(map(is_loopback, addresses)), addresses


def test_torchrl_makes_the_env_by_its_id_and_plays_under_the_mask(tmp_path):
    checks = """
from torchrl.envs.utils import check_env_specs
check_env_specs(plain)
assert len(plain.rollout(5, break_when_any_done=False)) == 5
assert rollout["action_mask"].gather(1, rollout["action"][:, None]).all()
assert not rollout["action_mask"].all()
assert rollout["next", "done"].any()
"""
    output, _ = run(["-c", example("TorchRL", "python") + checks], tmp_path)
    assert "500 steps" in output


@pytest.mark.parametrize("form", [list, lambda boards: [np.array(b.tiles) for b in boards]])
def test_minari_stores_an_env_with_boards_as_arguments(form, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    goal = Board.goal(3, "spiral")
    boards = [scramble(3, depth, 0, goal=goal)[0] for depth in (2, 5, 9)]
    env = minari.DataCollector(gym.make("SlidePuzzle-v0", goal=goal, start_boards=form(boards)))
    first, _ = env.reset(seed=0)
    for move in solve(first, goal=goal).moves:
        env.step(int(move))
    env.create_dataset("slide/listed-v0")

    dataset = minari.load_dataset("slide/listed-v0")
    assert dataset[0].terminations[-1]
    again = dataset.recover_environment()
    assert (again.unwrapped.start_boards, again.unwrapped.goal) == (tuple(boards), goal)
    assert (again.reset(seed=0)[0] == first).all()
