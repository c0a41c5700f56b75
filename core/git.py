"""Running git in a user's clone: offline unless asked, and deaf to their display settings."""

import os
import tempfile
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

from perftriage.core.errors import GitError, InputError

_SETTINGS = (
    f"core.attributesFile={Path(__file__).with_name('languages.gitattributes')}",
    "core.bigFileThreshold=8m",
    "core.fsmonitor=false",
    "diff.suppressBlankEmpty=false",
)
_ENVIRONMENT = {"GIT_DIFF_OPTS": "", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
# A partial clone fetches what it lacks without asking. Older gits know only the second switch.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class GitFailedError(GitError):
    """A git command ended with an error."""


class Git:
    def __init__(self, folder: Path) -> None:
        try:
            import git
        except ImportError as error:
            raise GitError("git is not on PATH. Install it to read a clone.") from error
        try:
            repository = git.Repo(folder, expand_vars=False)
        except (git.InvalidGitRepositoryError, git.NoSuchPathError, OSError) as error:
            raise InputError(
                f"{folder} is not a git repository. Give the top folder of a clone."
            ) from error
        self.folder = folder
        self._git_dir = str(repository.git_dir)
        self._shallow_file = Path(repository.common_dir) / "shallow"
        self._program = repository.git

    @property
    def is_shallow(self) -> bool:
        return self._shallow_file.exists()

    def lines(
        self, *arguments: str, feed: Iterable[str] = (), online: bool = False
    ) -> Generator[bytes, None, None]:
        """The command's output, as it comes. `feed` is its input, a line each."""
        from git import GitCommandNotFound

        command = [self._program.GIT_PYTHON_GIT_EXECUTABLE, f"--git-dir={self._git_dir}"]
        command += [word for setting in _SETTINGS for word in ("-c", setting)]
        execute: Any = self._program.execute  # its overloads omit most of its keywords
        with tempfile.TemporaryFile() as given:
            given.writelines(f"{line}\n".encode(errors="replace") for line in feed)
            given.seek(0)
            try:
                running = execute(
                    [*command, *arguments],
                    istream=given,
                    as_process=True,
                    env=_ENVIRONMENT | ({} if online else _OFFLINE),
                    # Without a terminal, ssh cannot ask for a password over the console.
                    start_new_session=online and os.name == "posix",
                )
            except GitCommandNotFound as error:
                raise GitError("git is not on PATH. Install it to read a clone.") from error
        with running.proc as process:
            yield from process.stdout
            complaints = process.stderr.read().decode(errors="replace").splitlines()
        if process.returncode:
            fatal = [line for line in complaints if line.startswith(("fatal:", "error:"))]
            cause = (fatal or complaints or ["no reason given"])[0].removeprefix("fatal: ")
            raise GitFailedError(f"git failed in {self.folder}: {cause}")

    def output(self, *arguments: str, feed: Iterable[str] = (), online: bool = False) -> bytes:
        return b"".join(self.lines(*arguments, feed=feed, online=online))

    def text(self, *arguments: str, feed: Iterable[str] = (), online: bool = False) -> str:
        return self.output(*arguments, feed=feed, online=online).decode(errors="replace")

    def answer(self, *arguments: str, feed: Iterable[str] = ()) -> str:
        """For the commands that say "no" by failing: their output, or ""."""
        try:
            return self.text(*arguments, feed=feed)
        except GitFailedError:
            return ""
