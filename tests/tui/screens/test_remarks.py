"""The three keys that clear the noise never go over a person."""

import pytest

from perftriage.core.model.issue import IssueRef
from tests.support.console import console
from tests.support.world import REPO, values
from tests.tui.screens.test_review import execute

pytestmark = pytest.mark.anyio
OWNER = "demo-owner"
FIRST, SECOND, THIRD, FOURTH = (IssueRef(REPO, number) for number in (1, 2, 3, 4))


@pytest.fixture
def lab(served_world):
    for name in ("Shop.Cart.Add", "Text.Json.Read", "Zoo.Keeper.Feed", "Farm.Barn.Fill"):
        served_world.file({name: values("spike")})
    return served_world


def still_open(lab):
    return [issue.ref for issue in lab.github.issues(REPO) if issue.is_open]


async def test_the_noise_keys_leave_out_what_people_commented_on_took_or_reopened(lab):
    lab.github.add_comment(FIRST, OWNER, "[b]real[/b]")
    lab.github.edit(SECOND, assignees=(OWNER,))
    lab.github.edit(THIRD, state_reason="reopened")
    lab.sync()
    async with console(lab.desk(), size=(160, 50)) as screen:
        assert f"{OWNER}: [b]" in screen.line_with("#1  ")
        assert f"{OWNER} has it" in screen.line_with("#2 ")
        assert "reopened" in screen.line_with("#3 ")
        await screen.press("N")
        assert "2 issues with a person's say" in screen.prose  # the third is its assignee's
        await screen.press("R")
        await execute(screen)
        await screen.find("#1")
        await screen.until(f'{OWNER} commented: "[b]real[/b]"')

    assert still_open(lab) == [FIRST, SECOND, THIRD]


async def test_what_changes_after_staging_is_skipped_and_the_same_keys_do_not_close_it(lab):
    lab.sync()
    async with console(lab.desk()) as screen:
        await screen.press("N", "R")
        lab.github.add_comment(FIRST, OWNER, "This is real.")
        lab.github.edit(SECOND, assignees=(OWNER,))
        lab.github.edit(THIRD, body=f"Do not close.\n\n{lab.github.issue(THIRD).body}")
        await execute(screen)
        await screen.until("3 open")

        await screen.press("N")
        assert "Nothing under this filter is closable" in screen.prose
        await screen.press("*", "a", "x", "R")
        assert "Nothing is staged" in screen.text

    assert still_open(lab) == [FIRST, SECOND, THIRD]
    assert len(lab.github.writes()) == 3


async def test_a_triager_who_has_seen_the_comment_closes_by_hand(lab):
    lab.sync()
    said = f'{OWNER} commented: "This is real."'
    async with console(lab.desk()) as screen:
        await screen.find("#1")
        await screen.press("a")
        lab.github.add_comment(FIRST, OWNER, "This is real.")
        lab.sync()
        await screen.until(lambda: screen.app.snapshot.queue.rows[str(FIRST)].remark)
        await screen.press("R")
        assert "refused" in screen.text and said in screen.prose

        await screen.press("escape", "x")
        assert said in screen.prose
        await screen.press(*"We spoke", "enter", "R")
        assert said in screen.prose and "by hand: We spoke" in screen.text
        await execute(screen)

    issue = lab.github.issue(FIRST)
    assert not issue.is_open
    assert ["We spoke" in comment.body for comment in issue.comments] == [False, True]
