"""The wall, and closing for a reason, by keys."""

import pytest

from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.errors import InputError
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.store.facts import SNOOZES, STAGED
from perftriage.tui.screens.wall.calls import SeenGuard
from tests.support.console import console
from tests.support.world import REPO, values
from tests.tui.screens.test_review import execute

pytestmark = pytest.mark.anyio
NAMES = ("Shop.Cart.Add", "Text.Json.Read", "Zoo.Keeper.Feed", "Farm.Barn.Fill", "Sea.Boat.Row")
YOUNG = values("step", later=1)


async def look_and_press(screen, *keys):
    for key in keys:
        screen.read_for(1)
        await screen.press(key)


def staged(desk):
    return [plan.issue.number for plan in STAGED.of_all(desk.journal).values()]


async def test_a_key_decides_and_the_close_is_the_triagers_own(served_world):
    world = served_world
    for name in NAMES[:3]:
        world.file({name: YOUNG})
    world.github.add_comment(IssueRef(REPO, 1), "demo-owner", "Is this real?")
    world.sync()
    desk = world.desk()
    async with console(desk) as screen:
        await screen.press("H")
        assert screen.text.count("? unclear") == 2 and "demo-owner: Is this real?" in screen.text

        await look_and_press(screen, "1", "1", "u", "2", "3")

        assert "noise 1   real 1   later 1" in screen.text and "That was the last" in screen.text
        assert assessment_of(desk, f"{REPO}#2").verdict is Verdict.REGRESSION
        assert list(SNOOZES.of_all(desk.journal)) == [f"{REPO}#3"]
        await screen.press("R")
        assert f"judged by eye by {desk.user}" in screen.prose and "Is this real?" in screen.text
        assert "ns ┤" in screen.text
        assert screen.text.count(f"{REPO}#1") == 1
        await execute(screen)
        await screen.press("W")
        assert f"Test: {NAMES[0]}" in screen.text and screen.text.count("judged by eye by") == 1
        await screen.press("escape")
        assert "noise 1   real 1   later 1" in screen.text

    assert [issue.is_open for issue in world.github.issues(REPO)] == [False, True, True]


async def test_a_held_or_pasted_key_stops_at_what_was_drawn(world):
    for name in NAMES:
        world.file({name: YOUNG})
    world.sync()
    desk = world.desk()
    async with console(desk) as screen:
        await screen.press("H", *"11111")
        assert staged(desk) == []

        screen.read_for(1)
        await screen.press(*"11111")
        assert staged(desk) == [1, 2]

        for _ in range(8):
            screen.read_for(0.09)
            await screen.press("1")
        assert staged(desk) == [1, 2] and "only just been drawn" in screen.text

        await look_and_press(screen, "1")
        assert staged(desk) == [1, 2, 3]

        await screen.press(*"uuu")
        assert staged(desk) == [1, 2]
        await look_and_press(screen, "u")
        assert staged(desk) == [1]


def test_a_held_keys_first_repeat_does_not_open_the_next_screen_to_the_rest():
    guard = SeenGuard()
    guard.drawn(0)
    guard.check(1)  # the last tile of a screen
    guard.tiles_changed()
    guard.drawn(1.1)
    guard.check(1.5)  # the first repeat, which nothing tells from a press
    for moment in (1.53, 1.56):
        with pytest.raises(InputError):
            guard.check(moment)
    guard.check(3)
    guard.check(3.03)


