"""From a finished bisection to a function's assembly, by key presses at 80x24."""

import pytest

from perftriage.core.desk.jobs.status import list_jobs
from tests.support.console import console
from tests.support.perf import BUILD, plant_slow_function

pytestmark = [pytest.mark.anyio, pytest.mark.long]


async def test_a_culprit_is_profiled_against_its_parent(perf, cli, lab):
    lab.commits = plant_slow_function(lab.clone, 200, 200, 20_000, 20_000)
    # The search reads a constant, so that a busy machine cannot disturb it.
    steps = "sed -n '/^void checksum/,/^}/s/.*i < \\([0-9]*\\);.*/\\1/p' bench.c"
    run = f"[ ! -e {lab.path('profiling')} ] || ./bench; {steps}"
    assert cli("bisect", *lab.arguments(run, "--build", BUILD)).json["outcome"] == "culprit"
    (lab.folder / "profiling").touch()
    desk = lab.desk()

    async with console(desk, scope="demo/issues") as user:
        await user.press("J", "P")
        assert f"{lab.commits[2][:7]} against its parent" in user.line_with("Commits")
        assert "0 builds and 18 runs" in user.line_with("Cost")
        await user.press("enter")
        await user.until("Self time")
        assert user.cursor_line.startswith("▌▲* checksum") and "±" in user.cursor_line
        assert "the diff touches it" in user.prose

        await user.press("enter")
        assert "[bad" in user.lines[0] and "%" in user.cursor_line
        hottest = user.cursor_line
        await user.press("n")
        assert user.cursor_line != hottest
        await user.press("[")
        assert "[good" in user.lines[0]

        await user.press("escape", "i")
        assert "8 recordings of each commit" in user.prose
        await user.press("escape", "e", *str(lab.folder / "out"), "enter")
        assert any("checksum" in line for line in lab.lines("out/job-2-bad.folded"))

        await user.press("escape")
        await user.until("P opens the profile")
        await user.press("j", "P")
        await user.until("Self time")
    assert len(list_jobs(desk)) == 2
