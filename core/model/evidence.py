"""What is known about a cause, and how well. These types are stored in the journal."""

import hashlib
from enum import IntEnum, StrEnum

from msgspec import Struct, json
from msgspec.structs import asdict, replace

from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.reading import AllocationChange
from perftriage.core.units import Quantity

FRAMEWORK_NOTE = "framework"  # the name under which a job keeps it


class Level(StrEnum):
    """In order: a later level replaces an earlier one."""

    GUESSED = "guessed"
    MEASURED = "measured"
    CONFIRMED = "confirmed"

    @property
    def rank(self) -> int:
        return list(Level).index(self)


class Finding(StrEnum):
    CULPRIT = "culprit"
    CLEARED = "cleared"  # this commit is not the cause
    REPRODUCED = "reproduced"
    NARROWED = "narrowed"
    NOT_REPRODUCED = "not_reproduced"
    INCONCLUSIVE = "inconclusive"  # also a measurement that failed or is unsupported
    OUTSIDE_CAUSE = "outside_cause"
    SUSPECT = "suspect"  # worse than its parent, but not shown to be the change that was filed
    STILL_THERE = "still_there"  # at a later commit, against the baseline
    GONE = "gone"


class OuterCheck(StrEnum):
    """A measurement that reaches beyond a test's range."""

    NEWEST = "newest"  # its baseline against the newest commit
    WEAKEST = "weakest"  # an earlier and a later build, between which its history shows least
    WIDER = "wider"  # a range around its own


class Coverage(IntEnum):
    """What a host's measurements may decide. Any host may find a culprit."""

    NONE = 0
    ALIKE = 1  # the same system and architecture: it may clear a change that has gone again
    DECLARED = 2  # for that kind of machine: it may clear a lasting step


class Attempt(Struct, frozen=True, omit_defaults=True):
    """What a job asked, so that it is not asked again."""

    kind: str  # a JobKind
    commit: str = ""  # the one that it compared with its parent
    check: OuterCheck | None = None
    is_final: bool = True  # not if a night's budget or failed builds cut it short


class Conditions(Struct, frozen=True, omit_defaults=True):
    """What a measurement was made with, in terms that hold in a colleague's journal too."""

    setup: str = ""  # a hash of the commands or the recipe
    by_flags: bool = False  # a person gave those for this job, in place of the settings'
    platforms: tuple[str, ...] | None = None  # the patterns that its host was declared for
    helix_queue: str = ""


def setup_of(recipe: str, commands: Struct) -> str:
    """Names a way of measuring without giving its commands away."""
    given = sorted((name, value) for name, value in asdict(commands).items() if value)
    return hashlib.sha256(json.encode((recipe, given))).hexdigest()[:16]


def account_setup(account: str, setup: str) -> str:
    """Names one person's use of a setup, which others may have too."""
    return f"{account} {setup}"


class Reversal(Struct, frozen=True, omit_defaults=True):
    """What a commit's title says that it reverts or reapplies."""

    reapplies: bool = False
    partly: bool = False
    pull: int | None = None  # what it undoes; for a reapply, that is the revert


class CommitLevel(Struct, frozen=True, array_like=True):
    sha: str
    median: float
    runs: int


class MeasuredLevels(Struct, frozen=True, omit_defaults=True):
    """The levels that a job measured for one test."""

    good: CommitLevel
    bad: CommitLevel
    unit: str | None = None
    line: tuple[CommitLevel, ...] = ()  # of a search: each measured commit, the oldest first


class Blame(Struct, frozen=True):
    """A commit, and whom to tell about it."""

    sha: str
    title: str = ""
    pull: int | None = None
    authors: tuple[str, ...] = ()  # logins of people, never bots
    area_owners: tuple[str, ...] = ()  # logins or org/team, for when there is no author
    area_label: str = ""
    merge: bool = False
    parent: str = ""  # the one that it is compared with
    reversal: Reversal | None = None
    changes_only: str = ""  # such as "tests and docs", if it changes nothing that a benchmark runs


class Evidence(Struct, frozen=True):
    level: Level
    finding: Finding
    test: str = ""  # a FiledTest.id; "" speaks of every test that is not closable
    commit: Blame | None = None
    range: CommitRange | None = None
    effect: Effect | None = None
    share: float | None = None  # of the filed change that the commit explains; 1.0 is all
    note: str = ""  # one sentence
    by: str = ""  # the person, for a confirmation
    job: int | None = None
    at: float = 0.0
    host: str = ""  # where it was measured
    platform: str = ""  # what that host said it is: "Linux/x64"
    runs: int = 0
    detectable_percent: float | None = None  # the smallest change that would have been seen
    stand_in: str = ""  # the id of the test that was measured, when this one was not
    allocation: AllocationChange | None = None  # of a culprit, against its parent
    remarks: tuple[str, ...] = ()  # the sentences of `note` that a hand-over repeats
    typical: Quantity | None = None  # the median of its test's runs
    processor: str = ""  # the host's model
    levels: MeasuredLevels | None = None  # of a culprit with its parent
    benchmark: str = ""  # where its source is, below GitHub's address: "owner/name/blob/…"
    used_symbol: str = ""  # what a culprit changes that the benchmark's source names
    options: tuple[tuple[str, str], ...] | None = None  # the unusual ones that a culprit ran with
    framework: str = ""  # that the .NET recipe built a culprit's benchmarks for
    conditions: Conditions = Conditions()
    attempt: Attempt | None = None  # None if the job failed, or ran for another test
    could_not_run: bool = False  # its job failed by the test itself, not by a build or the host
    colleague: str = ""  # who measured it, if it came from the team's record
    job_token: str = ""  # names the job in any journal, which its number does not
    source: str = ""  # if it is borrowed, the key of the issue on which it was measured or said
    reservation: str = ""  # why it counts for less than its job said; derived, and ends `note`

    @property
    def has_failed(self) -> bool:
        """Whether its job gave no answer. Its note then quotes ssh or a build, with any name."""
        return bool(self.host) and self.finding is Finding.INCONCLUSIVE and self.attempt is None

    @property
    def for_others(self) -> "Evidence":
        return replace(self, note="It could not be measured.") if self.has_failed else self

    @property
    def is_from_lab(self) -> bool:
        """Whether a job made it, and not a person or a hand-over's comment."""
        return bool(self.host or self.colleague) and self.level is Level.MEASURED


class Override(Struct, frozen=True):
    """A triager's own verdict on a test."""

    verdict: Verdict
    note: str
    by: str = ""
    at: float = 0.0
    history_said: Verdict | None = None  # for a call by eye: the history's verdict at the time
    replaces: "Override | None" = None  # what comes back when that call is taken back

    @property
    def by_eye(self) -> bool:
        return self.history_said is not None

    def is_overtaken_by(self, history_says: Verdict) -> bool:
        """Whether it is a call by eye that later points have settled in another way."""
        if self.history_said in (None, history_says):
            return False
        lasted = self.verdict.closable and history_says is Verdict.REGRESSION
        return lasted or self.verdict is Verdict.UNCLEAR
