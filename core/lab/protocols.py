"""A recipe says what to build and run, a host says where, and both report to an observer."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import LabError
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Build, RemoteJob, Revision, Run
from perftriage.core.model.reading import Reading
from perftriage.core.text import without_colour
from perftriage.core.units import NANOSECONDS, Quantity

T = TypeVar("T")
SKIP_STATUS = 125
# From any workspace, the way to a folder that outlives it and that the host's others share.
SHARED_FOLDER = "../../shared"
# A launch that prints a line with this start says what it is doing. The mark alone ends that.
PROGRESS_MARK = "perftriage progress: "
_DISK_FULL = re.compile(
    r"no space left on device|dis[ck] quota exceeded|not enough space on the disk|\bENOSPC\b",
    re.IGNORECASE,
)
_SHOWN_LINES, _SHOWN_WIDTH = 12, 200


class CancelledError(Exception):
    """Raised by `Observer.check`, and caught only where the job ends."""


class UnmeasurableError(LabError):
    """This commit gave no build or no sample. The message is a clause: "the run timed out"."""

    def __init__(self, message: str, *, final: bool = False, unclear: bool = False) -> None:
        super().__init__(message)
        self.final = final  # trying again would not help
        self.unclear = unclear  # the run worked, but its sample cannot be told


class MissingTestError(LabError):
    """The benchmarks have no such test on this host, as with one for another processor."""


class DisconnectedError(LabError):
    """The host went away. The job waits, opens it again and repeats what was in flight."""


class DiskFullError(LabError):
    """Something failed for want of space, which says nothing of its commit."""

    def __init__(self, message: str, *, own_folder: str = "") -> None:
        super().__init__(message)
        self.own_folder = own_folder  # if the disk is that of this folder here, not the host's


def says_disk_is_full(text: str) -> bool:
    return bool(_DISK_FULL.search(text))


class Platform(Struct, frozen=True):
    os: str  # as Config.os_family spells it
    arch: str  # as issues spell it: x64, x86, arm64
    machine: str = ""
    processor: str = ""  # its model, if the host told it


class Command(Struct, frozen=True):
    """A shell command. Names and other outside text belong in `env`, never in `script`."""

    script: str
    env: Mapping[str, str] = {}
    results: str = ""  # a pattern for the files that it writes and that should come back


class Output(Struct, frozen=True):
    status: int | None  # None when it timed out
    stdout: str = ""  # the end of it
    stderr: str = ""
    seconds: float = 0.0
    files: Mapping[str, bytes] = {}

    @property
    def ran_out_of_space(self) -> bool:
        return self.status != 0 and says_disk_is_full(f"{self.stdout}\n{self.stderr}")

    def require_success(self, what: str) -> None:
        if self.status is None:
            raise UnmeasurableError(f"{what} timed out after {self.seconds:.0f}s", final=True)
        if self.status == SKIP_STATUS:
            raise UnmeasurableError(f"{what} asked to skip it (exit status 125)", final=True)
        if self.status:
            said = last_line(self.stderr) or last_line(self.stdout)
            detail = f" ({said[:200]})" if said else ""
            raise UnmeasurableError(f"{what} exited with status {self.status}{detail}")


def last_line(text: str) -> str:
    lines = text.strip().splitlines()
    return lines[-1].strip() if lines else ""


class Round(Struct, frozen=True):
    """Runs that are compared with each other, and so must share a machine."""

    number: int
    launches: tuple[tuple[int, str], ...]  # each run's (position, commit), in order; a stored name
    bad_env: frozenset[int] = frozenset()  # the positions that run under the request's `bad_env`

    @property
    def commits(self) -> list[str]:
        return list(dict.fromkeys(commit for _, commit in self.launches))

    def places(self, machine: str) -> list[Run]:
        """Its runs, as yet without samples."""
        return [
            Run(self.number, at, commit, machine=machine, bad_env=at in self.bad_env)
            for at, commit in self.launches
        ]


class Launch(Struct, frozen=True):
    """The command that makes one run of a round, in its commit's workspace.

    The other workspaces' paths differ from that one's only in the commit, with which they end.
    """

    place: Run
    command: Command
    extra_seconds: float = 0  # what it may take besides a run's limit, for its other work


class Observer(Protocol):
    """The job, as a host or a recipe sees it."""

    def check(self) -> None:
        """Raises CancelledError. Call it at least once a second while waiting."""

    def doing(self, activity: str, done: float = 0, total: float | None = None) -> None: ...

    def log(self, text: str) -> None: ...

    def built(self, build: Build) -> None: ...

    def ran(self, run: Run) -> None:
        """Records a run. Of one that is reported twice, the first is kept."""

    def remote(self, job: RemoteJob) -> None:
        """Shows remote work, in place of what was said of the same id before."""

    def remember(self, name: str, record: object) -> None:
        """Keeps a record in the journal, so that it is there after a restart."""

    def recall(self, name: str, record_type: type[T]) -> T | None: ...


class Workspace(Protocol):
    """The folder of one commit's build, on a host.

    A fleet has no machine yet: it notes the steps for later, and answers that each went well.
    So a build must not choose its next step by a command's output.
    """

    @property
    def folder(self) -> str: ...

    @property
    def platform(self) -> Platform: ...

    def run(self, command: Command) -> Output: ...

    def put(self, source: Path, name: str) -> None: ...


class Recipe(Protocol):
    @property
    def key(self) -> str:
        """Recipes with equal keys share their builds."""

    @property
    def needs_checkout(self) -> bool:
        """Whether a workspace starts as a checkout of its commit, or empty."""

    def describe(self) -> list[tuple[str, str]]:
        """Lists the commands for people: ("Build", "make"), ("Run", ...)."""

    def why_unsupported(self, platform: Platform) -> str: ...

    def prebuilt(self, commits: Sequence[str], observer: Observer) -> Collection[str]:
        """The commits whose builds cost next to nothing."""

    def build(self, commit: str, workspace: Workspace, observer: Observer) -> None:
        """Raises UnmeasurableError."""

    def command(
        self, commit: str, variables: Mapping[str, str] = {}, *, bad_env: bool = False
    ) -> Command:
        """One run by itself, to be run in the commit's workspace.

        `variables` are for the benchmark's own process, as are the request's, which win.
        """

    def launches(self, places: Sequence[Run], observer: Observer) -> Iterable[Launch]:
        """One for each run, in order. A host that can reads each before it takes the next."""

    def read_launch(self, place: Run, output: Output, observer: Observer) -> Run:
        """Raises LabError for a failure that is no commit's, which ends the job."""

    def read(self, output: Output) -> Quantity:
        """Raises UnmeasurableError."""

    def readings(self, output: Output) -> tuple[Reading, ...]:
        """Every test in an output that gave a sample, the job's own first. There may be none."""


