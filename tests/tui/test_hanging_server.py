"""Keys and quitting, while GitHub takes a request and never answers."""

import socket
import sys
import threading

import httpx
import pytest

from perftriage.core.desk.issues.queue import load_queue
from tests.support.console import console
from tests.support.terminal import Terminal
from tests.support.world import REPO, values

WITHOUT_SYNC = """
import sys
from perftriage.tui.cli import main
from perftriage.tui.watcher import Watcher

Watcher.sync = lambda self, asked: None
sys.exit(main([]))
"""


@pytest.mark.parametrize("key", ["q", "\x03"], ids=["q", "ctrl+c"])
def test_keys_and_quitting_do_not_wait_for_github(served_world, key):
    served_world.file({"Shop.Cart.Add": values("spike")})
    served_world.sync()

    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        served_world.configure(origin=f"http://127.0.0.1:{server.getsockname()[1]}")
        with Terminal([sys.executable, "-P", "-c", WITHOUT_SYNC]) as terminal:
            terminal.wait_for("noise")
            terminal.send("L")
            terminal.wait_for("Still asking GitHub")
            with server.accept()[0]:
                terminal.send("\x03x")
                terminal.wait_for("Staged for #1")
                terminal.send(key)
                terminal.wait_for("\x1b[?1049l")
                assert terminal.process.wait(10) == 0

    assert list(load_queue(served_world.desk(), REPO).staged) == [f"{REPO}#1"]


@pytest.mark.anyio
async def test_labels_typed_ahead_are_confirmed_only_once_github_has_listed_them(
    world, monkeypatch
):
    monkeypatch.setenv("GH_TOKEN", "world-token")
    world.file({"Shop.Cart.Add": values("step")})
    world.sync()
    answering, handle = threading.Event(), world.transport.handler
    world.transport = httpx.MockTransport(lambda request: answering.wait(90) and handle(request))

    async with console(world.desk()) as screen:
        try:
            screen.send("L", *"needs", "enter")
            await screen.drawn()
            assert "Still asking GitHub" in screen.prose
        finally:
            answering.set()
        await screen.idle()
        assert "needs-data" in screen.text and not screen.app.snapshot.queue.staged

        await screen.press("enter")

        assert screen.app.snapshot.queue.staged[f"{REPO}#1"].steps[0].names == ("needs-data",)
