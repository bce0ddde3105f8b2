import pickle
import re
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from slide_env import Action, Board, sample_boards, scramble, solve, text
from slide_env.wrappers import Oracle

BOARD = Board.parse("1 2 3/4 0 6/7 5 8")


@pytest.mark.parametrize(
    "reply",
    [
        "UL",
        " u, l.\n",
        "Up -> LEFT",
        "UpLeft",
        "up_left",
        "up\\left",
        "Move up, and then left!",
        "['U', 'L']",
        "1. Up\n2. Left",
        "```text\nU L\n```",
        "U L<|im_end|>",
        "<think>down? No: \\frac{1}{2}</think>\n\nU L",
        "<answer>UL</answer>",
        "<ANSWER >\n**U** \u2192 **L**\n< /Answer>",
        "<answer>\nMove 1: U (up)\nMove 2: Left (L)\n</answer>",
        "<answer>slide tile 5 upward<br>slide tile 8 left</answer>",
        "<answer>U\uff0cL (2 moves)</answer>",
        "First I thought <answer>DR</answer>, but it is <answer>U L</answer>. Right?",
        "I must use <answer> tags. So: <answer>U L</answer>",
        "<answer>U L</answer> and that ends the <answer>",
        "I put it in <answer></answer>. Moving down fails, so <answer>U L",
        "The answer is $\\boxed{UL}$.",
        "\\[ \\boxed {\\text{Up}, \\mathrm{Left}} \\]",
        "\\boxed{\\left( U \\rightarrow L \\right)}",
        "\\boxed{\\{U,\\,\\quad L\\}}",
        "<answer>DR</answer> No: \\boxed{UL}",
        "\\boxed{DR} No: <answer>UL</answer> \\boxed{",
        "<answer>It is \\boxed{UL}</answer>",
        "}} {{ \\boxed{<answer>UL</answer>}",
        "<think>Try <answer>D R</answer>? No.</think>U L",
        "Try <answer>D R</answer>, as <think> tags allow.</think>U L",
        "<think>Use <answer>...</answer>.</think><answer>U L",
        "<answer>U L</answer><think>Or <answer>D R</answer>?</think>",
        "[THINK]\\boxed{DR}[/THINK]U L",
        "<|channel|>analysis<|message|>\\boxed{DR}<|end|><|channel|>final<|message|>U L<|return|>",
        "<answer>U L</answer> I used <answer></answer> as asked.",
        "<answer>U L</answer> It is in <answer> tags, like <answer>...</answer>.",
        "<answer>U L</answer> That is \\boxed{2} moves.",
        "<answer>U L</answer> That is \\boxed{2 \\text{ moves}}.",
        "<answer>D R</answer> No, wait. <answer>U L",
        *(f"U L{end}" for end in ("</s>", "<eos><pad>", "<end_of_turn>", "<|endoftext|>")),
        "U L<\uff5cend\u2581of\u2581sentence\uff5c>",
        "\\boxed{\\displaystyle U\\,L}",
        "<answer>\n```plaintext\nU L\n```\n</answer>",
        "<answer>```python\n['U', 'L']\n```</answer>",
        "<answer>```\nUL\n```</answer>",
        "U: tile 5 up, L: tile 8 left",
        "1. **Up** - tile 5 up\n2. **Left** - tile 8 left",
        "U (tile 5 up) L (tile 8)",
        "UL (up, left)",
        "U => L",
        "<answer>U L</answer> I used <answer></answer> tags as asked.",
        "<answer>U L</answer> I put it in <answer> and </answer> tags.",
        "<answer>U L</answer> I used the <answer> format.",
        "<answer>U L</answer>\n<reasoning>5 goes up.</reasoning>\nDone.",
        "<think>x</think><answer>U L</answer> I used <think></think> and <answer></answer> too.",
        "\\boxed{\\textstyle U L}",
        "```yaml\nU L\n```",
        "```UL\n```",
        [{"type": "text", "text": "<answer>U L</answer>"}],
        [SimpleNamespace(type="text", text="U L"), SimpleNamespace(type="thinking", text="D")],
        {"role": "assistant", "content": [{"text": "U L"}, {"text": "D", "thought": True}]},
        *("Answer: U L", "**Final Answer:** up, left", "**Answer**: `UL`", "Solution: U L"),
        *("5 goes up, not down.\n\nANSWER: U L", "So the answer is: U L.", "## Answer\n\nU L"),
        *("Answer: D R\nNo, wait.\nAnswer: U L", "<think>Answer: D R</think>Answer: U L"),
        *("<answer>Answer: U L</answer>", "<answer>U L</answer> So the answer is right."),
        "U, left",
        "Move tile 5 up, then tile 8 left",
        {"role": "assistant", "content": "UL"},
        {"role": "assistant", "content": [{"type": "text", "text": "<answer>U"}, " L</answer>"]},
        {"content": [{"type": "text", "text": "U L"}, {"type": "reasoning", "text": "D R"}]},
        SimpleNamespace(role="assistant", content="U L"),
        [SimpleNamespace(type="ai", content=[SimpleNamespace(type="text", text="U L")])],
        [{"role": "assistant", "content": "U L"}, {"role": "tool", "content": "D R"}],
        [
            {"role": "user", "content": "<answer>DR</answer>"},
            {"role": "assistant", "content": "UL"},
        ],
    ],
)
def test_replies_as_models_write_them(reply):
    assert text.verify(BOARD, reply) == text.Verdict(True, (Action.UP, Action.LEFT), 1.0, "")


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("DUUU", "move 4 (U) is invalid"),
        ("U", "do not reach the goal"),
        ("ULR", "move 2 solves the board, but more moves follow"),
        ("<answer>UL</answer><answer>DR</answer>", "do not reach the goal"),
        ("I would go up and left", "no <answer>"),
        ("Answer: U L\nNo, wait.\nAnswer: D R", "do not reach the goal"),
        ("Answer: U L or D R", "'or', which is not a move"),
        ("The answer is not U L", "'not', which is not a move"),
        ("<think>Answer: U L", "ends in its reasoning"),
        ("U L. Answer:", "no moves"),
        ("<answer>blank up, left</answer>", "'blank', which is not a move"),
        ("<answer>U2 L</answer>", "'u2'"),
        ("<answer>U*2 L</answer>", "'2'"),
        ("<think>Try <answer>U L</answer>? No.</think>D R", "do not reach the goal"),
        ("Try <answer>U L</answer>? No.</think>D R", "do not reach the goal"),
        ("<think>Try <answer>U L</answer>, and", "ends in its reasoning"),
        ("<think>Hm.</think><thinking>\\boxed{UL}", "ends in its reasoning"),
        ("<think><answer>U L</answer></think>", "ends in its reasoning"),
        ("<answer>U L</answer></think><|im_end|>", "ends in its reasoning"),
        ("<answer>U L</answer> No, wait. <answer>D R", "do not reach the goal"),
        ("<answer>U L</answer> No, it is <answer>unsolvable</answer>", "'unsolvable'"),
        ("D R<|im_end|><|im_start|>user\n<answer>U L</answer>", "do not reach the goal"),
        ("<tool_response><answer>U L</answer></tool_response>D R", "do not reach the goal"),
        ({"role": "user", "content": "U L"}, "no message from the assistant"),
        (SimpleNamespace(type="human", content="U L"), "no message from the assistant"),
        ([{"role": "assistant", "content": "D"}, {"role": "tool", "content": "U L"}], "not reach"),
        ([{"role": "assistant", "content": "U L"}, {"role": "assistant"}], "missing"),
        ({"content": [{"type": "thinking", "text": "U L"}]}, "no moves"),
        ("<answer>\u4e0a\ud800</answer>", "'\\u4e0a'"),
        ("<answer>" + "x" * 999, "x" * 20 + "...'"),
        ("<answer> </answer>", "no moves"),
        ("<answer>U L</answer> No: <answer>unsolvable", "'unsolvable'"),
        ("<answer>U L</answer> No: <answer> blank down", "'blank'"),
        ("<think><reason>x</reason><answer>U L</answer>", "ends in its reasoning"),
        ("<answer>U L</answer> <analysis> No.</think>D R", "ends in its reasoning"),
        ([{"type": "reasoning", "text": "U L"}], "no moves"),
        ([{"type": "tool_result", "content": "U L"}], "no message from the assistant"),
        ({"role": "user", "content": [{"text": "U L"}]}, "no message from the assistant"),
        ({"from": "human", "text": "U L"}, "missing"),
        ("", "no moves"),
        ("0 2", "no moves"),
        (None, "NoneType, not text"),
        ([], "list, not text"),
        ([{"content": None}], "not text"),
    ],
)
def test_a_reply_that_fails_earns_nothing_and_is_told_why(reply, reason):
    verdict = text.verify(BOARD, reply)
    assert (verdict.solved, verdict.reward) == (False, 0)
    assert reason in verdict.reason


