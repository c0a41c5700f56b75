"""A measurement that runs in a process of its own. These types are stored in the journal."""

import re
import shlex
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.errors import InputError
from perftriage.core.model.evidence import OuterCheck
from perftriage.core.model.filing import CommitRange, Config
from perftriage.core.model.fix import Fix, Recovery
from perftriage.core.model.judgement import Effect
from perftriage.core.model.profile import ProfilerName
from perftriage.core.model.reading import Allocation, AllocationChange, Reading

LOCAL_HOST = "local"
Variables = tuple[tuple[str, str], ...]  # of the environment, sorted by name
_ASSIGNMENT = re.compile(r"([A-Za-z_][A-Za-z0-9_]*)=([^\0]*)")


def parse_variables(assignments: Iterable[str]) -> Variables:
    """Sorts them, so that equal settings make equal requests. Of one name, the last counts."""
    variables = {}
    for assignment in assignments:
        if not (found := _ASSIGNMENT.fullmatch(assignment)):
            raise InputError(f"{assignment!r} sets no variable. Write NAME=VALUE.")
        variables[found[1]] = found[2]
    return tuple(sorted(variables.items()))


def spell(variables: Variables) -> str:
    return " ".join(f"{name}={shlex.quote(value)}" for name, value in variables)


def without_logs(text: str, problems: Iterable[str]) -> str:
    """A build or a run may fail with any words, such as a command line, which no pattern finds."""
    for problem in sorted(problems, key=len, reverse=True):
        text = text.replace(problem, "it could not be measured")
    return text


class JobKind(StrEnum):
    VERIFY = "verify"
    BISECT = "bisect"
    PROFILE = "profile"
    DISASM = "disasm"
    FIX = "fix"

    @property
    def is_search(self) -> bool:
        """Whether it asks if and where a change lies, and not why."""
        return self in (JobKind.VERIFY, JobKind.BISECT)


class JobState(StrEnum):
    RUNNING = "running"
    INTERRUPTED = "interrupted"  # its process is gone, and it can be resumed
    FINISHED = "finished"


class Outcome(StrEnum):
    CULPRIT = "culprit"
    CONFIRMED = "confirmed"
    NARROWED = "narrowed"
    NOT_REPRODUCED = "not_reproduced"
    MEASURED = "measured"  # of a fix: its share is known
    INCONCLUSIVE = "inconclusive"
    FAILED = "failed"
    UNSUPPORTED = "unsupported"
    CANCELLED = "cancelled"

    @property
    def is_answer(self) -> bool:
        return self not in (Outcome.FAILED, Outcome.UNSUPPORTED, Outcome.CANCELLED)


class Commands(Struct, frozen=True):
    """The user's own shell commands, and how a run gives its number."""

    build: str = ""
    run: str = ""
    wall_clock: bool = False
    result: str = ""  # a pattern for files in any format, relative to the checkout
    match: str = ""  # a regular expression for the output


class Budget(Struct, frozen=True):
    runs: int
    builds: int
    seconds: float  # of building and running; waiting for the machine is free


class Request(Struct, frozen=True):
    """What to measure. Two equal requests are the same job."""

    kind: JobKind
    range: CommitRange  # full hashes
    clone: str = ""
    test: str = ""  # the benchmark's name
    host: str = LOCAL_HOST
    recipe: str = ""  # a named recipe; "" runs `commands`
    commands: Commands = Commands()
    higher_is_better: bool = False
    issue: str = ""  # the key of the issue that gets the evidence
    test_id: str = ""
    config: Config = Config()
    filed_percent: float | None = None
    filed_unit: str | None = None
    of_suspect: bool = False  # the range is one suspect and its parent, not the issue's own
    profiler: ProfilerName | None = None  # None leaves the choice to the job
    counter: str = ""  # of the test, as in FiledTest
    env: Variables = ()  # for every run
    bad_env: Variables = ()  # for the runs of the bad end, which may then be the good one's commit
    methods: tuple[str, ...] = ()  # patterns of those to disassemble
    check: OuterCheck | None = None  # its range reaches beyond the test's own
    fail_above: float | None = None  # percent: the regression that a verify tolerates
    fix: Fix | None = None  # what is measured against the regression in `range`
    prints_score: bool = False  # higher is better for the runs, though not for the filed test
    by_flags: bool = False  # a person gave its commands, in place of those in the settings then

    def variables(self, bad_env: bool) -> dict[str, str]:
        return dict(self.env + self.bad_env if bad_env else self.env)

    @property
    def gives_evidence(self) -> bool:
        """Under other variables than the lab's, a measurement does not speak for the issue."""
        return self.kind.is_search and not (self.env or self.bad_env)

    @property
    def of_improvement(self) -> bool:
        """Whether the change to look for is one for the better."""
        return bool(self.filed_percent and (self.filed_percent > 0) == self.higher_is_better)


