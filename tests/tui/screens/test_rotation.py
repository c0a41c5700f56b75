"""Claiming and following, by keys."""

import pytest

from perftriage.core.actions import manual
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.writes import apply, approve
from perftriage.core.model.view import View, ViewState
from perftriage.core.queue.views import Arrangement
from perftriage.tui.screens.queue.status import views_line
from tests.support.console import console
from tests.support.world import CODE, REPO, values

pytestmark = pytest.mark.anyio
REPLY = "Not my change. " * 9


async def test_claim_then_read_and_acknowledge_a_reply(world, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")
    free, taken, gone = (world.file({f"Shop.Class{n}.Add": values("step")}) for n in range(3))
    world.github.edit(taken, assignees=("demo-bob",))
    world.sync()
    desk = world.desk()
    approve.approve(desk, [manual.transfer(None, assessment_of(desk, str(gone)), CODE)])
    world.github.add_comment(apply.apply(desk).approvals[0].ref, "demo-dev", REPLY)
    world.sync()

    async with console(desk) as screen:
        assert "demo-bob has it" in screen.text and "Handed over" in screen.lines[1]
        await screen.press("*", "m")
        assert list(load_queue(desk, REPO).staged) == [str(free)]

        await screen.press("escape", "[")
        assert "[Handed over 1!]" in screen.lines[1]
        assert "demo-dev: Not my change" in screen.lines[3]
        assert "a acknowledge  c reply" in screen.lines[-1] and "noise" not in screen.lines[-1]
        await screen.press("enter")
        assert "[Thread]" in screen.lines[1] and "Tests 1" in screen.lines[1]
        assert 'demo-dev commented: "Not my change.' in screen.text
        await screen.press("escape", "a")
        assert "[Handed over 1]" in screen.lines[1] and "no news" in screen.lines[3]


@pytest.mark.parametrize("current", View)
def test_every_tab_fits_80_columns(current):
    arranged = Arrangement([], [], dict.fromkeys(View, 1234), {})
    line = views_line(arranged, ViewState("label:untriaged", current), 12, True, 78).plain
    assert len(line) <= 78 and f"[{current} 1,234" in line and "!" in line
    assert all(view[:4] in line for view in View)
