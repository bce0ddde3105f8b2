import pickle

import pytest

from slide_env import Action, Solution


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
