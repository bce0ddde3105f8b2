"""The standard sets are what their seed and the solver give, and never change."""

import zlib

import pytest

from slide_agents import evaluate
from slide_agents.evaluation import standard_boards
from slide_agents.protocol import standard
from slide_env import scrambling
from slide_env.goals import as_goal
from slide_env.notation import read_listing
from slide_env.rng import SplitMix64


@pytest.mark.parametrize("shape", standard.SHIPPED)
def test_a_shipped_set_comes_from_its_seed(shape):
    boards, lengths = standard.standard_set(as_goal(None, shape))
    stream = SplitMix64(standard.SEED)
    drawn = dict.fromkeys(
        tuple(scrambling.uniform(as_goal(None, shape), stream)) for _ in range(1020)
    )
    assert [board.tiles for board in boards] == list(drawn)[:1000]
    if shape == (5, 5):
        assert set(lengths) == {None}
    else:
        assert all(n in range(b.manhattan, 81, 2) for b, n in zip(boards, lengths, strict=True))


def test_the_sets_do_not_change():
    sets = [standard.standard_set(as_goal(None, (side, side))) for side in (3, 4, 5)]
    assert zlib.crc32(b"".join(bytes(b.tiles) for boards, _ in sets for b in boards)) == 206098205
    assert [sum(lengths) for _, lengths in sets[:2]] == [21831, 52484]


def test_writing_the_sets_again_gives_their_start(tmp_path, monkeypatch):
    monkeypatch.setattr(standard, "SHIPPED", ((3, 3), (4, 4), (5, 5)))
    standard.write_sets(tmp_path, count=12)
    for name in ("3x3.txt", "4x4.txt", "5x5.txt"):
        new, shipped = read_listing(tmp_path / name), read_listing(standard.FOLDER / name)
        assert (new.boards, new.lengths) == (shipped.boards[:12], shipped.lengths[:12])


@pytest.mark.slow
def test_writing_the_sets_again_gives_the_same_files(tmp_path):
    standard.write_sets(tmp_path)
    written = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert written == {path.name: path.read_text() for path in standard.FOLDER.glob("?x?.txt")}


@pytest.mark.parametrize(
    ("size", "count"), [(2, 11), ((3, 2), 359), ((2, 4), 1000), ((3, 5), 1000)]
)
def test_every_size_has_a_set(size, count):
    boards = standard_boards(size)
    assert len(set(boards)) == len(boards) == count
    assert all(board.is_solvable and not board.is_solved for board in boards)


@pytest.mark.parametrize("goal", [None, "blank-first"])
def test_a_slice_keeps_its_stored_optima_and_asks_no_solver(goal, monkeypatch):
    monkeypatch.setattr("slide_agents.protocol.boards.distances", None)
    report = evaluate("manhattan", standard_boards(4, goal=goal)[20:0:-2], goal=goal)
    stored = read_listing(standard.FOLDER / "4x4.txt").lengths
    assert [row.optimal for row in report.rows] == stored[20:0:-2]