class Revision(Struct, frozen=True):
    sha: str
    title: str = ""
    merge: bool = False
    via: str = ""  # the parent before it on the job's line, if that is not its first


class JobCommits(Struct, frozen=True):
    """The commits that a job chooses from, the good end first, and the guesses about them."""

    commits: tuple[Revision, ...]
    hint: CommitRange | None = None  # where the history puts the step
    scores: dict[str, float] | None = None  # the suspects' ranking; None until it was asked
    step_percent: float | None = None  # the history's step, where it is smaller than filed
    least_odds: float = 0.0  # for a claim that rests on one comparison, among a night's many
    apart: bool = False  # there are only the two ends, and the good is not the bad one's parent
    given_good: str = ""  # what was named as good, if it gave way to `merge_base`
    merge_base: str = ""
    into_merges: bool = False
    branches: dict[str, tuple[Revision, ...]] = {}  # by the merge that was entered: its own commits
    scatter_percent: float | None = None  # of the history's points, each a build of its own
    is_known_cause: bool = False  # its one commit has been shown to have slowed a related test
    earlier: tuple[Revision, ...] = ()  # the few commits just before the range, oldest first
    later: tuple[Revision, ...] = ()  # and those just after it


class JobSpec(Struct, frozen=True):
    """A job that has not been opened yet."""

    request: Request
    job_commits: JobCommits

    def on(self, host: str) -> "JobSpec":
        return self.asking(host=host)

    def asking(self, **changes: object) -> "JobSpec":
        return replace(self, request=replace(self.request, **changes))


class Estimate(Struct, frozen=True):
    builds: int
    runs: int
    seconds: float | None = None  # None until a job like it has run on that host


class Run(Struct, frozen=True):
    """One run of the benchmark: a sample, or the reason why there is none. A warm-up is neither."""

    round: int
    position: int
    commit: str
    value: float | None = None
    unit: str | None = None
    seconds: float = 0.0
    machine: str = ""
    problem: str = ""
    final: bool = False  # the problem would only repeat, so the commit is skipped
    timed_out: bool = False
    unread: str | None = None  # the end of its output, when no sample could be told from it
    readings: tuple[Reading, ...] = ()  # every test that its tool reported, the job's own first
    bad_env: bool = False  # it ran under the request's `bad_env`
    warm_up: bool = False

    @property
    def side(self) -> tuple[str, bool]:
        """What it measured. Only runs of one side may be pooled."""
        return self.commit, self.bad_env

    @property
    def allocation(self) -> Allocation | None:
        return self.readings[0].allocation if self.readings else None


class Build(Struct, frozen=True):
    commit: str
    seconds: float
    problem: str = ""


class Side(StrEnum):
    GOOD = "good"
    BAD = "bad"
    CULPRIT = "culprit"
    SKIPPED = "skipped"


class CommitStatus(Struct, frozen=True):
    """What the search makes of a commit."""

    side: Side | None = None
    probability: float | None = None  # that it is the culprit


class RemoteJob(Struct, frozen=True):
    """Work that another service runs for a job."""

    id: str
    state: str
    commits: tuple[str, ...] = ()
    machine: str = ""

    def __str__(self) -> str:
        return f"{self.id}  {self.state}  {self.machine}".rstrip()


