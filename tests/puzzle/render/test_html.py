from xml.etree import ElementTree

from slide_env import Board, Solution

BOARD = Board([[1, 2, 3], [4, 0, 5]])


def grids(html):
    tables = ElementTree.fromstring(html).iter("table")
    return [[["".join(cell.itertext()) for cell in row] for row in table] for table in tables]


def test_a_board_is_a_table_with_the_home_tiles_in_bold():
    html = BOARD._repr_html_()
    assert grids(html) == [[["1", "2", "3"], ["4", "", "5"]]]
    assert [bold.text for bold in ElementTree.fromstring(html).iter("b")] == ["1", "2", "3", "4"]


def test_a_solution_shows_its_moves_between_two_boards():
    html = Solution("L", optimal=True, board=BOARD)._repr_html_()
    assert [grid[1] for grid in grids(html)] == [["4", "", "5"], ["4", "5", ""]]
    assert "<b>1 move</b>, optimal<br/><samp>L</samp>" in html


def test_a_solution_claims_no_more_than_it_knows():
    assert "not proven optimal" in Solution("UL")._repr_html_()
    assert "Not solved</b> after 2 moves" in Solution("UD", solved=False)._repr_html_()
    assert len(grids(Solution("UUU", board=BOARD)._repr_html_())) == 1


def test_a_long_solution_stays_small():
    html = Solution("UD" * 5000)._repr_html_()
    assert "10,000 moves" in html
    assert len(html) < 600
