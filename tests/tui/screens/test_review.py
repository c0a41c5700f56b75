"""From a key to a write, against the simulated GitHub on loopback."""

import sys

import pytest
from textual import events

from perftriage.core.actions.manual import transfer
from perftriage.core.desk import audit
from perftriage.core.desk.writes import outbox, stage
from perftriage.core.errors import InputError
from perftriage.core.model.issue import IssueRef
from perftriage.tui.screens.review.screen import Arming
from tests.support.console import console
from tests.support.github import Fault
from tests.support.world import CODE, REPO, values

pytestmark = pytest.mark.anyio
REGRESSION, NOISE, MORE_NOISE = (IssueRef(REPO, number) for number in (1, 2, 3))


@pytest.fixture
def lab(served_world):
    served_world.file({"Shop.Cart.Add": values("step")})
    served_world.file({"Text.Json.Read": values("spike")})
    served_world.file({"Zoo.Keeper.Feed": values("spike")})
    served_world.sync()
    return served_world


async def execute(screen):
    await screen.idle()
    screen.read_for(0.7)
    await screen.press("ctrl+x")
    desk = screen.app.desk
    await screen.until(lambda: audit.entries(desk) and not outbox.status(desk).pending)
    await screen.until(lambda: not screen.app.snapshot.outbox.pending)


async def test_three_keys_clear_the_noise(lab):
    async with console(lab.desk()) as screen:
        await screen.press("N", "R")
        assert "2 issues, 6 writes" in screen.text
        assert "1. comment  demo/reports#2" in screen.text and "3. close as not" in screen.text
        assert "This looks like noise." in screen.text
        assert lab.github.writes() == []

        await execute(screen)

        await screen.until("1 open")
    for ref in (NOISE, MORE_NOISE):
        issue = lab.github.issue(ref)
        assert (issue.state_reason, issue.labels, len(issue.comments)) == ("not_planned", (), 1)
    assert lab.github.issue(REGRESSION).is_open


async def test_keys_typed_ahead_pasted_or_habitual_do_not_approve(lab):
    async with console(lab.desk()) as screen:
        await screen.press("N", "R", "ctrl+x", "ctrl+x")
        screen.read_for(0.7)
        screen.app.post_message(events.Paste("\x18"))
        await screen.press("enter", "ctrl+x", "escape", "ctrl+x")
        screen.read_for(0.7)
        await screen.press(":", "ctrl+x", "ctrl+u", *"approve and execute", "enter")

        assert "Review" in screen.lines[0]
        assert audit.entries(screen.app.desk) == []


async def test_marks_alone_put_nothing_in_review(lab):
    async with console(lab.desk()) as screen:
        await screen.press("*", "R")

        assert "Nothing is staged" in screen.text


async def test_one_key_removes_an_issue_and_undo_reverses_the_rest(lab):
    async with console(lab.desk()) as screen:
        await screen.press("N", "R")
        await screen.press("u")
        await execute(screen)
        assert lab.github.issue(NOISE).is_open
        assert not lab.github.issue(MORE_NOISE).is_open

        await screen.press("W", "u", "R")
        assert "reopen" in screen.text
        await execute(screen)

    issue = lab.github.issue(MORE_NOISE)
    assert (issue.is_open, issue.labels, issue.comments) == (True, ("untriaged",), ())


async def test_closing_a_regression_needs_a_reason(lab):
    async with console(lab.desk()) as screen:
        await screen.press("x")
        assert "Why close #1 (regression) anyway?" in screen.prose
        await screen.press(*"By design", "enter", "enter", "R")

        assert "your reason" in screen.line_with("#1 ")
        assert "Your decision: By design." in screen.text and "like noise" not in screen.text


async def test_comment_ping_label_and_transfer_by_hand(lab):
    async with console(lab.desk()) as screen:
        await screen.press("c", *"Please look.", "ctrl+s", "p", *"demo-dev", "enter", "t")
        await screen.press("L")
        await screen.press(*"perf-reg", "enter", "R")
        await screen.until("untriaged")
        assert "no undo" in screen.line_with("#1 ")

        await execute(screen)

    issue = lab.github.issue(REGRESSION)
    assert (issue.repo, issue.labels) == (CODE, ("perf-regression",))
    assert issue.comments[0].body.startswith("Please look.")
    assert "@demo-dev" in issue.comments[1].body


async def test_the_edited_plan_is_what_is_sent(lab, monkeypatch, tmp_path):
    editor = tmp_path / "editor.py"
    editor.write_text("import sys; open(sys.argv[1], 'w').write('Only a blip.')")
    monkeypatch.setenv("EDITOR", f"{sys.executable} {editor}")
    async with console(lab.desk()) as screen:
        await screen.open_issue(2, "Actions")
        await screen.press("e", "ctrl+o", "ctrl+s")
        await screen.press("j", "d")
        await screen.press("R")

        await execute(screen)

    issue = lab.github.issue(NOISE)
    assert (issue.is_open, issue.labels) == (False, ("untriaged",))
    assert issue.comments[0].body.partition("<!--")[0].strip() == "Only a blip."


