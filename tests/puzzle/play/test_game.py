import threading
from functools import reduce

import gymnasium as gym
import numpy as np
import pytest

from slide_agents import load
from slide_env import Action, Board, Solution, distance, random_move, scramble, solver
from slide_env.play import Game

from .doubles import TWO_AWAY, LastMoveAgent, settle, until

UP, DOWN, LEFT, RIGHT = Action


def test_a_click_slides_only_a_tile_beside_the_blank():
    game = Game(board=TWO_AWAY)
    for cell in (0, 2, 4, 6, 8):
        game.click(cell)
    assert game.board == TWO_AWAY
    game.click(7)
    assert (game.board, game.moves) == (Board([[1, 2, 3], [4, 5, 6], [7, 0, 8]]), (UP,))


def test_a_move_into_the_wall_is_not_counted():
    game = Game(board=TWO_AWAY)
    game.move(UP)
    game.move(UP)
    assert game.update().moves == 1


def test_undo_and_reset_go_back():
    game = Game(board=TWO_AWAY)
    game.undo()
    for move in (DOWN, LEFT, UP):
        game.move(move)
    game.undo()
    assert (game.board, game.moves) == (TWO_AWAY.move(DOWN).move(LEFT), (DOWN, LEFT))
    game.reset()
    assert (game.board, game.moves) == (TWO_AWAY, ())


def test_new_games_differ_and_repeat_under_a_seed():
    def starts(game):
        return [game.new_game() or game.board for _ in range(5)]

    boards = starts(Game((2, 5), seed=1))
    assert boards == starts(Game((2, 5), seed=1))
    assert len(set(boards)) == 5
    assert all(board.is_solvable and board.shape == (2, 5) for board in boards)
    assert Game(3, scramble_depth=9, seed=4).board == scramble(3, 9, 4)[0]


def test_the_optimum_stays_while_the_distance_follows_the_board():
    game = Game(board=TWO_AWAY)
    game.move(DOWN)
    view = settle(game, analyse=True)
    assert (str(view.best), str(view.distance)) == ("2", "3")
    for move in (UP, UP, LEFT):
        game.move(move)
    assert settle(game).message == "Solved in 4 moves, 2 more than optimal."


def test_following_hints_is_optimal_and_takes_one_search(monkeypatch):
    searched, solve = [], solver.solve
    monkeypatch.setattr(solver, "solve", lambda b, **limit: searched.append(b) or solve(b, **limit))
    game = Game(3, seed=0)
    while not game.board.is_solved:
        game.hint()
        game.move(settle(game).hint)
        assert game.update().hint is None
    assert game.update().message == f"Solved in {distance(game.start)} moves: optimal!"
    assert searched == [game.start]


def test_solve_plays_from_where_the_player_is():
    game = Game(board=TWO_AWAY)
    game.move(DOWN)
    game.solve()
    assert settle(game).board.is_solved
    assert game.moves == (DOWN, UP, UP, LEFT)


@pytest.mark.parametrize("stop", [Game.solve, Game.undo, Game.reset, lambda game: game.move(LEFT)])
@pytest.mark.usefixtures("solve_stalls_after_one_move")
def test_the_player_can_take_over_from_solve(stop):
    game = Game(board=TWO_AWAY.move(DOWN))
    game.solve()
    assert until(game.update, lambda view: view.moves == 1).solving
    stop(game)
    assert not game.update().solving
    assert not settle(game).board.is_solved


def test_play_goes_on_while_the_solver_thinks(monkeypatch):
    may_answer, solve = threading.Event(), solver.solve
    monkeypatch.setattr(solver, "solve", lambda b, **limit: may_answer.wait(60) and solve(b))
    game = Game(board=TWO_AWAY, agent=LastMoveAgent())
    game.move(DOWN)
    view = until(lambda: game.update(analyse=True), lambda view: view.opinion)
    assert (view.moves, view.best, view.busy) == (1, None, True)
    may_answer.set()
    assert settle(game).best.length == 2


def test_a_hint_for_an_earlier_board_is_not_shown():
    agent = LastMoveAgent()
    agent.may_answer.clear()
    game = Game(board=TWO_AWAY, agent=agent)
    game.hint()
    assert game.update().busy
    game.move(DOWN)
    agent.may_answer.set()
    assert settle(game, analyse=True).hint is None


