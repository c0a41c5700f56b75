"""One `sh`, here or on a host, that is handed a script and reports its start and its end."""

import contextlib
import os
import re
import selectors
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import BinaryIO

from perftriage.core.environment import as_given
from perftriage.core.errors import LabError
from perftriage.core.git import REDIRECTIONS
from perftriage.core.text import MEGABYTE

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 10.0
_CHUNK = 64 * 1024
_LOG_LIMIT = 8 * MEGABYTE
_PRIVATE = re.compile(rf"(GH|GITHUB|HELIX|KUSTO|PERFTRIAGE)_\w*(TOKEN|PAT)|{REDIRECTIONS.pattern}")


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in as_given().items() if not _PRIVATE.fullmatch(name)}


class ShellSession:
    """Runs one script and keeps its output; with `log`, sends it there and keeps the end."""

    def __init__(
        self, launcher: Sequence[str], script: str, log: Callable[[str], None] | None = None
    ) -> None:
        self._mark = f"perftriage-{os.urandom(8).hex()}".encode()
        self._log = log
        self._logged = 0
        self._partial = {"out": b"", "err": b""}
        self.out = bytearray()
        self.err = bytearray()
        self.start: str | None = None  # what followed each mark on its line
        self.end: str | None = None
        self.started_at = self.ended_at = time.monotonic()
        self._process = _spawn(launcher)
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._input = self._process.stdin.fileno()
        os.set_blocking(self._input, False)
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._process.stdout, selectors.EVENT_READ, "out")
        self._selector.register(self._process.stderr, selectors.EVENT_READ, "err")
        # In braces, so that sh reads all of it before anything else can read standard input.
        self._unsent = b"{ mark=%s\n%s\nexit\n}\n" % (self._mark, os.fsencode(script))
        self._feed: BinaryIO | None = None
        self._selector.register(self._input, selectors.EVENT_WRITE, "in")

    def __enter__(self) -> "ShellSession":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._process.poll() is None

    def feed(self, source: BinaryIO) -> None:
        """Send this as the rest of standard input. Call it once the script has started."""
        self._feed = source
        self._selector.register(self._input, selectors.EVENT_WRITE, "in")

    def wait(self, done: Callable[[], bool], check: Callable[[], None], seconds: float) -> bool:
        """Until done, or until the shell is gone. False when the time ran out first."""
        deadline = time.monotonic() + seconds
        while not done():
            check()
            left = deadline - time.monotonic()
            if left <= 0:
                return False
            was_open = self.is_open
            if not self._pump(min(left, _POLL_SECONDS)) and not was_open:
                break
        return True

    def close(self) -> None:
        """Closing standard input is what tells the script to stop."""
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._close_input()
        deadline = time.monotonic() + _GRACE_SECONDS
        while self._selector.get_map() and time.monotonic() < deadline:
            was_open = self.is_open
            if not self._pump(0.05) and not was_open:
                break
        try:
            self._process.wait(max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._finish_log()
        self._selector.close()
        self._process.stdout.close()
        self._process.stderr.close()

    def _pump(self, seconds: float) -> bool:
        if not self._selector.get_map():
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            return False
        events = self._selector.select(seconds)
        for key, _ in events:
            if key.data == "in":
                self._send()
            elif chunk := os.read(key.fd, _CHUNK):
                self._receive(key.data, chunk)
            else:
                self._selector.unregister(key.fileobj)
        return bool(events)

    def _send(self) -> None:
        if not self._unsent and self._feed is not None:
            self._unsent = self._feed.read(_CHUNK)
        try:
            if not self._unsent:
                self._close_input()
                return
            self._unsent = self._unsent[os.write(self._input, self._unsent) :]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._close_input()
            return
        if not self._unsent and self._feed is None:
            self._selector.unregister(self._input)

    def _close_input(self) -> None:
        assert self._process.stdin
        if not self._process.stdin.closed:
            with contextlib.suppress(KeyError):
                self._selector.unregister(self._input)
            self._process.stdin.close()

    def _receive(self, stream: str, chunk: bytes) -> None:
        if stream == "err":
            self.err += chunk
            del self.err[:-_CHUNK]
        elif self.end is None:
            self.out += chunk
            self._find_marks()
            if self._log is not None:
                del self.out[:-_CHUNK]
        self._log_lines(stream, chunk)

    def _find_marks(self) -> None:
        if self.start is None and (found := self._marked(b"start", 0)):
            self.start, self.started_at = found[1].decode(errors="replace"), time.monotonic()
            # What came before is the login shell's own chatter.
            del self.out[: found.end()]
        if found := self._marked(b"end", max(len(self.out) - 2 * _CHUNK, 0)):
            self.end, self.ended_at = found[1].decode(errors="replace"), time.monotonic()
            del self.out[found.start() :]

    def _marked(self, word: bytes, offset: int) -> re.Match[bytes] | None:
        return re.compile(rb"\n%s %s (.*)\n" % (self._mark, word)).search(self.out, offset)

    def _log_lines(self, stream: str, chunk: bytes) -> None:
        if self._log is None or self._logged > _LOG_LIMIT:
            return
        self._logged += len(chunk)
        *lines, self._partial[stream] = (self._partial[stream] + chunk).split(b"\n")
        if kept := [line for line in lines if line.strip() and not line.startswith(self._mark)]:
            self._log(b"\n".join(kept).decode(errors="replace"))

    def _finish_log(self) -> None:
        if self._log is not None and self._logged > _LOG_LIMIT:
            ends = (self.out + b"\n" + self.err).decode(errors="replace")
            self._log(f"(too much output; it ended like this)\n{ends}")
        for stream in self._partial:
            self._log_lines(stream, b"\n")


def _spawn(launcher: Sequence[str]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            launcher,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=clean_environment(),
            start_new_session=True,
        )
    except OSError as error:
        raise LabError(
            f"Cannot start {launcher[0]}: {error.strerror}. Install it, or check [lab] in the "
            "settings."
        ) from error
