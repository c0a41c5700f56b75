"""Help, the palette, remapping, themes, and text that must stay text."""

import inspect
import io
import pkgutil
from importlib import import_module
from pathlib import Path

import pytest
from textual import events

from perftriage import tui
from perftriage.core.desk.issues.resolve import open_saved
from perftriage.core.errors import SettingsError
from perftriage.tui.keymap import Keymap
from perftriage.tui.keys import ACTIONS, GROUPS
from perftriage.tui.screens.verbs import Verbs
from tests.support.console import console
from tests.support.key_docs import key_docs
from tests.support.world import values

pytestmark = pytest.mark.anyio
HOSTILE = "[Perf] [/x] [bold]List[int] \x1b[31m\x1b]0;owned\x07"


@pytest.fixture
def synced(world):
    world.file({"Shop.Cart.Add": values("spike")})
    world.sync()
    return world


def test_action_ids_are_unique():
    assert len(ACTIONS) == sum(len(group.actions) for group in GROUPS)


def test_every_key_that_a_screen_offers_has_a_method():
    modules = [
        import_module(m.name) for m in pkgutil.walk_packages(tui.__path__, "perftriage.tui.")
    ]
    classes = {cls for module in modules for _, cls in inspect.getmembers(module, inspect.isclass)}
    offered = [
        (cls, f"action_{action.id}")
        for cls in classes
        for group in getattr(cls, "KEYS", ())
        for action in group.actions
    ]

    assert len(offered) >= len(ACTIONS)
    assert [
        (cls.__name__, method)
        for cls, method in offered
        if not hasattr(cls, method) and not (hasattr(cls, "verbs") and hasattr(Verbs, method))
    ] == []


def test_the_documented_keys_are_the_registry():
    page = Path(__file__).parents[2] / "docs" / "keys.md"

    assert page.read_text(encoding="utf-8") == key_docs(), "run python -m tests.support.key_docs"


async def test_help_lists_the_keys_of_the_focused_pane(synced):
    async with console(synced.desk()) as screen:
        await screen.press("?")
        assert "Stage every closable issue" in screen.text
        await screen.press("?", "enter", "?")
        assert "Zoom in on the cursor" in screen.text
        assert "Stage every closable issue" not in screen.text


async def test_the_palette_runs_an_action_or_says_where_it_works(synced):
    async with console(synced.desk()) as screen:
        await screen.press(":", *"every closable", "enter")
        assert "1 staged" in screen.lines[0]
        await screen.press(":", *"zoom out", "enter")
        assert "That works in an issue's Tests tab." in screen.prose


async def test_a_key_that_cannot_act_says_why(synced):
    async with console(synced.desk()) as screen:
        await screen.press("ctrl+x")
        assert "ctrl+x works in Review" in screen.prose
        await screen.press("z")
        assert "not under an event" in screen.prose


async def test_escape_and_a_letter_that_arrive_together_are_two_keys(synced):
    async with console(synced.desk()) as screen:
        await screen.press("enter", "alt+shift+n")

        assert "1 staged" in screen.lines[0]


async def test_a_remapped_key_wins_and_shows_in_the_hints(synced):
    synced.configure('[keys]\nstage_closable = "j"\n')

    async with console(synced.desk()) as screen:
        assert "j close noise" in screen.lines[-1]
        await screen.press("N")
        assert "staged" not in screen.lines[0]
        await screen.press("j")
        assert "1 staged" in screen.lines[0]


@pytest.mark.parametrize(
    "keys",
    [{"clse": "x"}, {"close": "control-x"}, {"close": "y", "copy": "y"}, {"execute": "enter"}],
)
def test_a_bad_remapping_names_its_key(keys):
    with pytest.raises(SettingsError, match=f"keys.{next(iter(keys))}"):
        Keymap(keys)


