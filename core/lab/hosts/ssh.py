"""The way to a host: the user's own ssh, with one connection that every command shares."""

import re
import shlex
import shutil
import tempfile
from pathlib import Path

from perftriage.core.errors import InputError, LabError, SettingsError
from perftriage.core.lab.hosts.session import ShellSession
from perftriage.core.lab.protocols import DisconnectedError, Observer, last_line

# Nothing that ssh, or a ProxyCommand's shell, could take for an option or a command.
_DESTINATION = re.compile(r"(ssh://)?(\w[\w.+@-]*@)?[\w\[:][\w.:%\[\]-]*")
_REFUSALS = ("Permission denied", "Host key verification failed", "Bad configuration option")
_CONNECT_SECONDS = 60.0
# After the user's own arguments, since ssh keeps the first value that it is given.
_OPTIONS = (
    "BatchMode=yes",
    "ConnectTimeout=20",
    "ServerAliveInterval=15",
    "ControlPersist=no",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
)
_HOLD = "printf '\\n%s start \\n' $mark\nwhile read -r _; do :; done"


class SshConnection:
    def __init__(self, ssh_command: str, destination: str) -> None:
        if not _DESTINATION.fullmatch(destination):
            raise InputError(
                f"{destination!r} is neither a configured host nor an ssh destination. "
                "Give a name such as user@box."
            )
        try:
            self._ssh = shlex.split(ssh_command) or ["ssh"]
        except ValueError as error:
            raise SettingsError(f"ssh_command: {error}. Check its quotes.") from error
        if self._ssh[0].startswith("~/"):
            self._ssh[0] = str(Path(self._ssh[0]).expanduser())
        self.name = destination
        self._folder = ""
        self._master: ShellSession | None = None

    def connect(self, observer: Observer) -> None:
        self.close()
        # A socket's path is limited to about a hundred bytes, which $TMPDIR may already use.
        self._folder = tempfile.mkdtemp(prefix="perftriage-ssh-", dir="/tmp")
        # The connection runs a shell that reads from us, so it ends when this process does.
        master = self._master = ShellSession(self._arguments("yes", "sh"), _HOLD)
        master.wait(lambda: master.start is not None, observer.check, _CONNECT_SECONDS)
        if master.start is None:
            self.close()
            said = master.err.decode(errors="replace")
            refused = any(refusal in said for refusal in _REFUSALS)
            raise (LabError if refused else DisconnectedError)(
                f"Cannot reach {self.name} ({last_line(said).rstrip('.') or 'no answer'}). "
                f"Check that `ssh {self.name} true` works without asking anything."
            )

    def launcher(self, words: list[str]) -> list[str]:
        return self._arguments("no", shlex.join(words))

    def close(self) -> None:
        if self._master is not None:
            self._master.close()
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._master, self._folder = None, ""

    def _arguments(self, master: str, command: str) -> list[str]:
        options = (f"ControlMaster={master}", f"ControlPath={self._folder}/socket", *_OPTIONS)
        flags = [word for option in options for word in ("-o", option)]
        return [*self._ssh, *flags, "-T", self.name, command]
