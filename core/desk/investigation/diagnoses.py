"""A night's last questions: why each culprit that is about to be handed over is slower."""

import math
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from perftriage.core.actions.culprits import BlamedCommit
from perftriage.core.actions.rules.case import Case
from perftriage.core.clock import DAY
from perftriage.core.desk import Desk
from perftriage.core.desk.investigation.questions import spec_for
from perftriage.core.desk.investigation.status import deadline, runs_made
from perftriage.core.desk.jobs.prepare import estimate
from perftriage.core.desk.jobs.profiles import profile_of
from perftriage.core.errors import PerftriageError, StoreError
from perftriage.core.lab.diagnosis import BLIND, diagnose_profile
from perftriage.core.lab.investigation.planner import Question
from perftriage.core.lab.profiling.symbols import is_dotnet_runtime
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.disassembly import LISTING_RUNS
from perftriage.core.model.filing import CommitRange, Config, is_among, same_commit
from perftriage.core.model.investigation import Investigation
from perftriage.core.model.job import (
    Job,
    JobCommits,
    JobKind,
    JobSpec,
    JobState,
    Outcome,
    Request,
    Revision,
)
from perftriage.core.model.profile import WARM_UP_RUNS, Flaw
from perftriage.core.store.jobs import JobRecord

RUNS = {JobKind.PROFILE: WARM_UP_RUNS + 2 * 5, JobKind.DISASM: LISTING_RUNS}
_TRIES = 2  # in a row that show nothing, before a setup is left alone
_REST_DAYS = 7
_LEAST_SECONDS = 0.1


class Diagnoser:
    """Chooses profiles and disassemblies. `hosts_for` gives those that cover a configuration."""

    def __init__(self, desk: Desk, hosts_for: Callable[[Config], Sequence[str]]) -> None:
        self._desk, self._hosts_for = desk, hosts_for
        self._tried: set[tuple[JobKind, str]] = set()

    def next_job(
        self,
        night: Investigation,
        issues: Sequence[Assessment],
        jobs: Sequence[Job],
        hosts: Sequence[str],
    ) -> JobSpec | None:
        """One that fits the runs and seconds that are left. `jobs` are all, the newest first."""
        runs = (night.orders.max_runs or math.inf) - runs_made(night, jobs)
        seconds = (deadline(night) or math.inf) - self._desk.clock.now()
        own = [job for job in jobs if not job.request.kind.is_search and not job.request.bad_env]
        for issue, blamed in self._to_hand_over(issues):
            sha = blamed.commit.sha
            asked = [job for job in own if same_commit(job.request.range.compare, sha)]
            for kind in (k for k in RUNS if RUNS[k] <= runs and (k, sha) not in self._tried):
                if any(job.request.kind is kind and self._is_spent(job) for job in asked):
                    continue
                self._tried.add((kind, sha))
                spec = self._spec(issue, blamed, kind, hosts)
                if not (spec and self._is_promising(spec.request, own, asked)):
                    continue
                if self._is_too_brief(spec.request, jobs):
                    continue
                if (estimate(self._desk, spec).seconds or 0) <= seconds:
                    return spec
        return None

    def _to_hand_over(
        self, issues: Sequence[Assessment]
    ) -> Iterator[tuple[Assessment, BlamedCommit]]:
        """Not what has been told, nor a colleague's, whose own night looks into it."""
        for issue in (one for one in issues if any(test.firm_culprits for test in one.tests)):
            told = (*issue.dealings.told, *(issue.hand_over.culprits if issue.hand_over else ()))
            for blamed in Case(issue, self._desk.settings).own_culprits:
                is_told = is_among(blamed.commit.sha, told)
                if not (is_told or (blamed.measurement or blamed.evidence).colleague):
                    yield issue, blamed

    def _is_spent(self, job: Job) -> bool:
        """One that was cut off is made again. One that failed is tried again after a rest."""
        if job.result is None or job.result.outcome is Outcome.CANCELLED:
            return job.state is JobState.RUNNING
        return job.result.outcome.is_answer or self._is_recent(job)

    def _is_recent(self, job: Job) -> bool:
        return self._desk.clock.now() - (job.ended_at or 0) < _REST_DAYS * DAY

    def _spec(
        self, issue: Assessment, blamed: BlamedCommit, kind: JobKind, hosts: Sequence[str]
    ) -> JobSpec | None:
        """On the host that found it, if that is in use. Helix gives no shell."""
        test, measured, known = blamed.tests[0], blamed.measurement, self._desk.settings.hosts
        wanted = [measured.host] if measured else self._hosts_for(test.filed.config)
        usable = (h for h in wanted if h in hosts and not (h in known and known[h].helix_queue))
        if (host := next(usable, None)) is None:
            return None
        question = Question(issue.key, test.filed.id, kind, blamed.commit.sha)
        try:
            spec = spec_for(self._desk, question, host, comparisons=1)
        except StoreError:
            raise
        except PerftriageError:
            return None
        good, bad = spec.request.range.baseline, spec.job_commits.commits[-1]
        if "~" in blamed.parent or same_commit(blamed.parent, good):
            return spec
        commits = JobCommits((Revision(blamed.parent), replace(bad, via=blamed.parent)))
        return JobSpec(replace(spec.request, range=CommitRange(blamed.parent, bad.sha)), commits)

    def _is_promising(self, request: Request, own: Sequence[Job], asked: Sequence[Job]) -> bool:
        if request.kind is JobKind.DISASM and not self._runs_the_jit(request, asked):
            return False
        alike = [job for job in own if _setup(job.request) == _setup(request) and job.result]
        ended = [j for j in alike if j.status != Outcome.CANCELLED and self._is_recent(j)][:_TRIES]
        if ended and not (ended[0].answer or ended[0].progress.runs):
            return False  # the host lacks a profiler
        return len(ended) < _TRIES or not all(map(self._was_blind, ended))

    def _is_too_brief(self, request: Request, jobs: Sequence[Job]) -> bool:
        """Whether a launch ends before a profiler could sample it, as one that only prints does."""
        wanted = request.test, request.host, request.commands
        same = (j for j in jobs if (j.request.test, j.request.host, j.request.commands) == wanted)
        runs = (run for job in same for run in JobRecord(self._desk.journal, job.id).runs())
        times = (run.seconds for run in runs if run.value is not None)
        return min(times, default=math.inf) < _LEAST_SECONDS

    def _runs_the_jit(self, request: Request, asked: Sequence[Job]) -> bool:
        if request.recipe == "dotnet":
            return "mono" not in request.config.option("RunKind")
        profiles = (profile_of(self._desk, job) for job in asked)
        modules = (f.module for profile in profiles if profile for f in profile.functions)
        return "dotnet" in request.commands.run or any(map(is_dotnet_runtime, modules))

    def _was_blind(self, job: Job) -> bool:
        """Whether it failed, or could not see the benchmark's code, as in a shell script."""
        if (profile := profile_of(self._desk, job)) is None:
            return job.answer is None
        is_flawed = any(caveat.kind in (*BLIND, Flaw.UNRESOLVED) for caveat in profile.caveats)
        return is_flawed and diagnose_profile(profile, "", "") is None


def _setup(request: Request) -> object:
    """Own commands know no options, and a recipe builds by them."""
    options = request.config.options if request.recipe else ()
    return request.kind, request.host, request.recipe, request.commands, options