@pytest.mark.parametrize(
    "answer",
    [
        *("U L^{2}", "U L\u00b2", "U L \u00d7 2", "U L x2", "U 2L", "U, 2 left", "U L (2)"),
        *("(U L)2", "U L^{-1}", "up, left 3 steps", "up, move 3 steps left", "Up 2. Left 3."),
        *("U up L left", "UL up left", "U (down) L (right)", "U L: up, left", "U - up"),
        *("Up, tile 5 up, Left, tile 8 left", "Up -> tile 5 up", "U L -> UL", "Up, move up"),
        "1. **Up**\n - Move tile 5 up\n2. **Left**\n - Move tile 8 left",
        *("U \u2190", "U \\leftarrow", "U \\textuparrow", "~~D R~~ U L", "<u>U L</u>"),
    ],
)
def test_an_answer_that_could_mean_other_moves_gets_a_reason_and_no_moves(answer):
    for reply in (
        answer,
        f"<answer>{answer}</answer>",
        f"\\boxed{{{answer}}}",
        f"Answer: {answer}",
    ):
        verdict = text.verify(BOARD, reply)
        assert (verdict.moves, verdict.reward) == ((), 0)
        assert "the answer" in verdict.reason


@pytest.mark.parametrize("answer", ["Move up, up", "Move tile 5 up, then tile 8 up", "U -> U"])
def test_a_move_that_is_written_twice_alike_counts_twice(answer):
    assert text.verify(BOARD, answer).moves == (Action.UP, Action.UP)


