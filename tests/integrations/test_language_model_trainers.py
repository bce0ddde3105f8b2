"""The adapters for verifiers and reasoning-gym, against the real packages and a mock model."""

import importlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice
from pathlib import Path

import pytest
from reference import ROOT

from slide_env import Board, sample_boards, solve, text

pytestmark = pytest.mark.integration

UNDO = dict(zip("UDLR", "DURL", strict=True))
# Python runs this at its start. It notes each host that is asked for, and refuses all but one.
LOOPBACK_ONLY = """
import sys


def watch(event, args):
    if event == "socket.getaddrinfo" or (event == "socket.connect" and type(args[1]) is tuple):
        host = args[0] if event == "socket.getaddrinfo" else args[1][0]
        with open("hosts.txt", "a") as file:
            print(host, file=file)
        if host != "127.0.0.1":
            raise OSError(f"the test may not contact {host}")


sys.addaudithook(watch)
"""
BAD_SETTINGS = [
    ({"distance": 40}, "distance must be from 1 to 31 on 3x3"),
    ({"distance": (9, 5)}, "distance must be"),
    ({"goal": "round"}, "goal"),
    ({"seed": -1}, "seed must be a whole number"),
    ({"exclude": "missing.txt"}, "exclude: .*missing.txt"),
    ({"distance": 1, "exclude": ["1 2 3/4 5 6/7 0 8"]}, "exclude leaves 0"),
]


def example(heading, language):
    page = (ROOT / "docs" / "language-models.md").read_text("utf-8")
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    (code,) = re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)
    return code


def replies(board, goal=None):
    """Replies of every kind to a board, each with the reward that it must earn."""
    best = str(solve(board, goal=goal))
    return [
        (f"I have it. <answer>{' '.join(best)}</answer>", 1),
        (f"<answer>{best[0]}{UNDO[best[0]]}{best}</answer>", len(best) / (len(best) + 2)),
        (f"<answer>{best[:-1]}</answer>", 0),
        (f"{' '.join(best)} {UNDO[best[-1]]}", 0),  # it holds the right answer, and goes on
        (f"<think><answer>{best}</answer>", 0),
        ("No idea, sorry.", 0),
        (None, 0),
    ]


def test_the_text_package_imports_neither():
    code = "import sys, slide_env.text; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "reasoning_gym", "verifiers"} & set(loaded)


class MockModel(BaseHTTPRequestHandler):
    """Answers a prompt with the next of the server's replies to it."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.keys.add(self.headers["Authorization"])
        left = self.server.replies.get(request["messages"][-1]["content"])
        if not left:
            self.send_error(400, "no such prompt")
            return
        message = {"role": "assistant", "content": left.pop()}
        body = {
            "id": "mock",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def model():
    with ThreadingHTTPServer(("127.0.0.1", 0), MockModel) as server:
        server.requests, server.replies, server.keys = [], {}, set()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def vf_eval(model, folder, options=""):
    """Run the manual's command with more options, and return the traces that it saved."""
    (folder / "slide_puzzle.py").write_text(example("Use it in verifiers", "python"))
    (folder / "sitecustomize.py").write_text(LOOPBACK_ONLY)
    command = example("Use it in verifiers", "sh").strip()
    for local in ("http://127.0.0.1:8000/", "--no-push", "runtime.type subprocess"):
        assert local in command
    command = command.replace(":8000/", f":{model.server_port}/")
    # A bare environment has no real keys and no proxies.
    keys = {"MY_KEY": "mine", "PRIME_API_KEY": "another service's"}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
    done = subprocess.run(
        ["sh", "-c", f"{command} --max-concurrent 4 {options}"],
        cwd=folder,
        env={"PATH": path, "HOME": str(folder), "PYTHONUTF8": "1"} | keys,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-5000:]
    assert set((folder / "hosts.txt").read_text().split()) == {"127.0.0.1"}
    assert model.keys == {"Bearer mine"}
    (file,) = folder.glob("outputs/*/traces.jsonl")
    lines = file.read_text("utf-8").splitlines()
    return [trace for line in lines for trace in json.loads(line)["traces"]]