async def test_a_half_written_comment_outlives_the_console(lab):
    async with console(lab.desk()) as screen:
        await screen.press("c", *"As I was say")

    async with console(lab.desk()) as screen:
        await screen.press("c")
        assert "As I was say" in screen.text


async def test_a_failed_write_is_shown_and_can_be_retried(lab):
    lab.github.fail(Fault.FORBIDDEN, "POST .*/2/comments")
    async with console(lab.desk()) as screen:
        await screen.press("N", "R")
        await execute(screen)
        assert "! failed" in screen.line_with("#2")
        assert not lab.github.issue(MORE_NOISE).is_open

        await screen.press("W", "enter", "enter")

        await screen.until(lambda: not lab.github.issue(NOISE).is_open)
        await screen.until(lambda: not outbox.status(screen.app.desk).running)


async def test_giving_up_puts_the_label_back(lab):
    lab.github.fail(Fault.FORBIDDEN, "PATCH .*/2$|POST .*/2/labels", times=4)
    async with console(lab.desk()) as screen:
        await screen.press("N", "R")
        await execute(screen)
        assert "untriaged" not in lab.github.issue(NOISE).labels

        await screen.press("W", "enter", "down", "enter")

        await screen.until(lambda: "abandoned" in screen.text)
        await screen.until(lambda: not outbox.status(screen.app.desk).running)
        assert "untriaged" in lab.github.issue(NOISE).labels


async def test_read_only_writes_nothing(lab):
    async with console(lab.desk(read_only=True)) as screen:
        await screen.press("N", "R")
        screen.read_for(0.7)
        await screen.press("ctrl+x")

        assert "read-only" in screen.lines[0]
        assert audit.entries(screen.app.desk) == lab.github.writes() == []


async def test_the_hand_over_can_be_read_and_copied(lab):
    async with console(lab.desk()) as screen:
        await screen.press("S")
        await screen.press("y")

        assert "Summary" in screen.lines[0]
        assert "## Needs a person" in screen.app.clipboard and "#1" in screen.app.clipboard


def approved(screen):
    return sorted(one.plan.issue.number for one in audit.entries(screen.app.desk))


@pytest.fixture
def unsent(lab, monkeypatch):
    """Approvals stay in the outbox."""
    monkeypatch.setattr(outbox, "start", lambda desk: None)
    return lab


async def test_an_issue_removed_in_the_same_burst_is_not_approved(unsent):
    async with console(unsent.desk()) as screen:
        await screen.press("N", "R")
        screen.read_for(0.7)
        await screen.press("u", "ctrl+x")

        assert approved(screen) == [3]


async def test_two_removals_in_one_burst_remove_two_issues(unsent):
    async with console(unsent.desk()) as screen:
        await screen.press("N", "R")
        await screen.press("u", "u")

        assert "Nothing is staged" in screen.text


async def test_what_another_console_took_back_is_not_approved(unsent):
    async with console(unsent.desk()) as screen:
        await screen.press("N", "R")
        screen.read_for(0.7)
        stage.unstage(unsent.desk(), [str(NOISE)])
        await screen.press("ctrl+x")

        assert approved(screen) == [3]


def test_a_key_that_is_held_never_approves():
    arming = Arming()
    arming.drawn(0)

    for repeat in range(60):
        with pytest.raises(InputError):
            arming.check(repeat / 30)
    arming.check(2.5)


async def test_what_another_console_stages_meanwhile_is_pointed_out_first(unsent):
    async with console(unsent.desk()) as screen:
        await screen.find("#2")
        await screen.press("a", "R")
        await screen.press("enter")
        stage.stage_proposals(unsent.desk(), [str(MORE_NOISE)])
        await screen.press("escape")
        await screen.until("2 issues")
        await screen.idle()
        screen.read_for(0.7)
        await screen.press("ctrl+x")
        assert approved(screen) == []
        assert "#3" in screen.cursor_line and "Another console" in screen.prose

        screen.read_for(0.7)
        await screen.press("ctrl+x")
        assert approved(screen) == [2, 3]


async def test_a_hand_over_s_row_has_its_size_its_commit_and_its_person(triage):
    known, unknown = triage.witness(triage.file("regression")), triage.file("regression")
    stage.stage_proposals(triage.desk, [str(known)])
    stage.stage(triage.desk, [str(unknown)], lambda plan, issue: transfer(plan, issue, CODE))
    test = triage.assessment(unknown).worst_test
    span, size = test.range, f"{test.change_percent:+.0f}%"
    async with console(triage.desk) as screen:
        await screen.press("R")

        assert f"{size} {span.compare[:7]} @demo-dev" in screen.line_with(f"#{known.number} ")
        assert f"{size} {span} no ping" in screen.text
