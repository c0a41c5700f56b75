"""The Actions tab."""

import pytest

from tests.support.console import console, demo_desk
from tests.support.world import values

pytestmark = pytest.mark.anyio


async def test_enter_offers_the_measurement_that_is_proposed(tmp_path, clock):
    async with console(demo_desk(tmp_path, clock)) as screen:
        await screen.open_issue(7433, "Commits")
        await screen.until(lambda: "verify" in screen.lines[1])
        await screen.press("]", "]")
        assert "the top suspect" in screen.prose

        await screen.press("enter")

        await screen.until("against its parent: Reapply")


async def test_the_regressed_test_is_measured_whatever_words_the_reason_has(world, monkeypatch):
    offered = []
    monkeypatch.setattr(
        "perftriage.tui.screens.issue.actions_tab.launch",
        lambda shell, issue, kind, test, commit: offered.append((kind, test)),
    )
    world.home.config.write_text(world.home.config.read_text().replace('recipe = ""', ""))
    world.file({"get": values("step"), "commit": values("spike")})
    world.sync()
    async with console(world.desk()) as screen:
        await screen.open_issue(1, "Actions")
        assert "no commit is known to explain get" in screen.prose

        await screen.press("enter")

    assert offered == [("bisect", "get")]


async def test_a_comment_is_rendered_and_its_exact_text_is_one_key_away(world):
    world.file({"Sort<T>.Run": values("spike")})
    world.sync()
    async with console(world.desk(), (100, 40)) as screen:
        await screen.open_issue(1, "Actions")
        assert "R1_" not in screen.text
        for way in ((), ("U", "a", "R")):
            await screen.press(*way)
            assert "Sort<T>.Run" in screen.text and "<details>" not in screen.text

            await screen.press("U")
            assert "<details>" in screen.text and "`Sort<T>.Run`" in screen.text
