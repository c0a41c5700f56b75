"""What every profiler's recorder has, and the recordings that a job keeps in the journal."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from shlex import quote

from perftriage.core.lab.hosts.shell import HostShell
from perftriage.core.lab.profiling.recording import Pair, Recording
from perftriage.core.lab.protocols import Command, Output, Workspace
from perftriage.core.model.profile import PROFILE_NOTE, Instruction
from perftriage.core.store.jobs import JobRecord


class Recorder(ABC):
    """A profiler in one commit's workspace. It keeps its latest recording, to annotate from.

    Its files lie beside the builds, out of the benchmark's reach. Use it only during a turn.
    """

    def __init__(self, shell: HostShell, workspace: Workspace, name: str) -> None:
        self._shell = shell
        self._workspace = workspace
        self._folder = f"{workspace.folder.rpartition('/')[0]}/profile-{name}"

    @property
    def variables(self) -> Mapping[str, str]:
        """What the benchmark's process needs in its environment."""
        return {}

    def run(self, command: Command, rate: int) -> Output:
        """Records the command, at `rate` samples a second."""
        self._shell.ask(f"{self._tidying()} && mkdir {quote(self._folder)}")
        return self._record(command, rate)

    @abstractmethod
    def _record(self, command: Command, rate: int) -> Output: ...

    @abstractmethod
    def read(self) -> Recording: ...

    def annotate(self, symbol: str) -> tuple[Instruction, ...]:
        return ()

    def tidy(self) -> None:
        """Removes the latest recording, and what its run left behind."""
        self._shell.ask(self._tidying())

    def _tidying(self) -> str:
        return f"rm -rf {quote(self._folder)}"

    def _ask(self, script: str) -> str:
        answer = self._shell.ask(f"cd {quote(self._folder)} || exit\n{script}")
        return answer.decode(errors="replace")


def keep_pair(record: JobRecord, number: int, pair: Pair) -> None:
    record.remember(f"{PROFILE_NOTE}/{number}", pair)


def kept_pairs(record: JobRecord) -> list[Pair]:
    pairs: list[Pair] = []
    while pair := record.recall(f"{PROFILE_NOTE}/{len(pairs)}", Pair):
        pairs.append(pair)
    return pairs
