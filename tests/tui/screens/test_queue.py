import re
import threading

import pytest
from textual import events

from perftriage.core.desk.issues.queue import glimpse_queue, load_queue, remember_view
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.prepare import _chosen_test
from perftriage.core.desk.triage.decisions import snooze
from perftriage.core.desk.triage.suspects import find_test
from perftriage.core.errors import OfflineError
from perftriage.core.github.client import GitHub
from perftriage.core.model.view import ViewState
from tests.support.console import console
from tests.support.world import REPO, values

pytestmark = pytest.mark.anyio


@pytest.fixture
def desk(world):
    """#1 and #2 are one event, #3 and #4 noise, #5 too young, #6 triaged already."""
    world.file({"Shop.Cart.Add": values("step"), "Shop.Cart.Drop": values("step", seed=2)})
    world.file({"Shop.Cart.Add": values("step", seed=1)}, arch="arm64")
    world.file({"Text.Json.Read": values("spike")})
    world.file({"Zoo.Keeper.Feed": values("spike")}, arch="arm64")
    world.file({"Mail.Box.Open": values("step", later=1)})
    world.file({"Farm.Barn.Fill": values("spike")}, labels=())
    world.sync()
    return world.desk()


def numbers(screen):
    words = " ".join(screen.lines[3:-2]).split()
    return sorted(int(word[1:]) for word in words if word.startswith("#"))


def staged(desk):
    return sorted(plan.issue.number for plan in load_queue(desk, REPO).staged.values())


async def test_a_row_holds_everything_needed_to_decide(desk):
    async with console(desk) as screen:
        row = r" ~ +#3 +Text.Json.Read +Linux/x64 +\+3\d% [▁▂]{4}│▅[▁▂]{2} +\d+[smhd] close"
        assert re.fullmatch(row, screen.line_with("#3"))
        assert [screen.line_with(f"#{number}")[1] for number in (1, 2)] in (["│", "╰"], ["╰", "│"])
        assert "2 issues" in screen.line_with("▾")
        assert numbers(screen) == [1, 2, 3, 4, 5]


async def test_filters(desk):
    shown = {
        "": [1, 2, 3, 4, 5, 6],
        "verdict:noise arch:arm64": [4],
        "os:linux delta>10 json": [3],
        "-verdict:noise,unclear tests>1": [1],
        "delta<10": [],
        "runs<4": [5],
        "queue:nowhere": [],
    }
    async with console(desk) as screen:
        for typed, expected in shown.items():
            await screen.press("/", "ctrl+u", *typed, "enter")

            assert numbers(screen) == expected, typed


async def test_the_cursor_keeps_its_place_when_a_decision_moves_the_issue(desk):
    async with console(desk) as screen:
        await screen.press("G", "k", "k")
        assert "#5" in screen.cursor_line
        following = screen.lines[screen.lines.index(screen.cursor_line) + 1].split()[1]

        await screen.press("space", "k", "H")
        screen.read_for(1)
        await screen.press("2", "escape")

        assert "▲" in screen.line_with("#5") and following in screen.cursor_line


async def test_the_row_the_preview_and_a_bisection_take_one_test(world):
    loud = [
        value * (1 + at % 3 / 12) * (1 + (value > 115)) for at, value in enumerate(values("step"))
    ]
    world.file({"Shop.Cart.Loud": loud, "Shop.Cart.Clear": values("step")})
    world.sync()
    async with console(world.desk(), (160, 50)) as screen:
        await screen.until("needs a measured")

        assert "Shop.Cart.Loud" in screen.cursor_line
        assert "── Shop.Cart.Loud" in screen.text and "── Shop.Cart.Clear" not in screen.text
    issue = assessment_of(world.desk(), f"{REPO}#1")
    assert _chosen_test(issue, None) is find_test(issue, None) is issue.test("Shop.Cart.Loud")


async def test_a_bad_filter_says_why_and_an_empty_result_says_what_to_do(desk):
    async with console(desk) as screen:
        await screen.press("/", *"verdict:wobbly", "enter")
        assert "wobbly is not a verdict" in screen.prose

        await screen.press("ctrl+u", *"nothing", "enter")
        assert "The filter hides all 6. esc clears it." in screen.prose

        await screen.press("escape")
        assert len(numbers(screen)) == 6


async def test_views_sorting_and_folding(desk):
    async with console(desk) as screen:
        await screen.press("z")
        assert numbers(screen) == [3, 4, 5]
        await screen.press("s")
        assert "#5" in screen.lines[3]
        await screen.press("]", "]")
        assert numbers(screen) == [5]
        await screen.press("]")
        assert numbers(screen) == [3, 4]


async def test_the_noise_key_obeys_the_filter_and_writes_nothing(desk, world):
    async with console(desk) as screen:
        await screen.press("/", *"arch:x64", "enter", "N")

        assert staged(desk) == [3]
        assert "● close" in screen.line_with("#3")
        assert world.github.writes() == []


async def test_a_bulk_close_of_more_than_noise_asks_why(desk):
    async with console(desk) as screen:
        await screen.press("v", "G", "x")

        assert staged(desk) == []
        assert "Why close 5 issues, with 2 regressions among them?" in screen.prose


async def test_marks_that_the_filter_hides_are_not_acted_on(desk):
    async with console(desk) as screen:
        await screen.press("*", "/", *"json", "enter", "x")

        assert staged(desk) == [3]