@pytest.mark.parametrize(
    ("opens", "closes"),
    [
        *((f"<{tag}>", f"</{tag}>") for tag in ("analysis", "reason", "reflection", "seed:think")),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("\u25c1think\u25b7", "\u25c1/think\u25b7"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel>thought", "<channel|>"),
    ],
)
def test_other_models_reasoning_is_not_the_answer(opens, closes):
    assert "ends in its reasoning" in text.verify(BOARD, f"{opens}<answer>U L</answer> hm").reason
    for start in (opens, ""):
        assert text.verify(BOARD, f"{start}<answer>U L</answer>? No{closes}D R").reward == 0
        assert text.verify(BOARD, f"{start}<answer>D R</answer>? No{closes}U L").reward == 1


def test_the_manuals_reward_function_uses_the_goal_column():
    manual = (Path(__file__).parents[3] / "docs/language-models.md").read_text("utf-8")
    names = {"text": text}
    exec(re.search(r"def puzzle_reward.*\n(?: .*\n)+", manual)[0], names)
    assert names["puzzle_reward"](["R"], board=["1 0 2/3 4 5/6 7 8"], goal=["blank-first"]) == [1]
    assert names["puzzle_reward"](["U L"], board=[str(BOARD)]) == [1]


PIECES = ["<answer>", "</answer>", "\\boxed{", "{", "}", "U", "L", "down", "right", " ", "\\", "("]
PIECES += ["<think>", "1. ", "U: ", "U (up)", "Answer: "]


@given(st.lists(st.sampled_from([*PIECES, "</think>", "<answer>UL</answer>"])).map("".join))
def test_reasoning_changes_no_verdict(reasoning):
    for answer in ("U L", "D R", "<answer>U L"):
        for opening in ("<think>", ""):
            reply = f"{opening}{reasoning}</think>{answer}"
            assert text.verify(BOARD, reply) == text.verify(BOARD, answer)


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_no_reply_raises(reply):
    verdict = text.verify(BOARD, reply)
    assert verdict.solved == (verdict.reward > 0) == (not verdict.reason)


@given(
    st.integers(0, 999),
    st.sampled_from([None, "spiral", "blank-first", "2 1 3/0 4 5/6 7 8"]),
    st.sampled_from(["", " ", ", ", "\n", " -> ", ";", "/"]),
    st.sampled_from([str.lower, str.title, lambda name: name[0]]),
)
def test_a_walk_undone_earns_the_optimum_over_its_length(seed, goal, separator, spell):
    board, walk = scramble(3, 25, seed, goal=goal)
    moves = tuple(move.opposite for move in reversed(walk))
    reply = separator.join(spell(move.name) for move in moves)
    reward = len(solve(board, goal=goal).moves) / len(moves)
    for label in ("", "Answer: "):
        assert text.verify(board, label + reply, goal) == text.Verdict(True, moves, reward, "")


@pytest.mark.parametrize(
    "piece", [*PIECES, "<", "< ", "<|", "1", "\\text", "u (", "`", "a:", "tile "]
)
def test_long_replies_are_read_to_the_end(piece):
    """A reader that backtracks would take minutes over these."""
    filler = piece * 20_000
    assert text.verify(BOARD, f"{filler}</think><answer>UL</answer>").solved
    assert not text.verify(BOARD, f"<answer>{filler}x</answer>").solved


def test_padding_lowers_the_reward_where_no_optimum_is_proven():
    assert text.verify(Board.goal(5).move(Action.DOWN), "DUU").reward == 1 / 3
    board, walk = scramble(6, 2000, rng=0)
    solution = solve(board)
    assert not solution.optimal
    assert text.verify(board, str(solution)).reward == 1
    assert text.verify(board, f"{solution}{'DU' * 5000}").reward < 0.1
    undone = " ".join(move.opposite.name for move in walk[::-1])
    assert text.verify(board, undone).reward == len(solution.moves) / len(walk)


def test_a_reply_that_beats_the_solver_earns_1(monkeypatch):
    board, walk = scramble(8, 200, rng=0)
    monkeypatch.setattr("slide_env.text.scoring._solver_length", lambda *_: len(walk) + 2)
    assert text.verify(board, " ".join(move.opposite.name for move in walk[::-1])).reward == 1


def test_a_solved_board_needs_an_empty_answer():
    assert text.verify(Board.goal(3), "<answer></answer>").reward == 1
    assert text.verify(Board.goal(3), "DU").reward == 0


@given(st.permutations(range(12)), st.permutations(range(12)), st.sampled_from([(3, 4), (4, 3)]))
def test_just_the_unsolvable_boards_are_refused(tiles, goal_tiles, size):
    board, goal = Board(tiles, size), Board(goal_tiles, size)
    for call in (lambda: text.prompt(board, goal), lambda: text.verify(board, "?", goal)):
        if board.is_solvable == goal.is_solvable:
            assert call()
        else:
            with pytest.raises(ValueError, match="unsolvable"):
                call()


def test_the_prompt_shows_both_boards_and_echoing_it_earns_nothing():
    for board in sample_boards(3, 12, (1, 2), goal="spiral"):
        prompt = text.prompt(board, "spiral")
        assert f"Goal:\n1 2 3\n8 . 4\n7 6 5\n\nBoard:\n{board}\n" in prompt
        assert "<answer></answer>" in prompt
        assert not text.verify(board, prompt, "spiral").solved


def test_the_prompt_says_which_tile_each_move_takes():
    places = {"below": 5, "above": 2, "to the right of": 6, "to the left of": 4}
    for place, tile in places.items():
        (line,) = (line for line in text.prompt(BOARD).splitlines() if f"tile {place} " in line)
        assert BOARD.move(text.verify(BOARD, line[0]).moves[0]).tiles[4] == tile


def playing(wrap=lambda env: env, **options):
    env = text.TextPlay(wrap(gym.make("SlidePuzzle-v0", start_boards=[BOARD], **options)))
    env.reset(seed=0)
    return env


def test_a_game_in_turns():
    env = text.TextPlay(gym.make("SlidePuzzle-v0", goal="spiral", scramble_depth=5))
    observation, _ = env.reset(seed=0)
    assert "Goal:\n1 2 3\n8 . 4\n7 6 5" in observation
    moves = solve(env.unwrapped.board, goal="spiral").moves
    for number, move in enumerate(moves, 1):
        assert str(env.unwrapped.board) in observation
        observation, *result, info = env.step(f"Let me think. <answer>{move.name}</answer>")
        assert (*result, info["reason"]) == (-1, number == len(moves), False, "")
    assert observation.endswith("Solved.")


def test_a_turn_of_many_moves_stops_at_an_invalid_one_or_the_end():
    observation, reward, solved, _, info = playing().step("U U L")
    assert (reward, solved, info["invalid_move"]) == (-2, False, True)
    assert "move 2 (U) is invalid" in observation
    assert "You may play D, L, R." in observation
    assert playing().step("U L R R")[1:4] == (-2, True, False)


def test_a_reply_with_no_move_costs_what_an_invalid_move_does():
    env = playing(Oracle, max_steps=4, invalid_penalty=0.5)
    for reply in ("Hmm", "<answer>\u4e0a</answer>", None):
        observation, *result, info = env.step(reply)
        assert result == [-1.5, False, False]
        assert (info["invalid_move"], info["regret"], env.unwrapped.board) == (True, 1, BOARD)
        assert info["reason"] in observation
        assert observation in env.observation_space
    assert pickle.loads(pickle.dumps(env)).step("")[1:4] == (-1.5, False, True)
    assert env.step("U L")[1:4] == (-1, False, True)
    env.reset()
    assert env.step("U L")[1:4] == (-2, True, False)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("size", [2, 15])
def test_the_wrapper_passes_gymnasiums_checks(size):
    env = text.TextPlay(gym.make("SlidePuzzle-v0", size=size))
    check_env(env, skip_render_check=True)
    assert gym.make(env.spec).reset(seed=0)[0] == env.reset(seed=0)[0]


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_many_games_side_by_side(mode):
    options = {"vectorization_mode": mode, "wrappers": [text.TextPlay], "start_boards": [BOARD]}
    with closing(gym.make_vec("SlidePuzzle-v0", 2, **options)) as envs:
        first, _ = envs.reset(seed=0)
        observations, _, solved, _, info = envs.step(("U L", "?"))
    assert first == (playing().reset()[0],) * 2
    assert observations == (playing().step("U L")[0], playing().step("?")[0])
    assert solved.tolist() == [True, False]
    assert info["reason"][1] in observations[1].splitlines()[0]


def test_a_turn_reads_a_reply_as_verify_does():
    env = playing()
    env.step("<think>Try <answer>U L</answer>? No.</think>D R")
    assert env.unwrapped.board == BOARD.move(Action.DOWN).move(Action.RIGHT)


def test_the_wrapper_refuses_misuse():
    with pytest.raises(ValueError, match="action must be text"):
        playing().step(0)
    with pytest.raises(gym.error.ResetNeeded):
        text.TextPlay(gym.make("SlidePuzzle-v0")).step("?")
    with pytest.raises(ValueError, match="vectorization_mode"):
        text.TextPlay(gym.make_vec("SlidePuzzle-v0", 2))


def test_the_last_turn_names_the_limit_that_ended_the_episode():
    assert "too far from the goal" in playing(max_distance=2).step("D")[0]
    assert "out of moves" in playing(max_distance=9, max_steps=1).step("D")[0]
