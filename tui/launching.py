"""Running the console in a real terminal."""

import gc
import os
import signal
import sys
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
    # Without mouse reporting, the terminal's own selection works and the link stays quiet.
    console.run(mouse=False)
    sys.stdout.flush()
    sys.stderr.flush()
    # Threads that are still waiting for the network hold nothing that is ours to save.
    os._exit(console.return_code or 0)


def _leave_at_once(console: Console) -> None:
    """The terminal is gone. Store what keys have asked for; there is nothing to restore."""
    console.finish_work()
    os._exit(128 + signal.SIGHUP)