async def test_a_regression_comes_last_and_asks_and_its_tests_have_a_wall(world):
    world.file({NAMES[0]: values("step"), NAMES[1]: YOUNG, NAMES[2]: YOUNG})
    world.file({NAMES[3]: YOUNG})
    world.sync()
    desk = world.desk()
    async with console(desk, (160, 50)) as screen:
        await screen.press("H")
        assert screen.lines[1].index("#2") < screen.lines[1].index("#1")
        await look_and_press(screen, "l", "1", "escape")
        assert staged(desk) == []
        await look_and_press(screen, "1", "enter")
        assert staged(desk) == [1]

        await look_and_press(screen, "u", "tab", "enter")
        assert staged(desk) == [] and NAMES[1] in screen.cursor_line
        await look_and_press(screen, "H", "space", "space", "1")
        verdicts = [test.verdict for test in assessment_of(desk, f"{REPO}#1").tests]
        assert verdicts == [Verdict.REGRESSION, Verdict.NOISE, Verdict.NOISE]

        await screen.press("escape", ",")
        assert screen.lines[0].startswith(" #2 ")
        await screen.press(",")
        assert "first issue" in screen.text


async def test_marked_issues_close_for_one_reason_unless_a_person_has_spoken(world):
    for name in NAMES[:3]:
        world.file({name: values("step")})
    world.github.add_comment(IssueRef(REPO, 3), "demo-owner", "I am on it.")
    world.sync()
    desk = world.desk()
    async with console(desk) as screen:
        await screen.press("*", "x")
        assert "3 regressions" in screen.text and "machine or harness" in screen.text
        await screen.press(*"fix", "enter", *"#99", "enter")
        assert "Left out 1" in screen.prose and "3 marked" not in screen.text
        await screen.press("R")
        assert "do not show the fix yet" in screen.prose

    plans = STAGED.of_all(desk.journal).values()
    assert [plan.steps[0].text for plan in plans] == ["Fixed by demo/code#99"] * 2


async def test_the_tests_tab_takes_the_same_calls(world):
    world.file({NAMES[0]: values("step"), NAMES[1]: YOUNG, NAMES[2]: YOUNG})
    world.sync()
    desk = world.desk()

    def verdicts():
        return [test.verdict for test in assessment_of(desk, f"{REPO}#1").tests]

    async with console(desk) as screen:
        await look_and_press(screen, "enter", "1")
        assert "This test is a regression." in screen.text
        await screen.press("enter", *"111")
        assert verdicts() == ["noise", "unclear", "unclear"] and "just been drawn" in screen.text

        await look_and_press(screen, "2", "u")
        assert verdicts() == ["noise", "unclear", "unclear"] and NAMES[1] in screen.cursor_line

        await look_and_press(screen, "1", "1")
        assert "#1 is now: noise. a stages its close." in screen.prose
        await screen.press("a")
        assert staged(desk) == [1]
        await screen.press("u")
        assert staged(desk) == [] and verdicts() == ["noise"] * 3


async def test_a_tile_says_what_its_siblings_show(world):
    bad_patch = values("spike", later=2)
    histories = {"x64": values("step"), "arm64": values("step", later=2), "x86": bad_patch}
    for arch, history in histories.items():
        world.file({NAMES[0]: history}, arch=arch)
    world.sync()
    async with console(world.desk(), (160, 50)) as screen:
        await screen.press("H")
        assert screen.text.count("! ") == 2
        assert "! The same test steps at this point in #1." in screen.text
        assert "! #1, in its event, is a regression." in screen.text
        await look_and_press(screen, "l", "1")
        assert "steps at this point in #1. Call it noise anyway?" in screen.prose


async def test_a_claim_is_no_call_and_undo_passes_a_tile_that_has_left(served_world):
    world = served_world
    for name in NAMES[:3]:
        world.file({name: YOUNG})
    world.sync()
    desk = world.desk()
    async with console(desk, (160, 50)) as screen:
        await screen.press("*", "m")
        await screen.press("H")
        await look_and_press(screen, "3", "2", "u")
        assert "real 0   later 1" in screen.text and "2 of 3" in screen.text
        assert staged(desk) == [1, 2, 3]

        world.github.edit(IssueRef(REPO, 2), is_open=False)
        world.sync()
        screen.app.reload()
        await screen.idle()
        assert "left the queue" in screen.text
        await screen.press("u")
        assert "later 0" in screen.text
