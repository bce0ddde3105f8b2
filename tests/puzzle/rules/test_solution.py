import pickle

import pytest

from slide_env import Action, Board, Solution


def test_moves_and_letters_are_the_same_solution():
    solution = Solution([0, 1, 2, 3], optimal=True, nodes=9)
    assert str(solution) == "UDLR"
    assert [type(move) for move in solution.moves] == [Action] * 4
    assert solution == Solution("UDLR", optimal=True, nodes=9)
    assert solution == pickle.loads(pickle.dumps(solution))
    assert repr(solution) == "Solution('UDLR', solved=True, optimal=True, nodes=9)"


@pytest.mark.parametrize("moves", ["UX", [4], [0.0]])
def test_bad_moves_are_refused(moves):
    with pytest.raises(ValueError, match=r"moves? must be"):
        Solution(moves)


def test_every_solution_has_a_lower_bound():
    board = Board.parse("1 2 3/4 5 6/0 7 8")
    assert Solution("LL", optimal=True).lower_bound == 2
    assert Solution("LRLL", board=board).lower_bound == 2
    assert Solution("", False, board=board, goal=board.move(2)).lower_bound == 1
    assert Solution("LRLL").lower_bound == 0
    assert pickle.loads(pickle.dumps(Solution("LRLL", lower_bound=4))).lower_bound == 4