def test_an_unproven_length_is_marked_until_the_end_is_near(monkeypatch):
    solve = solver.solve

    def prove_only_short_ones(board, goal, time_limit):
        moves = solve(board).moves
        return Solution(moves, optimal=len(moves) <= 24)

    monkeypatch.setattr(solver, "solve", prove_only_short_ones)
    hardest = Board([[8, 6, 7], [2, 5, 4], [3, 0, 1]])
    game = Game(board=hardest)
    assert str(settle(game).best) == "\N{LESS-THAN OR EQUAL TO} 31"
    for _ in range(7):
        game.hint()
        game.move(settle(game).hint)
    assert str(settle(game, analyse=True).distance) == "24"
    game.solve()
    assert settle(game).message == "Solved in 31 moves!"


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_rises_by_at_most_one_with_each_move_or_undo(monkeypatch, seed):
    rng, solve = np.random.default_rng(seed), solver.solve

    def wasteful(board, goal, time_limit):
        """As on large boards, whose neighbours get solutions of quite different lengths."""
        detour = [None]
        for _ in range(rng.integers(12)):
            detour.append(random_move(board, detour[-1], rng))
            board = board.move(detour[-1])
        return Solution([*detour[1:], *solve(board).moves])

    monkeypatch.setattr(solver, "solve", wasteful)
    game = Game(3, seed=seed)
    bound = settle(game, analyse=True).distance.length
    for _ in range(25):
        count = rng.choice([1, 1, 3])  # a quick player does not wait for each search
        for _ in range(count):
            game.undo() if rng.random() < 0.3 else game.move(rng.choice(game.board.valid_moves()))
        route = settle(game, analyse=True).distance
        assert route.length <= bound + count
        assert reduce(Board.move, route.moves, game.board).is_solved
        bound = route.length


@pytest.mark.slow
def test_the_bound_on_8x8_rises_by_at_most_one():
    game, rng = Game(8, seed=0), np.random.default_rng(0)
    bounds = [settle(game, analyse=True).distance.length]
    for _ in range(6):
        game.move(rng.choice(game.board.valid_moves()))
        bounds.append(settle(game, analyse=True).distance.length)
    assert max(np.diff(bounds)) <= 1


def test_an_agent_gives_the_hints_and_solutions():
    agent = LastMoveAgent()
    game = Game(board=TWO_AWAY.move(DOWN), agent=agent, beam_width=7)
    game.move(UP)
    game.hint()
    view = settle(game, analyse=True)
    assert view.message == "The agent would slide 4 right."
    assert view.opinion.probabilities == pytest.approx((0.1, 0.1, 0.1, 0.7))
    assert view.opinion.value == 2.5
    game.solve()
    settle(game)
    assert game.moves == (UP, RIGHT, LEFT, UP, LEFT)
    assert agent.asked == [(TWO_AWAY, 7)]


@pytest.mark.parametrize(("name", "width"), [("4x4", 1), ("3x3", 4)])
@pytest.mark.usefixtures("solve_stalls_after_one_move", "no_solver")
def test_the_hint_the_bars_and_solve_agree(name, width):
    game = Game(agent=load(name), beam_width=width, scramble_depth=30, seed=0)
    rng, undos = np.random.default_rng(0), 0
    for _ in range(12):
        if rng.random() < 0.6:
            game.move(rng.choice(game.board.valid_moves()))
        bars = until(lambda: game.update(analyse=True), lambda view: view.opinion).opinion
        game.hint()
        hint = until(game.update, lambda view: view.hint is not None).hint
        undos += game.moves[-1:] == (hint.opposite,)
        now = game.update(analyse=True).opinion
        assert now.probabilities == pytest.approx(bars.probabilities, abs=1e-4)
        assert now.value == pytest.approx(bars.value, abs=1e-3)
        assert width > 1 or np.argmax(bars.probabilities) == hint
        expected = (*game.moves, hint)
        game.solve()
        game.update()
        game.solve()  # Stop
        assert game.moves == expected
    assert undos  # the hard case: the best move takes back the player's


def test_along_its_solution_an_agent_is_told_the_last_move_and_hints_lead_home():
    agent, told = LastMoveAgent(), []
    policy_value = agent.policy_value
    agent.policy_value = lambda boards, last: told.extend(last) or policy_value(boards, last)
    game = Game(board=TWO_AWAY.move(DOWN), agent=agent)
    game.move(UP)
    settle(game, analyse=True)
    assert told.pop() is None  # the move was the player's own
    for _ in range(4):
        game.hint()
        game.move(settle(game, analyse=True).hint)
    assert game.is_solved
    assert told == [None, RIGHT, LEFT, UP]


TAKEOVER = "\nThe solver took over because the agent "


def test_the_solver_takes_over_from_an_agent_that_finds_no_solution_and_says_so():
    agent = LastMoveAgent()
    agent.gives_up = True
    game = Game(board=TWO_AWAY, agent=agent)
    game.hint()
    assert settle(game).message == f"The solver would slide 5 up.{TAKEOVER}found no solution."
    game.solve()
    assert settle(game).message == f"Solved in 2 moves: optimal!{TAKEOVER}found no solution."
    assert agent.asked == [(TWO_AWAY, 1)]
    game.new_game()
    assert "took over" not in settle(game).message