async def test_ascii_mode_draws_only_ascii(synced):
    synced.configure("[console]\nascii = true\n")

    async with console(synced.desk(), (160, 50)) as screen:
        for key in ("a", "enter", "d", "R", "?"):
            await screen.press(key)
            assert screen.text.isascii(), screen.text


async def test_themes_change_the_colours_and_resizing_adds_the_preview(synced):
    async with console(synced.desk()) as screen:
        dark = screen.app.export_screenshot()
        await screen.press("T", "j")
        assert "#fcfbf8" in screen.app.export_screenshot() and "#fcfbf8" not in dark

        await screen.pilot.resize_terminal(150, 40)
        await screen.until("Every test is noise")


async def test_copying_uses_the_clipboard_and_shows_the_text(synced):
    async with console(synced.desk()) as screen:
        await screen.press("y")

        assert screen.app.clipboard.endswith("/demo/reports/issues/1")
        assert screen.app.clipboard in screen.lines[-2] and "? help" in screen.lines[-1]


async def test_markup_and_escapes_show_as_text(world):
    ref = world.file(
        {f"Shop.Cart.Add({HOSTILE})": values("spike")}, title=f"{HOSTILE} 1 Regression"
    )
    world.github.add_comment(ref, "demo-reader", HOSTILE)
    world.sync()

    async with console(world.desk(), (160, 50)) as screen:
        for keys in (["x", *"Mine", "enter"], ["enter"], ["enter"], ["escape", "["], ["R"]):
            await screen.press(*keys)
            assert "[/x] [bold]List[int]" in screen.text
            assert "\x1b" not in screen.text


async def test_a_saved_issue_opens_and_cannot_be_written_to(world, tmp_path):
    issue = world.report({"Shop.Cart.Add": values("spike")})
    saved, broken = tmp_path / "saved.md", tmp_path / "broken.md"
    saved.write_text(f"{issue.title}\n\n{issue.body}", encoding="utf-16")
    broken.write_text("Lunch?")
    desk = world.desk()

    scope, problems = open_saved(desk, [saved, broken])

    assert len(problems) == 1 and "broken.md" in problems[0]
    async with console(desk, scope=scope) as screen:
        await screen.press("x")
        assert "A saved file is never written to" in screen.prose


async def test_the_bottom_line_offers_no_key_that_an_empty_pane_cannot_use(synced):
    async with console(synced.desk()) as screen:
        await screen.press("]")
        assert screen.lines[-1].split() == ["]", "next", "tab", "?", "help"]
        await screen.press("[", "R")
        assert screen.lines[-1].split() == ["esc", "back", "?", "help"]
        await screen.press("escape")
        assert "enter open" in screen.lines[-1]
        await screen.press("enter", "]", "]")
        assert "cancel" not in screen.lines[-1] and "b bisect" in screen.lines[-1]


async def test_a_paste_goes_into_a_field_and_elsewhere_says_what_to_do(synced):
    async with console(synced.desk()) as screen:
        screen.app.post_message(events.Paste("No keys: N x a"))
        await screen.idle()
        assert "perftriage open FILE" in screen.prose and "staged" not in screen.lines[0]

        await screen.press("/")
        screen.app.post_message(events.Paste("Shop.Cart"))
        await screen.until("label:untriaged Shop.Cart")


async def test_the_chart_says_what_its_lines_are(synced):
    async with console(synced.desk()) as screen:
        await screen.press("enter")

        await screen.until("┊ filed ┄ earlier level")


async def test_a_terminal_without_unicode_gets_ascii_unasked(synced, monkeypatch):
    monkeypatch.setattr("sys.__stderr__", io.TextIOWrapper(io.BytesIO(), encoding="latin-1"))

    async with console(synced.desk()) as screen:
        assert screen.text.isascii(), screen.text


async def test_a_bad_first_filter_names_its_key(synced):
    synced.configure('[console]\nfilter = "verdict:bad"\n')

    with pytest.raises(SettingsError, match=r"console\.filter.*bad is not a verdict"):
        async with console(synced.desk()):
            pass
