"""What runs and builds take on each host, in seconds, by the jobs that it has done."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean, median

from perftriage.core.desk import Desk
from perftriage.core.lab.recipes.registry import RECIPES
from perftriage.core.lab.requirements import recipe_and_commands
from perftriage.core.model.filing import method_of
from perftriage.core.model.job import Job
from perftriage.core.store.jobs import JobRecord

_JOBS_TO_TIME = 300
_UNKNOWN = 1.0, 5.0  # a run and a build, in proportion


class Costs:
    """A test that has not run is taken to cost what its method does, or else what most tests do."""

    def __init__(self, desk: Desk) -> None:
        self._desk, self._read = desk, set[int]()
        self._setup = recipe_and_commands(desk.settings)
        kind = RECIPES.get(self._setup[0])
        self._usual = kind.usual_seconds if kind else None
        self._runs: dict[tuple[str, str], list[float]] = defaultdict(list)  # by host and name
        self._overheads: dict[str, list[float]] = defaultdict(list)  # for each run, by host
        self._builds: dict[str, list[float]] = defaultdict(list)

    @property
    def are_seconds(self) -> bool:
        """False until a job has ended, unless the recipe knows its usual costs."""
        return bool(self._runs or self._usual)

    def learn(self, jobs: Sequence[Job]) -> None:
        for job in jobs[:_JOBS_TO_TIME]:
            request = job.request
            is_alike = (request.recipe, request.commands) == self._setup and request.kind.is_search
            if job.ended_at and job.progress.runs and is_alike and job.id not in self._read:
                self._read.add(job.id)
                self._time(job, job.ended_at - job.created_at)

    def run(self, host: str, test: str) -> float:
        """With its share of the launch."""
        for name in (test, method_of(test), ""):
            if seconds := self._runs.get((host, name)):
                # A median, as a job that was resumed has been idle.
                return max(median(seconds) + median(self._overheads[host]), 1e-3)
        others = [seconds for (_, name), each in self._runs.items() if not name for seconds in each]
        return median(others) + 1e-3 if others else (self._usual or _UNKNOWN)[0]

    def build(self, host: str) -> float:
        if seconds := self._builds.get(host):
            return fmean(seconds)
        return 0.0 if self._runs and not self._usual else (self._usual or _UNKNOWN)[1]

    def _time(self, job: Job, elapsed: float) -> None:
        record, host, test = (
            JobRecord(self._desk.journal, job.id),
            job.request.host,
            job.request.test_id,
        )
        runs, builds = [run.seconds for run in record.runs()], [b.seconds for b in record.builds()]
        if runs:
            self._builds[host] += builds
            self._overheads[host].append(max(elapsed - sum(builds) - sum(runs), 0) / len(runs))
            for name in {test, method_of(test), ""}:
                self._runs[host, name].append(fmean(runs))
