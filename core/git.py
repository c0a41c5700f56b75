"""Runs git: offline unless asked, and deaf to the user's display settings."""

import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from perftriage.core.errors import GitError, InputError

# These would point git at another repository than the one that is meant.
REDIRECTIONS = re.compile(
    "GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE|PREFIX)"
)
_SETTINGS = (
    f"core.attributesFile={Path(__file__).with_name('languages.gitattributes')}",
    "core.bigFileThreshold=8m",
    "core.fsmonitor=false",
    "diff.suppressBlankEmpty=false",
)
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_DIFF_OPTS": "",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
}
# A partial clone fetches what it lacks without asking. Older gits know only the second switch.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_CHECKS = 10  # of a silent command, before it is ended
_FOUND = re.compile(r"([0-9a-f]{40,64}) commit \d+")


class GitFailedError(GitError):
    """A git command ended with an error."""

    def __init__(self, folder: Path, cause: str, complaints: Sequence[str] = ()) -> None:
        super().__init__(f"git failed in {folder}: {cause}")
        self.cause, self.complaints = cause, complaints


def run_git(
    folder: Path,
    *arguments: str,
    feed: bytes = b"",
    online: bool = False,
    environment: Mapping[str, str] = os.environ,
    seconds: float | None = None,
    patience: float | None = None,
) -> Generator[bytes, None, None]:
    """Runs one command and yields its lines as they come. Raises GitFailedError after the last.

    `seconds` limits its whole time. `patience` limits its silences, for one that is online and
    reports its progress.
    """
    kept = {name: value for name, value in environment.items() if not REDIRECTIONS.fullmatch(name)}
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.write(feed)
        given.seek(0)
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=folder,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
                env={**kept, **_ENVIRONMENT, **({} if online else _OFFLINE)},
                # Without a terminal, ssh cannot ask for a password over the console.
                start_new_session=online,
            )
        except OSError as error:
            raise GitError(f"Cannot start git ({error}). Install git.") from error
        deadline = threading.Timer(seconds or 0, process.kill)
        ended = threading.Event()
        with process:
            try:
                if patience:
                    watch = (process, errors, patience, ended)
                    threading.Thread(target=_end_if_silent, args=watch, daemon=True).start()
                if seconds:
                    deadline.start()
                yield from process.stdout or ()
                process.wait()
            finally:
                ended.set()
                deadline.cancel()
                process.kill()
        errors.seek(0)
        complaints = errors.read().decode(errors="replace").splitlines()
    if process.returncode:
        fatal = [line for line in complaints if line.startswith(("fatal:", "error:"))]
        cause = (fatal or complaints or ["no answer"])[0].removeprefix("fatal: ")
        raise GitFailedError(folder, cause, complaints)


def _end_if_silent(
    process: subprocess.Popen[bytes], errors: IO[bytes], patience: float, ended: threading.Event
) -> None:
    """Ends its ssh or its helper too."""
    heard, silent_checks = 0, 0
    with suppress(OSError, ValueError):  # it has just ended
        while not ended.wait(patience / _CHECKS):
            size = os.fstat(errors.fileno()).st_size
            heard, silent_checks = size, silent_checks + 1 if size == heard else 0
            if silent_checks >= _CHECKS:
                is_first = silent_checks == _CHECKS
                os.killpg(process.pid, signal.SIGTERM if is_first else signal.SIGKILL)


def run_isolated(folder: Path, *arguments: str, feed: bytes = b"") -> bytes:
    """Runs a command without any of the user's git settings, for the sandbox's repositories."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return b"".join(run_git(folder, *arguments, feed=feed, environment=environment))


class Git:
    """Runs git in the repository that a folder is in: at its top, or anywhere below."""

    def __init__(self, folder: Path, environment: Mapping[str, str] = os.environ) -> None:
        try:
            import git
        except ImportError as error:
            raise GitError("git is not on PATH. Install it to read a clone.") from error
        self.folder = folder.expanduser()
        self._environment = environment
        try:
            self._repository = git.Repo(
                self.folder.resolve(), search_parent_directories=True, expand_vars=False
            )
        except (git.InvalidGitRepositoryError, OSError) as error:
            raise InputError(
                f"{self.folder} is not a git repository that you can read. "
                "Check --clone, or [code] clone in the settings."
            ) from error
        self._repository.git.update_environment(GIT_DIR=str(self._repository.git_dir), **_OFFLINE)
        self.objects = Path(self._repository.common_dir, "objects").resolve()

    @property
    def top(self) -> Path:
        return Path(self._repository.working_dir)

    @property
    def is_shallow(self) -> bool:
        return Path(self._repository.common_dir, "shallow").exists()

    @property
    def shallow_ends(self) -> list[str]:
        """The commits whose parents a shallow clone lacks."""
        listing = Path(self._repository.common_dir, "shallow")
        return listing.read_text(encoding="ascii").split() if self.is_shallow else []

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Whether one full hash leads to the other, as far as the clone can tell."""
        from git import GitCommandError

        try:
            return self._repository.is_ancestor(older, newer)  # type: ignore[arg-type]
        except GitCommandError:
            return False

    def merge_base(self, *shas: str) -> str:
        """The last commit that these full hashes share, or ""."""
        return str(self._repository.git.merge_base(*shas, with_exceptions=False))

    def remotes(self) -> dict[str, str]:
        """The address of each remote, by its name."""
        return {one.name: one.url for one in self._repository.remotes if hasattr(one, "url")}

    def find_commits(self, revisions: Sequence[str]) -> dict[str, str]:
        """The full hash of each revision that names a commit here."""
        names = [name for name in revisions if name.isprintable()]
        replies = self.answer("cat-file", "--batch-check", feed=[f"{n}^{{commit}}" for n in names])
        found = zip(names, map(_FOUND.fullmatch, replies.splitlines()), strict=False)
        return {name: match[1] for name, match in found if match}

    def lines(
        self, *arguments: str, feed: Iterable[str] = (), online: bool = False
    ) -> Generator[bytes, None, None]:
        """The command's output, as it comes. `feed` is its input, a line each."""
        return run_git(
            Path(self._repository.working_dir),
            f"--git-dir={self._repository.git_dir}",
            *(word for setting in _SETTINGS for word in ("-c", setting)),
            *arguments,
            feed="".join(f"{line}\n" for line in feed).encode(errors="replace"),
            online=online,
            environment=self._environment,
        )

    def text(self, *arguments: str, feed: Iterable[str] = (), online: bool = False) -> str:
        return b"".join(self.lines(*arguments, feed=feed, online=online)).decode(errors="replace")

    def answer(self, *arguments: str, feed: Iterable[str] = ()) -> str:
        """The output of a command that says "no" by failing, or ""."""
        try:
            return self.text(*arguments, feed=feed)
        except GitFailedError:
            return ""
