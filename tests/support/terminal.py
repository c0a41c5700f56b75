"""A program in a real pseudo-terminal."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time


class Terminal:
    def __init__(self, command, environment=(), size=(80, 24)):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        inherited = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")}
        self.output = b""
        self.started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=inherited
            | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
            | dict(environment),
            start_new_session=True,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up()

    def hang_up(self, *, signalled=True):
        """As a dropped SSH connection does."""
        if self.master is not None:
            if signalled:
                self.process.send_signal(signal.SIGHUP)
            os.close(self.master)
            self.master = None
        return self.process.wait(30)

    def send(self, keys):
        self.output = b""
        os.write(self.master, keys.encode())

    def read(self, seconds):
        """The first bytes that come within `seconds`."""
        ready, _, _ = select.select([self.master], [], [], max(seconds, 0))
        try:
            chunk = os.read(self.master, 1 << 20) if ready else b""
        except OSError:  # the program has ended
            time.sleep(0.01)
            chunk = b""
        self.output += chunk
        return chunk

    def listen(self, seconds):
        """How many bytes come in that time."""
        deadline, count = time.perf_counter() + seconds, 0
        while (left := deadline - time.perf_counter()) > 0:
            count += len(self.read(left))
        return count

    def wait_for(self, text, patience=90):
        """Seconds from the launch until the text was sent."""
        deadline = time.perf_counter() + patience
        while text.encode() not in self.output:
            assert time.perf_counter() < deadline, f"never saw {text!r} in {self.output[-2000:]}"
            self.read(1)
        return time.perf_counter() - self.started