def test_after_a_move_of_the_players_own_the_agent_tries_again():
    agent = LastMoveAgent()
    agent.gives_up = True
    game = Game(board=TWO_AWAY, agent=agent)
    game.hint()
    assert settle(game).hint == UP
    agent.gives_up = False
    game.move(DOWN)
    game.hint()
    assert settle(game).message == "The agent would slide 1 right."


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("analyse", [False, True])
def test_hints_and_solve_lead_home_whatever_the_agent_does(seed, analyse):
    class Erratic(LastMoveAgent):
        def solve(self, board, beam_width):
            fate = hash((seed, board.tiles)) % 4
            if fate == 0:
                raise RuntimeError("out of memory")
            self.gives_up = fate == 1
            return Solution(board.valid_moves()[:1]) if fate == 2 else super().solve(board, 1)

        def policy_value(self, boards, last_moves):
            if hash((seed, boards[0].tiles)) % 3 == 0:
                raise RuntimeError("out of memory")
            return super().policy_value(boards, last_moves)

    game, rng = Game(agent=Erratic(), seed=seed), np.random.default_rng(seed)
    for _ in range(3):
        game.move(rng.choice(game.board.valid_moves()))
        game.hint()
        game.move(settle(game, analyse=analyse).hint)
    game.move(rng.choice(game.board.valid_moves()))
    most = len(game.moves) + distance(game.board) + 2  # the agent's own solution has a detour
    while not game.is_solved:
        game.hint()
        game.move(settle(game, analyse=analyse).hint)
        assert len(game.moves) <= most
    game.reset()
    game.solve()
    assert settle(game, analyse=analyse).solved


@pytest.mark.slow
def test_hints_and_solve_lead_home_on_a_board_where_the_shipped_agent_is_lost():
    agent = load("any-size")
    game = Game(10, agent=agent, seed=2)
    assert not agent.solve(game.board).solved
    boards = {game.board}
    for _ in range(10):
        game.hint()
        game.move(until(game.update, lambda view: view.hint is not None).hint)
        boards.add(game.board)
    assert len(boards) == 11
    game.solve()
    assert TAKEOVER in until(game.update, lambda view: view.solved).message


@pytest.mark.parametrize("gives_up", [False, True])
@pytest.mark.usefixtures("solve_stalls_after_one_move")
def test_each_board_that_solve_shows_comes_with_the_agents_opinion_of_it(gives_up):
    agent = LastMoveAgent()
    agent.gives_up = gives_up
    game = Game(agent=agent, scramble_depth=8, seed=0)
    for count in range(1, 6):
        game.solve()
        view = until(lambda: game.update(analyse=True), lambda view, n=count: view.moves == n)
        assert view.opinion.value == view.board.manhattan + 0.5
        assert np.argmax(view.opinion.probabilities) == view.board.valid_moves()[-1]
        game.solve()  # Stop


def full_disk(board, goal, time_limit):
    raise OSError("the disk is full")


def test_a_solver_that_raises_stops_only_an_agent_that_needs_it(monkeypatch):
    agent = LastMoveAgent()
    game = Game(board=TWO_AWAY, agent=agent)
    with monkeypatch.context() as patch:
        patch.setattr(solver, "solve", full_disk)
        game.hint()
        assert settle(game).hint == RIGHT
        agent.gives_up = True
        game.move(DOWN)
        game.solve()
        assert settle(game).message.startswith("The solver failed: the disk is full")
    game.solve()
    assert settle(game).solved


def test_a_solver_that_raises_is_reported_and_can_be_tried_again(monkeypatch):
    game = Game(board=TWO_AWAY)
    with monkeypatch.context() as patch:
        patch.setattr(solver, "solve", full_disk)
        game.hint()
        assert settle(game).message == "The solver failed: the disk is full"
    game.hint()
    assert settle(game).hint == UP


@pytest.mark.parametrize("depth", [7, (3, 30), "uniform"])
@pytest.mark.parametrize("goal", [None, "spiral"])
def test_a_seed_gives_the_envs_board(depth, goal):
    env = gym.make("SlidePuzzle-v0", scramble_depth=depth, goal=goal)
    assert Game(3, scramble_depth=depth, goal=goal, seed=5).board == Board(env.reset(seed=5)[0])


def test_the_size_comes_from_the_board_or_the_agent():
    assert Game().shape == (4, 4)
    assert Game(agent=LastMoveAgent()).shape == (3, 3)
    assert Game(board="1 2 3/4 0 5").shape == (2, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"size": 16}, "size must be"),
        ({"size": 4, "agent": LastMoveAgent()}, "plays 3x3 boards, not 4x4"),
        ({"size": 4, "board": TWO_AWAY}, "3x3, not 4x4"),
        ({"board": [[2, 1], [3, 0]]}, "unsolvable.*blank-first"),
        ({"agent": "3x3"}, "slide_agents.load"),
        ({"scramble_depth": 0}, "scramble_depth must be"),
        ({"beam_width": 0}, "beam_width must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Game(**arguments)


def test_a_flat_board_has_the_size_of_the_agent():
    agent, tiles = LastMoveAgent(), [*range(1, 15), 0, 15]
    agent.shape = (2, 8)
    assert Game(board=tiles, agent=agent).board == Board(tiles, (2, 8))
    with pytest.raises(ValueError, match="plays 2x8 boards, not 4x4"):
        Game(board=Board(tiles), agent=agent)
