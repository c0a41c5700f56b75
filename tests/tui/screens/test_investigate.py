"""A night from the console, by key presses at 80x24: start, follow, stop, go on, accept."""

import json
from contextlib import suppress

import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.investigation import control
from perftriage.core.desk.investigation.status import investigation_status
from perftriage.core.desk.writes import outbox
from perftriage.core.errors import InputError
from perftriage.core.model.investigation import Investigation, IssueState, Orders
from perftriage.core.model.issue import IssueRef
from perftriage.core.sandbox.demo import places, plants
from perftriage.core.store.investigation import INVESTIGATIONS
from tests.support.console import console, demo_desk
from tests.support.lab_demo import read_knob
from tests.support.world import REPO, values

pytestmark = pytest.mark.anyio


@pytest.fixture
def desk(lab):
    """The demo, with a benchmark that is exact, and whose first run hangs."""
    home = demo_desk(lab.home).home
    near_filed_level = f"{read_knob(plants.HEADERS)} | sed 's/ ns/0 ns/'"
    run = f"{{ {lab.hanging_at(1)}; }} >/dev/null 2>&1; {near_filed_level}"
    settings = home.config.read_text().partition("[lab]")[0]
    lab_table = f'[lab]\nplatforms = ["*RunKind:micro"]\nrun = {json.dumps(run)}\n'
    home.config.write_text(settings + lab_table)
    yield (desk := Desk(home))
    with suppress(InputError):
        control.stop_investigation(desk)
    list(control.follow_investigation(desk))


async def test_a_night_from_its_plan_to_one_approval(lab, desk):
    async with console(desk) as user:
        await user.press("K")
        assert "No investigation is running" in user.prose
        for name in ("HttpHeaders", "WebUtility", "Blazor"):
            await user.find(name)
            await user.press("*")
        await user.find("verdict:unclear")
        await user.press("I", "h", "x", "enter")
        assert "a number of hours" in user.prose
        await user.press("ctrl+u", "8", "enter")
        assert "4 marked issues" in user.text and "3 issues" in user.line_with("Measure")
        assert "runs" in user.line_with("Cost") and "8h" in user.line_with("Limit")
        assert "of the queue" in user.line_with("Covers")
        assert "wasm" in user.line_with("No host") and investigation_status(desk) is None

        await user.press("enter", "escape")
        lab.hung()
        await user.until("measuring…")
        await user.until("investigating 0/3")
        assert "queued" in user.text
        await user.press("K", "enter")
        await user.until("The investigation was stopped")
        assert "queued" not in user.text and "investigating" not in user.lines[0]

        await user.press("J", "I")
        await user.press("enter")
        await user.until("The investigation is done")
        assert "3 of 3 issues measured" in user.prose and "1 with no host" in user.line_with(
            "jobs ·"
        )
        await user.press("o")
        assert "[Actions]" in user.lines[1] and "✓" in user.lines[1]
        await user.press("escape", "escape")
        await user.find("Blazor")
        assert "your call" in user.cursor_line and "no host: t transfers" in user.lines[-2]

        await user.find("-verdict:improvement -rule:small")
        await user.press("]", "j")
        assert "[Ready 3]" in user.lines[1] and "✓ measured" in user.lines[-2]
        keys = [row.key for row in user.app.queue_screen._arranged.rows]
        await user.press("*", "a", "R")
        user.read_for(0.7)
        await user.press("ctrl+x")
        await user.until(lambda: outbox.status(desk).done == 3)
    lead, *closed = (desk.github.issue(IssueRef(places.ISSUES, int(k[-4:]))) for k in keys)
    assert lead.repo == places.CODE and lead.comment_count == 1
    assert sorted(issue.state_reason for issue in closed) == ["duplicate", "not_planned"]


async def test_an_interrupted_night_is_told_and_queues_nothing(world):
    world.file({"Shop.Cart.Add": values("step")})
    world.sync()
    desk, waiting = world.desk(), {f"{REPO}#1": IssueState.QUEUED}
    INVESTIGATIONS.put(desk.journal, REPO, Investigation(Orders(), 0.0, issues=waiting))
    async with console(desk) as user:
        assert "interrupted" in user.lines[0] and "I goes on" in user.prose
        assert "queued" not in user.text
        await user.press("x", *"mine", "enter")
        await user.press("I")
        assert "no undecided issue" in user.prose


async def test_a_person_explains_a_whole_event_in_one_step(home_dir):
    async with console(demo_desk(home_dir)) as user:
        await user.open_issue(7433, "Commits")
        await user.until(lambda: "Reapply" in user.text)
        await user.press("C", *"whole", "enter")
        assert "is confirmed for 4 issues" in user.prose
        await user.press("escape")
        await user.find("RentReturn")
        assert (user.text.count("transfer"), user.text.count("duplicate")) == (1, 3)
        assert "transfer? demo-" in user.line_with("#7433")
