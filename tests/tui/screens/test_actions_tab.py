"""The Actions tab, on the demo."""

import pytest

from tests.support.console import console, demo_desk

pytestmark = pytest.mark.anyio


async def test_enter_offers_the_measurement_that_is_proposed(tmp_path, clock):
    async with console(demo_desk(tmp_path, clock)) as screen:
        await screen.open_issue(7433, "Commits")
        await screen.until(lambda: "verify" in screen.lines[1])
        await screen.press("]", "]")
        assert "the top suspect" in screen.prose

        await screen.press("enter")

        await screen.until("against its parent: Reapply")
