"""Bursts of random keys on every screen. PERFTRIAGE_BURSTS=2000 makes a long run of it."""

import os
import random

import pytest
from textual import events

from perftriage.core.desk import audit
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.writes import stage
from perftriage.core.errors import InputError
from perftriage.tui.keymap import Keymap
from perftriage.tui.keys import ACTIONS
from tests.support.console import console, demo_desk
from tests.support.world import values

pytestmark = pytest.mark.anyio
BURSTS = int(os.environ.get("PERFTRIAGE_BURSTS", "25"))
# These would end the run, start a process, or take random text for the name of a machine.
UNBOUND = dict.fromkeys(("quit", "leave", "sync", "choose_machine", "execute"), "")
KEYS = [key for name, one in ACTIONS.items() if name not in UNBOUND for key in one.keys.split()]
KEYS += ["enter", "escape", "]", "j"] * 12 + ["backspace", "7", "é", "漢", '"']
SIZES = [(80, 24), (80, 24), (160, 50), (131, 12), (40, 10), (12, 5), (2, 2)]
PLACES = [["enter", *"]" * tab] for tab in range(5)]
PLACES += [["N", "R"], ["enter", "]", "enter"], ["H"], ["enter", "H"]]
PASTES = ["[/x] \x1b[31m", "one\ntwo", "\x18", "#7433"]


@pytest.fixture(autouse=True)
def no_processes(monkeypatch):
    def refuse(*_):
        raise InputError("No job runs in this test.")

    monkeypatch.setattr("perftriage.tui.screens.jobs.launch.start", refuse)
    monkeypatch.setattr("perftriage.tui.screens.jobs.investigate.start_investigation", refuse)
    monkeypatch.setenv("EDITOR", "true")


def another_console_stages(desk, dice):
    queue = load_queue(desk, desk.settings.github.issues)
    stage.unstage(desk, dice.sample(sorted(queue.staged), len(queue.staged) // 2))
    closable = sorted(key for key, row in queue.rows.items() if row.action == "close")
    if closable := [key for key in closable if key not in queue.staged]:
        stage.stage_proposals(desk, [dice.choice(closable)])


async def go_home(screen):
    await screen.press(*["escape"] * (len(screen.app.screen_stack) + 3), "g")


async def hammer(desk, seed):
    dice = random.Random(f"{seed} {BURSTS}")
    async with console(desk) as screen:
        app = screen.app
        app.keymap = Keymap(UNBOUND)
        app.exit = app.watcher.sync = lambda *_, **__: None  # the palette still reaches these
        for _ in range(BURSTS):
            luck = dice.random()
            if luck < 0.15:
                await screen.pilot.resize_terminal(*dice.choice(SIZES))
            elif luck < 0.25:
                another_console_stages(desk, dice)
                app.reload()
            elif luck < 0.3:
                app.post_message(events.Paste(dice.choice(PASTES)))
            elif luck < 0.55:
                await go_home(screen)
                await screen.press(*"j" * dice.randrange(8), *dice.choice(PLACES))
            await screen.press(*dice.choices(KEYS, k=dice.randint(1, 8)))
            assert app.is_running and screen.lines

        await screen.pilot.resize_terminal(80, 24)
        await go_home(screen)
        assert app.screen is app.queue_screen
    assert audit.entries(desk) == []


async def test_the_demo(tmp_path):
    await hammer(demo_desk(tmp_path), "demo")


async def test_an_empty_queue(world):
    world.sync()

    await hammer(world.desk(), "empty")

    assert world.github.writes() == []


async def test_issues_without_tests_or_histories(world):
    world.file({}, title="[Perf] Linux/x64: 2 Regressions on 1/5/2026 1:00:00 PM")
    world.file({"Shop.Cart.Add": values("step", later=1)})
    world.file({"Text.Json.Read": values("spike")})
    world.sync()

    await hammer(world.desk(), "odd")

    assert world.github.writes() == []
