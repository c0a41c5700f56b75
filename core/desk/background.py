"""Work that runs in a process of its own, and outlives the terminal."""

import os
import subprocess
import sys
import threading
from enum import StrEnum
from pathlib import Path

import msgspec

from perftriage.core.desk import Desk
from perftriage.core.home import Home, private_file


class Task(StrEnum):
    """What a worker process can do. `worker.py` has the function of each."""

    SYNC = "sync"
    OUTBOX = "outbox"
    RECORD = "record"
    JOB = "job"
    INVESTIGATION = "investigation"


class WorkOrder(msgspec.Struct, frozen=True):
    """Everything that a worker needs to open the same desk."""

    task: Task
    arguments: tuple[str, ...]
    folders: tuple[str, str, str]
    simulated: bool
    repo: str | None
    read_only: bool

    def open_desk(self) -> Desk:
        config, cache, data = map(Path, self.folders)
        home = Home(config, cache, data, self.simulated)
        return Desk(home, repo=self.repo, read_only=self.read_only)


def spawn(desk: Desk, task: Task, *arguments: str, log: str) -> subprocess.Popen[bytes]:
    """Start `task` in a new session. Its output is appended to the log of that name."""
    home = desk.home
    order = WorkOrder(
        task,
        arguments,
        (str(home.config_dir), str(home.cache_dir), str(home.data_dir)),
        home.simulated,
        desk.settings.github.issues or None,
        desk.read_only,
    )
    command = [sys.executable, "-P", "-m", "perftriage.core.desk.worker"]
    with private_file(home.logs / f"{log}.log").open("ab") as output:
        process = subprocess.Popen(
            [*command, msgspec.json.encode(order).decode()],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=os.name == "posix",
        )
    # Reaped at once, so that a finished worker never looks alive.
    threading.Thread(target=process.wait, daemon=True).start()
    return process
