import runpy

from reference import ROOT


def test_the_clone_solves_boards_that_it_was_never_shown(capsys):
    main = runpy.run_path(str(ROOT / "agents" / "examples" / "behavior_cloning.py"))["main"]
    main(size=(2, 4), episodes=800, held_out=200, epochs=3, goal="spiral")
    headings, _, cells = (line.split("|") for line in capsys.readouterr().out.splitlines()[-3:])
    score = {heading.strip(): cell.strip() for heading, cell in zip(headings, cells, strict=True)}
    assert score["boards"] == "200"
    assert float(score["solved"].rstrip("%")) >= 70  # an untrained network solves none