class Host(Protocol):
    @property
    def min_round(self) -> int:
        """The fewest runs that are worth a round."""

    @property
    def warms_up(self) -> bool:
        """Whether a new build costs one run that gives no sample."""

    def open(self) -> Platform:
        """Connect, or connect again. Raises DisconnectedError if that may work later."""

    def built(self, recipe: Recipe) -> Collection[str]:
        """The commits whose builds it has kept."""

    def measure(self, recipe: Recipe, round_: Round) -> None:
        """Report each build and run.

        A commit that fails may lose its other runs; the job asks again for those it wants.
        """

    def cancel(self) -> None:
        """Stop whatever still runs for this job, also from before a restart."""

    def close(self) -> None: ...


class Ancestry(Protocol):
    """The repository, as a search sees it. What it cannot tell, it leaves empty."""

    def rewrites(self, span: CommitRange, sha: str) -> dict[str, float]:
        """The later commits of the range that may have undone this one, each weighing up to 1."""

    def branch(self, merge: str, via: str) -> tuple[Revision, ...]:
        """Where the merged branch began, then its commits. `via` is as in Revision."""

    def around(self, good: str, bad: str) -> tuple[tuple[Revision, ...], tuple[Revision, ...]]:
        """A few commits just before the good one, and just after the bad. Both oldest first."""

    def author(self, sha: str) -> str: ...


def read_run(recipe: Recipe, output: Output, place: Run) -> Run:
    """Fills `place` with the output's sample, or with the reason why it holds none."""
    place = replace(place, seconds=output.seconds, timed_out=output.status is None)
    try:
        sample = recipe.read(output)
    except UnmeasurableError as error:
        unread = _ending(output) if error.unclear else None
        return replace(place, problem=str(error), final=error.final, unread=unread)
    return with_sample(place, sample, recipe.readings(output))


def with_sample(place: Run, sample: Quantity, readings: tuple[Reading, ...]) -> Run:
    if sample.unit == NANOSECONDS and sample.value <= 0:
        return replace(place, problem=f"the run reported {sample}, which is no duration")
    return replace(place, value=sample.value, unit=sample.unit, readings=readings)


def _ending(output: Output) -> str:
    streams = (without_colour(text).strip().splitlines() for text in (output.stderr, output.stdout))
    return "\n".join(line[:_SHOWN_WIDTH] for lines in streams for line in lines[-_SHOWN_LINES:])
