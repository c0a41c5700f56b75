"""Two commits' profiles, compared. These types are stored in the journal. Times are in ns."""

from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.reading import AllocationChange

PROFILE_NOTE = "profile"  # its name among the job's notes
WARM_UP_RUNS = 2  # one of each commit
FEWEST_RUNS = WARM_UP_RUNS + 2 * 3
USUAL_RUNS = WARM_UP_RUNS + 2 * 8


class ProfilerName(StrEnum):
    PERF = "perf"
    PY_SPY = "py-spy"


class Spread(Struct, frozen=True):
    """Over the recordings of one commit."""

    mean: float
    deviation: float


class Change(Struct, frozen=True):
    good: Spread
    bad: Spread
    noise: float  # a smaller difference proves nothing

    @property
    def delta(self) -> float:
        return self.bad.mean - self.good.mean

    @property
    def is_real(self) -> bool:
        return abs(self.delta) > self.noise


class Instruction(Struct, frozen=True):
    address: str
    text: str
    percent: float  # of the function's samples


class Function(Struct, frozen=True):
    name: str
    module: str
    time: Change  # its own, without its callees'
    touched: bool = False  # by the diff between the commits
    good_code: tuple[Instruction, ...] = ()
    bad_code: tuple[Instruction, ...] = ()
    why_no_code: str = ""


class Flaw(StrEnum):
    UNSTABLE = "unstable"
    DETACHED = "detached"
    UNRESOLVED = "unresolved"
    TIERS = "tiers"
    SHORT = "short"
    INTERPRETER = "interpreter"


class ProfileCaveat(Struct, frozen=True):
    kind: Flaw
    problem: str
    remedy: str


class Profile(Struct, frozen=True):
    recordings: int  # of each commit
    total: Change
    functions: tuple[Function, ...]  # the real changes first, the worst of them at the top
    caveats: tuple[ProfileCaveat, ...] = ()
    counters: dict[str, Change] = {}  # empty where the machine has none
    sample: Change | None = None  # the benchmark's own number, if it gave one
    sample_unit: str | None = None
    equal_work: bool = False  # it runs for a set time, so times are scaled to the good one's work
    why_unmarked: str = ""  # why it is unknown which functions the diff touches
    profiler: ProfilerName = ProfilerName.PERF
    allocation: AllocationChange | None = None  # as the benchmark's tool reports it