def scores(trace):
    assert trace["ok"], trace["errors"]
    (reward,) = trace["rewards"].values()
    return reward["score"] * reward["weight"], trace["metrics"]["solved"]


def test_the_manuals_vf_eval_gives_each_kind_of_reply_its_reward(model, tmp_path):
    expected = {}
    for index, board in enumerate(sample_boards(3, 24, distance=(5, 10), seed=0)):
        reply, reward = replies(board)[index % len(replies(board))]
        model.replies[text.prompt(board)] = [reply]
        expected[board] = (reward, reward > 0)
    traces = vf_eval(model, tmp_path)
    assert {Board.parse(t["task"]["data"]["board"]): scores(t) for t in traces} == expected
    assert [(len(r["messages"]), r.get("tools")) for r in model.requests] == [(1, None)] * 24


def test_vf_eval_takes_every_setting(model, tmp_path):
    settings = {"distance": (5, 10), "seed": 7, "goal": "spiral"}
    held_out = sample_boards((2, 4), 24, **settings)
    (tmp_path / "test.txt").write_text(
        "".join(f"{' '.join(map(str, b.tiles))}\n" for b in held_out)
    )
    (tmp_path / "system.txt").write_text("Be brief.")
    (board, *_) = sample_boards((2, 4), 24, exclude=held_out, **settings)
    model.replies[text.prompt(board, "spiral")] = [reply for reply, _ in replies(board, "spiral")]
    own = ["size 2x4", "seed 7", "goal spiral", "exclude test.txt", "system-prompt system.txt"]
    options = " ".join(f"--env.taskset.{option}" for option in own)
    traces = vf_eval(model, tmp_path, f"{options} -n 1 -r 7 --sampling.temperature 0.25")
    rewards = [reward for _, reward in replies(board, "spiral")]
    assert sorted(scores(trace)[0] for trace in traces) == sorted(rewards)
    assert model.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert model.requests[0]["temperature"] == 0.25


def test_a_model_that_fails_is_an_error_and_not_a_wrong_answer(model, tmp_path):
    (trace,) = vf_eval(model, tmp_path, "-n 1")
    assert not trace["ok"]
    assert "no such prompt" in trace["errors"][-1]["message"]
    assert not trace["rewards"]


def taskset_boards(**settings):
    from slide_env.text.for_verifiers import SlidePuzzleConfig, SlidePuzzleTaskset

    tasks = SlidePuzzleTaskset(SlidePuzzleConfig(**settings))
    return [Board.parse(task.data.board) for task in tasks]


def test_the_taskset_is_seeded_by_default_and_excludes_a_list():
    boards = taskset_boards()
    assert boards == sample_boards(3, 500, seed=0)
    assert not set(boards) & set(taskset_boards(exclude=list(map(str, boards))))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *BAD_SETTINGS,
        ({"size": 1}, "^size must be a side"),
        ({"size": "3 by 3"}, "^size must be like 4 or 3x4"),
        ({"distance": "far"}, "distance must be .*, not 'far'"),
        ({"count": 0}, "count must be a whole number"),
        ({"count": 3, "distance": "1"}, "there are 2 3x3 boards at distance 1"),
    ],
)
def test_the_taskset_refuses_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        taskset_boards(**settings)


@pytest.fixture
def gym():
    importlib.import_module("slide_env.text.for_reasoning_gym")
    return importlib.import_module("reasoning_gym")


def boards_of(entries):
    return [Board.parse(entry["metadata"]["board"]) for entry in entries]


