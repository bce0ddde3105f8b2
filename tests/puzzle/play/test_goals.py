"""Playing towards a goal other than the default."""

import pytest

from slide_agents import load
from slide_env import Action, Board, distance
from slide_env.play import Game, PuzzleWidget

from .doubles import TWO_AWAY, LastMoveAgent, outputs_of, settle

SPIRAL = Board.goal(3, "spiral")
ONE_AWAY = Board.parse("1 2 3/0 8 4/7 6 5")


@pytest.mark.parametrize("goal", ["spiral", "blank-first", "1 2 3/4 5 0/7 8 6"])
def test_hints_distances_and_solve_follow_the_goal(goal):
    game = Game(3, goal=goal, seed=1)
    best = distance(game.start, goal=goal)
    game.hint()
    game.move(settle(game).hint)
    view = settle(game, analyse=True)
    assert (view.best.length, view.distance.length, view.solved) == (best, best - 1, False)
    game.solve()
    view = settle(game, analyse=True)
    assert (game.board, game.is_solved, view.solved) == (Board.goal(3, goal), True, True)
    assert (view.distance.length, view.message) == (0, f"Solved in {best} moves: optimal!")


def test_the_default_goal_is_a_board_like_any_other():
    game = Game(board="1 2 3/4 5 6/7 0 8", goal="1 2 3/4 5 0/7 8 6")
    game.move(Action.LEFT)
    game.hint()
    view = settle(game, analyse=True)
    assert (view.solved, view.distance.length, view.hint) == (False, 1, Action.DOWN)


@pytest.mark.parametrize(
    "arguments",
    [
        {"goal": "1 2 3/0 4 5"},
        {"goal": [[1, 2, 3], [0, 4, 5]], "board": "1 2 3 4 0 5"},
        {"goal": "1 2 3 0 4 5", "board": "1 2 3/4 0 5"},
        {"goal": "1 2 3 0 4 5", "size": (2, 3)},
    ],
)
def test_the_goal_gives_the_size_or_takes_it(arguments):
    assert Game(**arguments).goal == Board([[1, 2, 3], [0, 4, 5]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"goal": "snail"}, "goal must be.*'spiral'"),
        ({"goal": "1 2 3/8 0 4/7 6 6"}, "goal.*tile 6 is repeated"),
        ({"goal": SPIRAL, "size": 4}, "goal must be.*4x4"),
        ({"goal": "1 2/3 0", "board": TWO_AWAY}, "goal must be.*3x3"),
        ({"goal": "spiral", "board": TWO_AWAY}, 'unsolvable.*"spiral".*"blank-last"'),
    ],
)
def test_a_bad_goal_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Game(**arguments)


def test_an_agents_own_goal_is_the_default_and_another_needs_for_goal():
    agent, other, asked = LastMoveAgent(), LastMoveAgent(), []
    agent.goal = SPIRAL
    assert Game(agent=agent).goal == SPIRAL
    with pytest.raises(ValueError, match='goal "spiral", not "blank-last", and has no for_goal'):
        Game(agent=agent, goal="blank-last")
    agent.for_goal = lambda goal: asked.append(goal) or other
    game = Game(board=TWO_AWAY, agent=agent, goal="blank-first")
    game.hint()
    settle(game)
    assert (asked, agent.asked, other.asked) == ([game.goal], [], [(TWO_AWAY, 1)])


def test_an_agent_that_says_nothing_of_goals_is_taken_at_its_word_and_checked():
    agent = LastMoveAgent()
    agent.goal = "to win"
    assert Game(agent=agent).goal.is_solved
    game = Game(board=TWO_AWAY, agent=agent, goal="blank-first")
    for ask in (game.hint, game.solve):
        ask()
        view = settle(game)
        assert "the agent failed: its solution does not end at this game's goal" in view.message
    assert (game.board, len(game.moves)) == (game.goal, view.best.length)


def test_a_shipped_agent_plays_towards_a_corner_goal_and_refuses_another():
    agent = load("3x3")
    game = Game(agent=agent, goal="3 5 0/8 1 2/4 7 6", seed=0, beam_width=8)
    game.solve()
    assert settle(game).board == game.goal != game.start
    with pytest.raises(ValueError, match="corner"):
        Game(agent=agent, goal="spiral")


def test_the_widget_shows_any_goal_but_the_default():
    assert not PuzzleWidget(3).get_state()["_setup"]["shows_goal"]
    widget = PuzzleWidget(board=ONE_AWAY, goal="spiral")
    _, data = outputs_of(widget)
    assert data["text/plain"] == f"{ONE_AWAY}\n\nGoal:\n{SPIRAL}"
    assert (data["text/html"].count("<table"), data["text/html"].count("<b>")) == (2, 7 + 8)
    widget.game.move(Action.LEFT)
    widget.refresh()
    view = widget.get_state()["_view"] | widget.get_state()["_setup"]
    assert (view["goal"], view["shows_goal"], view["solved"]) == (SPIRAL.tiles, True, True)
