"""The observer of a running job: what hosts and recipes report goes to the journal and the log."""

import errno
import time
from pathlib import Path
from statistics import fmean
from typing import TypeVar

from msgspec.structs import replace

from perftriage.core.clock import Clock, format_duration, format_iso
from perftriage.core.errors import LabError
from perftriage.core.lab.protocols import CancelledError
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Build, Commands, Job, RemoteJob, Run
from perftriage.core.store.jobs import JobRecord
from perftriage.core.units import BYTES, NANOSECONDS, format_value

T = TypeVar("T")

_CHECK_SECONDS = 0.1
_DOWNLOAD_SECONDS = 0.5
_WAYS_TO_READ = (
    "A run can end with a number such as 12.3 ms, or print what timeit, pyperf, hyperfine, "
    "go test, cargo bench, Criterion, Google Benchmark or JMH prints. Otherwise use --result "
    "PATTERN for a file that it writes, --match REGEX for other output, or --wall-clock; [lab] "
    "has the same settings."
)


class UnreadOutputError(LabError):
    """A job's first run worked and gave no sample, so its commands need mending."""

    def __init__(self, run: Run, commands: Commands) -> None:
        advice = "" if commands.match or commands.result else f" {_WAYS_TO_READ}"
        super().__init__(f"At {short_sha(run.commit)}, {run.problem}.{advice}")
        self.output = run.unread or ""


class JobObserver:
    def __init__(self, job: Job, record: JobRecord, log: Path, clock: Clock) -> None:
        self.record = record
        self.runs = record.runs()
        self.builds = record.builds()
        self.purpose = ""
        self._filed_unit = job.request.filed_unit
        self._commands = job.request.commands
        self._progress = job.progress
        self._log = log
        self._clock = clock
        self._runs_expected = self._builds_expected = 0
        self._checked_at = self._shown_at = float("-inf")
        self._cancelled = False

    @property
    def unit(self) -> str | None:
        return next((run.unit for run in self.runs if run.value is not None), None)

    @property
    def seconds_spent(self) -> float:
        return sum(b.seconds for b in self.builds) + sum(run.seconds for run in self.runs)

    def why_unbuilt(self, commit: str) -> str:
        return [build.problem for build in self.builds if build.commit == commit][-1]

    def check(self) -> None:
        """Raises CancelledError, only once, so that the clean-up can wait for its commands."""
        if self._cancelled or time.monotonic() - self._checked_at < _CHECK_SECONDS:
            return
        self._checked_at = time.monotonic()
        if self.record.is_cancelling():
            self._cancelled = True
            raise CancelledError

    def doing(self, activity: str, done: float = 0, total: float | None = None) -> None:
        if done and done != total and time.monotonic() - self._shown_at < _DOWNLOAD_SECONDS:
            return
        self._shown_at = time.monotonic()
        portion = f" {done / total:.0%}" if total else ""
        purpose = f" ({self.purpose})" if self.purpose else ""
        self._progress = replace(self._progress, activity=f"{activity}{portion}{purpose}")
        self._publish()

    def expect(self, runs_left: int, builds_left: int) -> None:
        self._runs_expected = len(self.runs) + runs_left
        self._builds_expected = len(self.builds) + builds_left

    def log(self, text: str) -> None:
        try:
            with self._log.open("a", encoding="utf-8", errors="replace") as log:
                log.write(f"{text}\n")
        except OSError as error:
            # A local build may be filling this disk too, and the host will make room.
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise

    def note(self, text: str) -> None:
        """Our own line in the log, among the commands' output."""
        self.log(f"[{format_iso(self._clock.now())[11:19]}] {text}")

    def built(self, build: Build) -> None:
        self.record.add_build(build)
        self.builds.append(build)
        said = build.problem or f"built in {format_duration(build.seconds)}"
        self.note(f"{short_sha(build.commit)}: {said}")
        self._publish()

    def ran(self, run: Run) -> None:
        place = (run.round, run.position)
        if any((known.round, known.position) == place for known in self.runs):
            return
        if problem := self._unit_problem(run):
            run = replace(run, value=None, problem=problem)
        self.count(run)
        said = run.problem if run.value is None else format_value(run.value, run.unit)
        self.note(f"{short_sha(run.commit)}: {said or 'warmed up'}")
        if run.unread is not None and all(known.problem for known in self.runs):
            raise UnreadOutputError(run, self._commands)

    def count(self, run: Run) -> None:
        """Keeps a run unchecked, as for one that was watched and so gives no sample."""
        self.record.add_run(run)
        self.runs.append(run)
        self._publish()

    def remote(self, job: RemoteJob) -> None:
        known = {other.id: other for other in self._progress.remote}
        if known.get(job.id) != job:
            self.note(f"{job.id}: {job.state}")
            remote = tuple((known | {job.id: job}).values())
            self._progress = replace(self._progress, remote=remote)
            self._publish()

    def remember(self, name: str, record: object) -> None:
        self.record.remember(name, record)

    def recall(self, name: str, record_type: type[T]) -> T | None:
        return self.record.recall(name, record_type)

    def _unit_problem(self, run: Run) -> str:
        if run.value is None:
            return ""
        if {run.unit, self._filed_unit} == {BYTES, NANOSECONDS}:
            return f"the run measures {run.unit}, but the issue was filed in {self._filed_unit}"
        if run.unit != self.unit and any(known.value is not None for known in self.runs):
            now, before = (unit or "no unit" for unit in (run.unit, self.unit))
            return f"the run printed {now} where earlier ones printed {before}"
        return ""

    def _publish(self) -> None:
        runs, builds = len(self.runs), len(self.builds)
        runs_left = max(self._runs_expected - runs, 1)
        seconds_left = None
        if self.runs and self._runs_expected:
            # The first run may have set up what the others use.
            seconds_left = runs_left * fmean(run.seconds for run in self.runs[1:] or self.runs)
            if self.builds:
                builds_left = max(self._builds_expected - builds, 0)
                seconds_left += builds_left * fmean(build.seconds for build in self.builds)
        self._progress = replace(
            self._progress,
            runs=runs,
            builds=builds,
            seconds_left=seconds_left,
            fraction=runs / (runs + runs_left) if self._runs_expected else self._progress.fraction,
        )
        self.record.set_progress(self._progress)


class SilentObserver:
    def check(self) -> None: ...

    def doing(self, activity: str, done: float = 0, total: float | None = None) -> None: ...

    def log(self, text: str) -> None: ...

    def built(self, build: Build) -> None: ...

    def ran(self, run: Run) -> None: ...

    def remote(self, job: RemoteJob) -> None: ...

    def remember(self, name: str, record: object) -> None: ...

    def recall(self, name: str, record_type: type[T]) -> T | None:
        return None
