"""Choosing, in the dialog before a job, where a run's sample comes from."""

import pytest

from perftriage.core.sandbox.demo import plants
from tests.support.console import console
from tests.support.lab_demo import demo_with_issue

pytestmark = pytest.mark.anyio


async def test_the_dialog_changes_where_the_sample_comes_from(lab):
    desk, issue = demo_with_issue(lab, plants.THREAD_POOL)
    async with console(desk) as user:
        await user.open_issue(issue.number)
        await user.press("V")
        await user.press("s", "down", "enter", *"r.txt", "enter")
        assert "r.txt" in user.line_with("Reads")
        await user.press("s", "down", "down", "enter", *"(a", "enter")
        assert "not a regular expression" in user.prose
        await user.press(")", "enter")
        assert "the last match of (a)" in user.line_with("Reads")