async def test_cursor_and_marks_stay_on_their_issues_through_a_sync(desk, world):
    async with console(desk) as screen:
        await screen.press("G", "k", "space")
        marked, resting = screen.line_with("*"), screen.cursor_line
        world.clock.sleep(600)
        world.file({"New.Thing.Run": values("step")})

        world.sync()

        await screen.until("#7")
        assert (screen.line_with("*"), screen.cursor_line) == (marked, resting)


async def test_a_restart_returns_to_where_you_were(desk, world):
    async with console(desk) as screen:
        await screen.press("/", *"verdict:noise", "enter", "g", "space", "enter", "[")
        before = screen.text

    async with console(world.desk()) as screen:
        await screen.until("[Thread]")
        assert screen.text == before
        await screen.press("escape")
        assert "noise  1 marked" in screen.lines[1]
        assert "#3" in screen.line_with("*")
        assert "#4" in screen.cursor_line


async def test_splitting_and_joining(desk):
    async with console(desk) as screen:
        await screen.press("j", "j", "-")
        assert "▾" not in screen.text

        await screen.press("/", *"verdict:regression", "enter", "*", "+")
        assert "2 issues" in screen.line_with("▾")


async def test_a_snoozed_issue_wakes_when_it_has_its_points(desk, world):
    async with console(desk) as screen:
        await screen.find("#5")
        await screen.press("w", "4", "enter")
        assert "Snoozed 1" in screen.lines[1]
        assert numbers(screen) == []

        world.publish("Mail.Box.Open", values("step", later=5))
        world.sync(full=True)

        await screen.until(lambda: numbers(screen) == [5])


def test_a_snooze_ends_when_the_issue_is_decided_and_not_because_it_was(desk, world):
    decided, young = f"{REPO}#1", f"{REPO}#5"
    snooze(desk, [decided, young], 50)
    assert load_queue(desk, REPO).snoozes.keys() == {decided, young}

    world.publish("Mail.Box.Open", values("step", later=12))
    world.sync(full=True)

    assert load_queue(desk, REPO).snoozes.keys() == {decided}


async def test_the_console_syncs_in_a_process_of_its_own(served_world):
    served_world.file({"Shop.Cart.Add": values("step")})

    async with console(served_world.desk(), syncs=True) as screen:
        await screen.until("▲ #1")
        await screen.until("synced")


async def test_offline_with_nothing_stored_says_what_to_do(served_world):
    served_world.offline = True

    async with console(served_world.desk(), syncs=True) as screen:
        await screen.until("r tries again")
        assert "sync failed" in screen.lines[0]


async def test_the_cache_can_be_deleted_under_a_running_console(served_world):
    served_world.file({"Shop.Cart.Add": values("step")})
    async with console(served_world.desk(), syncs=True) as screen:
        await screen.until("synced")
        served_world.file({"Zoo.Keeper.Feed": values("spike")})

        for path in served_world.home.cache_dir.glob("cache.sqlite*"):
            path.unlink()

        await screen.until("~ #2")
        await screen.until("synced")


async def test_the_cursor_is_at_the_top_when_a_first_sync_ends(world):
    world.file({"Text.Json.Read": values("spike")})
    world.sync()
    async with console(world.desk()) as screen:
        world.file({"Shop.Cart.Add": values("step")})
        world.sync()
        await screen.until("#2")

        assert "#2" in screen.cursor_line


async def test_no_word_of_an_empty_queue_is_cut_off_on_a_narrow_terminal(world):
    world.sync()
    async with console(world.desk(), (36, 12)) as screen:
        assert "The queue is empty. r looks for new reports." in screen.prose


async def test_the_keyboard_does_not_wait_for_labels_that_never_come(desk, monkeypatch):
    answered = threading.Event()

    def never_listed(*_):
        answered.wait(90)
        raise OfflineError("GitHub did not answer.")

    monkeypatch.setattr(GitHub, "labels", never_listed)
    async with console(desk) as screen:
        screen.send("L")
        await screen.until("Still asking GitHub")
        answered.set()
        await screen.idle()

        assert "GitHub has not listed the labels" in screen.prose


async def test_a_heading_closes_its_issues_as_duplicates_of_the_lead(desk):
    async with console(desk) as screen:
        await screen.press("g", "D")
        assert "Close #2 as a duplicate" in screen.prose
        await screen.press("enter")

    assert staged(desk) == [2]


async def test_a_heading_is_bisected_by_its_lead_and_a_range_of_issues_is_not(desk):
    async with console(desk) as screen:
        await screen.press("G", "v", "k", "b")
        assert "one issue at a time" in screen.prose

        await screen.press("escape", "G", "space")
        await screen.press("/", *"Shop", "enter", "g", "b")
        assert "Bisect #1" in screen.text


async def test_a_key_is_carried_out_though_its_screen_closes_first(desk):
    busy = threading.Event()
    async with console(desk) as screen:
        await screen.open_issue(3)
        issue = screen.app.screen
        screen.app.store(lambda: busy.wait(90))
        for key in ("x", "escape"):
            screen.app.post_message(events.Key(key, None))
        await screen.until(lambda: not issue.is_attached)
        busy.set()
        await screen.idle()

    assert staged(desk) == [3]


async def test_a_long_queue_shows_the_last_view_first_and_then_the_rest(desk, monkeypatch):
    monkeypatch.setattr("perftriage.core.desk.issues.queue.LONG_QUEUE", 2)
    remember_view(desk, REPO, ViewState(cursor=f"{REPO}#3"), [f"{REPO}#3"])
    assert list(glimpse_queue(desk, REPO).rows) == [f"{REPO}#3"]

    async with console(desk) as screen:
        await screen.press("N")

        assert "#3" in screen.cursor_line and "[All 6]" in screen.text
        assert staged(desk) == [3, 4, 6]
