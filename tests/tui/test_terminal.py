"""The installed program in a real pseudo-terminal."""

import re
import sys
import time

from perftriage.core.desk.issues.queue import load_queue, sync_status
from tests.support.commands import PROGRAM
from tests.support.terminal import Terminal
from tests.support.world import REPO, values

COLOUR = re.compile(rb"\x1b\[(?:[0-9]+;)*(?:[34][0-8]|9[0-7]|10[0-7])[;m]")


def test_a_hang_up_loses_neither_the_sync_nor_what_keys_staged(served_world):
    served_world.file({"Shop.Cart.Add": values("spike")})
    served_world.sync()
    for number in range(20):
        served_world.file({f"Farm.Case{number}.Run": values("step", seed=number)})
    desk = served_world.desk()
    synced = sync_status(desk, REPO).synced_at

    with Terminal([PROGRAM]) as console:
        console.wait_for("syncing")
        console.send("x")
        console.wait_for("Staged for #1")

    deadline = time.monotonic() + 90
    while (status := sync_status(desk, REPO)).synced_at == synced or status.total:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    queue = load_queue(desk, REPO)
    assert list(queue.staged) == [f"{REPO}#1"]
    assert [row.pending for row in queue.rows.values()] == [False] * 21


def test_no_color_sends_no_colour_and_q_quits(served_world):
    served_world.file({"Shop.Cart.Add": values("step")})
    served_world.sync()

    with Terminal([PROGRAM], {"NO_COLOR": "1"}) as console:
        console.wait_for("syncing")
        console.wait_for("regression")
        assert not COLOUR.search(console.output)
        console.send("\r")
        console.wait_for("\x1b]8;")  # the issue's number is a hyperlink
        console.send("qq")
        console.wait_for("\x1b[?1049l")
        assert console.process.wait(30) == 0
    served_world.sync()  # waits for the console's own


CRASH = """
import sys
from perftriage.tui.app import Console
from perftriage.tui.cli import main

def crash(self):
    header = "-".join(["not", "for", "the", "screen"])
    raise ZeroDivisionError(len(header))

Console.action_help = crash
sys.exit(main([]))
"""


def test_a_crash_report_shows_no_variables(served_world):
    served_world.file({"Shop.Cart.Add": values("step")})
    served_world.sync()

    with Terminal([sys.executable, "-P", "-c", CRASH]) as console:
        console.wait_for("regression")
        console.send("?")
        console.wait_for("ZeroDivisionError: 18")
        assert console.process.wait(30) == 1
        assert b"not-for-the-screen" not in console.output
    served_world.sync()  # waits for the console's own


def test_the_console_ends_when_its_terminal_goes_without_a_signal(served_world):
    with Terminal([PROGRAM]) as console:
        console.wait_for("syncing")

        assert console.hang_up(signalled=False) != 0
    served_world.sync()  # waits for the console's own