def test_the_manuals_reasoning_gym_example_holds_its_test_boards_out():
    names = {}
    exec(example("Use it in reasoning-gym", "python"), names)
    test, train = boards_of(names["test"]), boards_of(names["train"])
    assert test == sample_boards(3, 24, distance=(5, 10), seed=0)
    assert train == sample_boards(3, 500, distance=(1, 10), exclude=test, seed=0)


@pytest.mark.parametrize(
    ("size", "goal"), [(3, None), (3, "spiral"), ((2, 3), "5 4 3/2 1 0"), (5, "blank-first")]
)
def test_reasoning_gym_gives_each_kind_of_reply_its_reward(gym, size, goal):
    dataset = gym.create_dataset("slide_puzzle", board_size=size, size=3, distance=8, goal=goal)
    boards = sample_boards(size, 3, 8, seed=dataset.seed, goal=goal)
    for score in (dataset.score_answer, gym.get_score_answer_fn("slide_puzzle")):
        for board, entry in zip(boards, json.loads(json.dumps(list(dataset))), strict=True):
            assert entry["question"] == text.prompt(board, goal)
            for reply, reward in [(entry["answer"], 1), *replies(board, goal)]:
                assert score(reply, entry) == reward, (board, reply)


def test_the_answer_scores_1_where_no_optimum_is_proven(gym):
    dataset = gym.create_dataset("slide_puzzle", board_size=5, size=1, seed=0)
    (entry,) = dataset
    assert dataset.score_answer(entry["answer"], entry) == 1


def test_reasoning_gyms_defaults_work_even_where_boards_are_few(gym):
    from reasoning_gym.dataset import ReseedingDataset

    first, second = (boards_of(gym.create_dataset("slide_puzzle")) for _ in range(2))
    assert len(set(first)) == 500
    assert first != second
    few = boards_of(gym.create_dataset("slide_puzzle", distance=2, seed=0))
    assert few == sample_boards(3, 4, distance=2, seed=0) * 125
    endless = ReseedingDataset(gym.create_dataset("slide_puzzle", size=2, seed=0), chunk_size=3)
    chunks = [(sample_boards(3, 2, seed=seed) * 2)[:3] for seed in (0, 1)]
    assert boards_of(islice(endless, 6)) == chunks[0] + chunks[1]


def test_a_composite_scores_by_verify_and_keeps_exclude_when_it_is_updated(gym):
    from reasoning_gym.coaching.experiment import Experiment
    from reasoning_gym.composite import CompositeConfig, CompositeDataset, DatasetSpec
    from reasoning_gym.version_manager import DatasetVersionManager

    held_out = sample_boards(3, 3, distance=5, seed=0)
    puzzle = DatasetSpec("slide_puzzle", 1, {"distance": [3, 4], "exclude": iter(held_out)})
    config = CompositeConfig(size=60, seed=0, datasets=[puzzle, DatasetSpec("chain_sum", 1, {})])
    composite = CompositeDataset(config, DatasetVersionManager())
    experiment = Experiment("mixed", composite)
    composite.update_dataset_config("slide_puzzle", {"distance": [5, 5]})
    entries = [e for e in composite if e["metadata"]["source_dataset"] == "slide_puzzle"]
    boards = boards_of(entries)
    assert {len(solve(board).moves) for board in boards} == {5}
    assert not set(boards) & set(held_out)
    for reply, reward in replies(boards[0]):
        assert composite.score_answer(reply, entries[0]) == reward
        assert experiment.score_answer_with_id(reply, entries[0]["metadata"]["entry_id"]) == reward
    assert experiment.score_board.aggregate()["slide_puzzle"].total_scores == 7


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        *BAD_SETTINGS,
        ({"board_size": 1}, "^board_size must be a side"),
        ({"size": (3, 3)}, "^size must be a whole number"),
    ],
)
def test_the_dataset_refuses_bad_settings(gym, settings, message):
    with pytest.raises(ValueError, match=message):
        gym.create_dataset("slide_puzzle", **settings)
