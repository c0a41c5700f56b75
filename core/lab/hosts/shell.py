"""Running scripts on a machine. Here and over SSH they are the same scripts."""

import math
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO, Protocol

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.session import ShellSession
from perftriage.core.lab.protocols import (
    PROGRESS_MARK,
    Command,
    DisconnectedError,
    DiskFullError,
    Observer,
    Output,
    last_line,
    says_disk_is_full,
)
from perftriage.core.text import one_line

_QUEUE_VARIABLE = "PERFTRIAGE_QUEUE_DIR"
# Not under $TMPDIR, which differs between the users who must all find it.
_QUEUE = "/tmp/perftriage-queue"
_START_SECONDS = 120.0
_CHORE_SECONDS = 3600.0
_UNNOTICED_WAIT_SECONDS = 0.5


class Connection(Protocol):
    """The way to a machine."""

    @property
    def name(self) -> str: ...

    def connect(self, observer: Observer) -> None: ...

    def launcher(self, words: list[str]) -> list[str]:
        """The arguments that run these words there, as the leader of a new process group."""

    def close(self) -> None: ...


class LocalConnection:
    name = "this machine"

    def connect(self, observer: Observer) -> None:
        if os.name != "posix":
            raise LabError("Jobs need a POSIX shell. Run perftriage under WSL.")

    def launcher(self, words: list[str]) -> list[str]:
        return words

    def close(self) -> None:
        pass


@cache
def _script(name: str) -> str:
    return Path(__file__).with_name(f"{name}.sh").read_text(encoding="utf-8")


def _assigned(**values: str) -> str:
    return "".join(f"{name}={shlex.quote(value)}\n" for name, value in values.items())


class HostShell:
    """Runs scripts on a host. `token` tags a job's processes, to find them after it died."""

    def __init__(self, connection: Connection, token: str, observer: Observer) -> None:
        self.connection = connection
        self._token = token
        self._observer = observer
        self._turn: ShellSession | None = None

    def sweep(self) -> None:
        """Kill what an earlier process or connection of this job left running."""
        script = f"{_script('sweep')}\nsweep {self._token}\n:"
        self._ask(self.connection.launcher(["sh"]), script, None)

    def ask(self, script: str, feed: BinaryIO | None = None) -> bytes:
        """The output of one of our own scripts. Raises LabError when it fails."""
        return self._ask(self._launcher(), script, feed)

    def execute(self, command: Command, folder: str, timeout: float, activity: str = "") -> Output:
        """Run a command, into the log. Nothing that it started outlives it.

        With an `activity`, the job shows that, and whatever the command says of its progress.
        """
        if self._turn is not None and not self._turn.is_open:
            raise self._lost(self._turn)
        tag = f"{self._token}.work"
        variables = {**command.env, "PERFTRIAGE_TAG": tag}
        words = [f"{name}={value}".replace("\0", "") for name, value in variables.items()]
        start = shlex.join(["exec", "env", *words, "sh", "-c", command.script])
        script = (
            _assigned(tag=tag, ticket=self._turn.start or "" if self._turn else "")
            + f"work() {{ cd {shlex.quote(folder)} && {start}; }}\n"
            + _script("sweep")
            + _script("supervise")
        )
        with ShellSession(self._launcher(), script, self._logger(activity)) as session:
            self._await_start(session)
            in_time = session.wait(lambda: session.end is not None, self._observer.check, timeout)
            if in_time and session.end is None:
                raise self._lost(session)
        out, err = (text.decode(errors="replace") for text in (session.out, session.err))
        if not in_time:
            return Output(None, out, err, timeout)
        return Output(_status(session), out, err, _seconds(session))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Have the machine to ourselves, after everyone who asked for it earlier."""
        queue = os.environ.get(_QUEUE_VARIABLE) or _QUEUE
        with ShellSession(self._launcher(), _assigned(queue=queue) + _script("turn")) as session:
            check = self._observer.check
            if not session.wait(lambda: bool(session.start), check, _UNNOTICED_WAIT_SECONDS):
                self._observer.doing(f"Waiting for other measurements on {self.connection.name}")
                session.wait(lambda: bool(session.start), check, math.inf)
            if not session.start:
                self.ask(":")
                if session.end is None:
                    raise self._lost(session)
                said = _complaint(session)
                raise LabError(
                    f"Cannot join the queue in {queue} on {self.connection.name} ({said}). "
                    f"Let every user write there, or set {_QUEUE_VARIABLE}."
                )
            self._turn = session
            try:
                yield
            finally:
                self._turn = None

    def _logger(self, activity: str) -> Callable[[str], None]:
        def log(text: str) -> None:
            self._observer.log(text)
            if marked := [line for line in text.split("\n") if line.startswith(PROGRESS_MARK)]:
                step = one_line(marked[-1].removeprefix(PROGRESS_MARK))[:80]
                self._observer.doing(f"{activity}: {step}" if step else activity)

        if not activity:
            return self._observer.log
        self._observer.doing(activity)
        return log

    def _launcher(self) -> list[str]:
        return self.connection.launcher(["env", f"PERFTRIAGE_TAG={self._token}", "sh"])

    def _ask(self, launcher: list[str], script: str, feed: BinaryIO | None) -> bytes:
        marked = (
            f"printf '\\n%s start \\n' $mark\n(\n{script}\n){'' if feed else ' </dev/null'}\n"
            "printf '\\n%s end %s\\n' $mark $?"
        )
        with ShellSession(launcher, marked) as session:
            self._await_start(session)
            if feed is not None:
                session.feed(feed)
            session.wait(lambda: session.end is not None, self._observer.check, _CHORE_SECONDS)
        if session.end is None:
            raise self._lost(session)
        if _status(session):
            said = _complaint(session) or "a command failed"
            is_full = says_disk_is_full(session.err.decode(errors="replace"))
            raise (DiskFullError if is_full else LabError)(
                f"On {self.connection.name}: {said}. Check that it has git, tar, free disk space "
                "and a folder that you can write."
            )
        return bytes(session.out)

    def _await_start(self, session: ShellSession) -> None:
        session.wait(lambda: session.start is not None, self._observer.check, _START_SECONDS)
        if session.start is None:
            raise self._lost(session)

    def _lost(self, session: ShellSession) -> DisconnectedError:
        said = _complaint(session)
        detail = f" ({said[:200]})" if said else ""
        return DisconnectedError(f"Lost the shell on {self.connection.name}{detail}.")


def _complaint(session: ShellSession) -> str:
    return last_line(session.err.decode(errors="replace"))


def _status(session: ShellSession) -> int:
    return int((session.end or "").split()[0])


def _seconds(session: ShellSession) -> float:
    """Times a run by the host's clock if that tells nanoseconds, to leave the network out."""
    start, end = session.start or "", (session.end or "").partition(" ")[2]
    if all(len(moment) > 18 and moment.isdigit() for moment in (start, end)) and end > start:
        return (int(end) - int(start)) / 1e9
    return session.ended_at - session.started_at
