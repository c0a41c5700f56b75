"""Running the console in a real terminal."""

import gc
import os
import select
import signal
import sys
import threading
from collections.abc import Iterable

from perftriage.core.desk import Desk
from perftriage.tui.app import Console

_SWITCH_SECONDS = 0.001


def run_console(desk: Desk, scope: str, notices: Iterable[str]) -> int:
    console = Console(desk, scope, notice=" ".join(notices))
    # A key should not wait out the interpreter's default 5 ms turn of a working thread,
    # nor a collection that walks every imported module.
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()
    gc.enable()
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: _leave_at_once(console))
        threading.Thread(target=_leave_with_the_terminal, args=(console,), daemon=True).start()
    # Without mouse reporting, the terminal's own selection works and the link stays quiet.
    console.run(mouse=False)
    sys.stdout.flush()
    sys.stderr.flush()
    # Threads that are still waiting for the network hold nothing that is ours to save.
    os._exit(console.return_code or 0)


def _leave_with_the_terminal(console: Console) -> None:
    """A terminal can go without a SIGHUP, and Textual would then read it in a loop for ever."""
    terminal = select.poll()
    terminal.register(sys.stdin, select.POLLHUP)
    if any(event & select.POLLHUP for _, event in terminal.poll()):
        _leave_at_once(console)


def _leave_at_once(console: Console) -> None:
    """The terminal is gone. Store what keys have asked for; there is nothing to restore."""
    console.finish_work()
    os._exit(128 + signal.SIGHUP)
