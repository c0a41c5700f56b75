"""The demo: a simulated GitHub, history pages and a git repository, built once under its home."""

from __future__ import annotations

import json
import platform
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from perftriage.core.clock import Clock
from perftriage.core.errors import StoreError
from perftriage.core.home import Home, private_folder
from perftriage.core.sandbox.demo import places

if TYPE_CHECKING:
    import httpx

_WRITES_PER_MINUTE = 3000
_WRITES_PER_HOUR = 100_000


def ensure_demo(
    home: Home,
    clock: Clock | None = None,
    reset: bool = False,
    say_waiting: Callable[[str], None] = lambda line: None,
) -> None:
    """Builds the demo unless it exists. `reset` first removes `home`, which must be a demo's."""
    if not home.simulated:
        raise ValueError("a demo is never built in, or removed from, a real home")
    try:
        if reset or not _is_ready(home):
            _prepare(home, clock or Clock(), reset, say_waiting)
    except OSError as error:
        raise StoreError(
            f"Cannot build the demo in {home.data_dir}: {error.strerror}. "
            "Set PERFTRIAGE_HOME to a folder that you can write to."
        ) from error


def demo_transport(home: Home, clock: Clock) -> httpx.BaseTransport:
    """Answers for the demo's own hosts, and refuses every other."""
    from perftriage.core.sandbox.demo.transport import DemoTransport

    return DemoTransport(home.sandbox, clock)


def _is_ready(home: Home) -> bool:
    """The settings name the interpreter and the clones, so they go stale when either moves."""
    stamp = home.sandbox / places.STAMP
    return stamp.exists() and stamp.read_bytes() == _settings(home) and home.config.exists()


def _prepare(home: Home, clock: Clock, reset: bool, say_waiting: Callable[[str], None]) -> None:
    from perftriage.core.locks import holding
    from perftriage.core.sandbox.demo.build import build

    folder = home.data_dir
    lock = private_folder(folder.parent) / f"{folder.name}.lock"
    with holding(lock, "another build of the demo", say_waiting):
        if reset:
            _remove(folder)
        if not home.sandbox.exists():
            unfinished = private_folder(folder) / "sandbox.unfinished"
            _remove(unfinished)
            build(private_folder(unfinished), clock)
            unfinished.rename(home.sandbox)
        if not _is_ready(home):
            home.config.write_bytes(_settings(home))
            (home.sandbox / places.STAMP).write_bytes(_settings(home))


def _remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)


def _toml(value: object) -> str:
    return json.dumps(str(value), ensure_ascii=False)


def _box() -> str:
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        return "# The only host is this machine, which covers Linux/x64."
    return 'platforms = ["ubuntu* x64 *RunKind:micro"]  # this machine stands in for one such box'


def _settings(home: Home) -> bytes:
    return f"""# The demo's settings. Everything that they name is simulated.

[github]
api_url = "{places.API_URL}"
issues = "{places.ISSUES}"
code = "{places.CODE}"
writes_per_minute = {_WRITES_PER_MINUTE}
writes_per_hour = {_WRITES_PER_HOUR}

[code]
clone = {_toml(home.sandbox / places.CODE_CLONE)}
benchmarks = "{places.BENCHMARKS}"
benchmarks_clone = {_toml(home.sandbox / places.BENCHMARKS_CLONE)}

[history]
sources = ["pages"]
origins = ["{places.HISTORY_ORIGIN}"]

[actions]
bot_repo = ""

[lab]
{_box()}
run = {_toml(f"{shlex.quote(sys.executable)} -S -I {places.RUNNER}")}
""".encode(errors="replace")
