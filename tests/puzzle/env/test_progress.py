import io
import os
import subprocess
import sys

import pytest

from slide_env._utils.progress import progress_bar


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_pipe_gets_whole_lines_and_the_last_figure(capsys):
    with progress_bar("Solving {boards}", delay=0) as report:
        for done in range(50, 101):
            report(done / 100)
    lines = capsys.readouterr().err.split("\n")
    assert (lines[0][:4], lines[-2][:4], lines[-1]) == (" 50%", "100%", "")
    assert all(line.endswith("Solving {boards}") and "\r" not in line for line in lines[:-1])


def test_a_terminal_gets_one_line_that_is_redrawn(monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    with progress_bar(delay=0) as report:
        report(0.5, "half")
        report(1, "done")
    assert sys.stderr.getvalue().count("\n") == 1
    assert sys.stderr.getvalue().split("\r")[-1].rstrip().endswith("done")


@pytest.mark.parametrize(("delay", "shares"), [(0, []), (3600, [0.5, 1])])
def test_a_quick_or_quiet_job_shows_nothing(capsys, delay, shares):
    with progress_bar("Solving", delay) as report:
        for share in shares:
            report(share)
    assert not capsys.readouterr().err


def test_the_environment_can_turn_it_off():
    code = "from slide_env._utils.progress import *\nwith progress_bar('x', 0) as f: f(0.5); f(1)"
    command, env = [sys.executable, "-c", code], os.environ | {"TQDM_DISABLE": "1"}
    assert not subprocess.run(command, env=env, capture_output=True, check=True).stderr