class JobProgress(Struct, frozen=True):
    activity: str = "Starting"
    fraction: float = 0.0
    seconds_left: float | None = None
    runs: int = 0
    builds: int = 0
    remote: tuple[RemoteJob, ...] = ()


class Culprit(Struct, frozen=True):
    sha: str
    title: str = ""
    effect: Effect | None = None
    share: float | None = None  # of the filed change; 1.0 is all
    allocation: AllocationChange | None = None  # against its parent
    author: str = ""  # a name; for a merge, its branch's author
    merge: bool = False
    entered: bool = False  # the merge's branch was searched, and does not explain all of it
    merged_by: str = ""  # the merge that brought it into the range
    via: str = ""  # the parent that it was measured against, if that is not its first


class UndoneStep(Struct, frozen=True):
    """A commit that is worse than its parent, but whose change does not last to the bad end."""

    sha: str
    title: str
    gone_at: str  # a later commit that is back at its parent's level


class Result(Struct, frozen=True):
    outcome: Outcome
    summary: str  # a sentence or two
    culprits: tuple[Culprit, ...] = ()
    range: CommitRange | None = None  # where an unexplained change lies
    effect: Effect | None = None  # between the ends
    detectable_percent: float | None = None  # the smallest change that would have been seen
    cleared: tuple[str, ...] = ()  # measured against their parents, and no worse
    out_of_budget: bool = False
    platform: str = ""  # of the host, as it said: "Linux/x64"
    undone: tuple[UndoneStep, ...] = ()
    spread: CommitRange | None = None  # the commits that share the change, a little each
    timeouts: CommitRange | None = None  # the last commit that finishes, the first that does not
    merge_base: str = ""  # where the search began, because the good commit is no ancestor
    remarks: tuple[str, ...] = ()  # those findings in words; `summary` ends with them
    output: str = ""  # of the run that ended the job, because it was not understood
    allocation: AllocationChange | None = None  # between the ends
    processor: str = ""  # the host's model
    # Worse than their parents, but too small to be the filed change, or to tell from other builds.
    suspects: tuple[Culprit, ...] = ()
    recovery: Recovery | None = None  # of a fix
    lacks_test: bool = False  # it failed because the host has no such test

    @property
    def merge_to_enter(self) -> Culprit | None:
        return next((one for one in self.culprits if one.merge and not one.entered), None)


class Job(Struct, frozen=True):
    id: int
    request: Request
    budget: Budget
    state: JobState
    progress: JobProgress
    result: Result | None
    created_at: float
    ended_at: float | None = None
    cancelling: bool = False

    @property
    def status(self) -> str:
        """The outcome, or the state while there is none."""
        return self.result.outcome.value if self.result else self.state.value

    @property
    def answer(self) -> Result | None:
        return self.result if self.result and self.result.outcome.is_answer else None

    @property
    def resumable(self) -> bool:
        if self.result is None:
            return self.state is JobState.INTERRUPTED
        return self.result.outcome in (Outcome.FAILED, Outcome.CANCELLED)

    @property
    def extendable(self) -> bool:
        return self.result is None or self.result.out_of_budget

    @property
    def can_enter_merge(self) -> bool:
        blames_one = bool(self.result and self.result.merge_to_enter)
        return blames_one and self.request.kind is JobKind.BISECT and bool(self.request.clone)

    @property
    def is_over_limit(self) -> bool:
        """Whether it confirmed a regression above `fail_above`, as one without a size is."""
        limit, result = self.request.fail_above, self.result
        if limit is None or result is None or result.outcome is not Outcome.CONFIRMED:
            return False
        is_large = result.effect is None or abs(result.effect.percent) > limit
        return is_large and not self.request.of_improvement


class Measured(Struct, frozen=True):
    """The samples of one commit."""

    commit: Revision
    values: tuple[float, ...] = ()
    unit: str | None = None
    standing: CommitStatus = CommitStatus()
    problem: str = ""
    allocation: Allocation | None = None
    bad_env: bool = False
