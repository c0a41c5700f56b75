"""A night's unattended measuring. These types are stored in the journal."""

from enum import StrEnum

from msgspec import Struct


class Orders(Struct, frozen=True):
    """What a person asked for."""

    issues: tuple[str, ...] = ()  # keys, measured whatever their labels
    whole_queue: bool = False  # every untriaged issue as well
    max_runs: int | None = None
    hours: float | None = None
    hosts: tuple[str, ...] = ()  # none stands for every configured host
    watch: bool = False
    clone: str = ""  # the one in use when it was asked for, which a scan may have named


class IssueState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    MEASURED = "measured"  # every test that kept it open has an answer
    UNSETTLED = "unsettled"  # measuring gave no answer, or cannot give one
    NO_HOST = "no_host"


class Ending(StrEnum):
    DONE = "done"
    OUT_OF_RUNS = "out_of_runs"
    OUT_OF_TIME = "out_of_time"
    STOPPED = "stopped"
    FAILED = "failed"


class Workload(Struct, frozen=True):
    """An estimate of what is left to measure."""

    bisections: int = 0
    comparisons: int = 0
    runs: int = 0
    builds: int = 0
    seconds: float | None = None  # None until a job has shown how long a run takes


class Investigation(Struct, frozen=True):
    orders: Orders
    started_at: float
    spawned_at: float | None = None  # set until its process has reported
    stopping: bool = False
    ended_at: float | None = None
    ending: Ending | None = None
    activity: str = "Starting"  # what it does while no job runs; "" while one does
    issues: dict[str, IssueState] = {}  # those that need the lab, the most worthwhile first
    reasons: dict[str, str] = {}  # why an issue is unsettled or has no host
    jobs: dict[int, int] = {}  # each job's id, and the runs that it had made on earlier nights
    runs: int = 0  # of the jobs that have ended
    left: Workload = Workload()
    problems: tuple[str, ...] = ()

    def count(self, *states: IssueState) -> int:
        return sum(state in states for state in self.issues.values())
