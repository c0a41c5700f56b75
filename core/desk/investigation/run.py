"""The investigation's process: it gives each idle host the best question that it can answer.

Each host's job runs on a thread here, which spares it a process's start. It is an ordinary job in
the journal all the same, so after a crash the planner finds it and carries it on.
"""

import math
import traceback
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress

from filelock import FileLock, Timeout
from msgspec import Struct

from perftriage.core.clock import HOUR, MINUTE, format_iso
from perftriage.core.desk import Desk
from perftriage.core.desk.investigation.backlog import (
    capacity,
    hosts_in_use,
    is_cut_short,
    question_of,
    why_undecided,
)
from perftriage.core.desk.investigation.diagnoses import RUNS, Diagnoser
from perftriage.core.desk.investigation.hosts import NightHosts
from perftriage.core.desk.investigation.questions import spec_for
from perftriage.core.desk.investigation.status import deadline, lock_path, runs_made
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.sync import sync
from perftriage.core.desk.jobs import run as job_runner
from perftriage.core.desk.jobs.control import can_go_on, open_job
from perftriage.core.desk.jobs.status import job_of, list_jobs
from perftriage.core.desk.team.night_holds import NightHolds
from perftriage.core.desk.triage.ranges import fetch_suspects_to_hand_over
from perftriage.core.errors import PerftriageError, StoreError
from perftriage.core.home import private_folder
from perftriage.core.lab.investigation.planner import Agenda, Candidate, Question
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.investigation import Ending, Investigation, IssueState, Orders, Workload
from perftriage.core.model.job import Job, JobState, Outcome
from perftriage.core.store.investigation import INVESTIGATIONS, amend_investigation
from perftriage.core.store.jobs import JobRecord

_LOCK_SECONDS = 10  # the process before this one may be on its way out
_LOOK_SECONDS = 0.25
_REPLAN_SECONDS = 10.0  # when no job has ended
_FEWEST_RUNS = 16  # less than this answers nothing
_RUNS_TO_TIME = 3  # as the first may set up the others
_RETRY_HOURS = 24  # what gave no answer, in one that keeps watching


def investigate(desk: Desk) -> None:
    private_folder(lock_path(desk).parent)
    with suppress(Timeout), FileLock(lock_path(desk), timeout=_LOCK_SECONDS):
        record = INVESTIGATIONS.get(desk.journal, desk.settings.github.issues)
        if record and not record.ending:
            desk.use_clone(record.orders.clone)
            _Investigator(desk).run()


class _Assignment(Struct, frozen=True):
    candidate: Candidate
    host: str
    job: int
    runs: int  # held back from the night's budget until it ends
    done: Future[None]


class _Investigator:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._repo = desk, desk.settings.github.issues
        names = hosts_in_use(desk, self._record.orders)
        self._hosts = NightHosts(desk, names, self._complain)
        self._backlog = self._hosts.backlog
        self._holds = NightHolds(desk, self._complain)
        self._diagnoser = Diagnoser(desk, self._backlog.reach.hosts)
        self._busy: list[_Assignment] = []
        self._refused: set[Question] = set()
        self._made_way: set[Question] = set()  # each does so once a night
        self._put_off: set[Question] = set()  # those of them that have not gone on yet
        self._reasons: dict[str, str] = {}  # why a job could not be made, by issue
        self._synced_at: float | None = None
        self._pool = ThreadPoolExecutor(sum(capacity(desk, host) for host in names))

    @property
    def _record(self) -> Investigation:
        record = INVESTIGATIONS.get(self._desk.journal, self._repo)
        assert record is not None
        return record

    def run(self) -> None:
        try:
            self._amend(spawned_at=None)
            self._hosts.greet(self._doing)
            while not self._record.ending:
                self._turn()
            refresh(self._desk)  # its last push may have brought a colleague's facts
        except Exception as error:
            traceback.print_exc()
            known = isinstance(error, PerftriageError)
            self._complain(
                str(error) if known else f"It broke ({error!r}). Its log has the details."
            )
            self._end(Ending.FAILED)

    def _turn(self) -> None:
        record = self._record
        if self._is_sync_due(record.orders) and not self._interruption(record):
            self._sync()
            record = self._record
        if ending := self._interruption(record):
            if ending is Ending.OUT_OF_TIME:
                self._rank_suspects()
            return self._end(ending)
        self._holds.before_planning()
        jobs = list_jobs(self._desk)
        issues, known = self._backlog.load(record.orders)
        self._hosts.drop_doubted(known, since=record.started_at)
        asked = self._asked(record, jobs) - self._put_off
        agenda = self._backlog.plan(issues, known, asked, jobs, record.orders)
        # Whatever a person has started on an issue may answer for it, so that issue waits.
        running = {job.request.issue for job in jobs if job.state is JobState.RUNNING}
        available = self._holds.available(agenda.candidates)
        free = [one for one in available if one.question.issue not in running]
        refused = len(self._refused)
        self._assign(record, free, jobs, agenda.workload)
        self._publish(issues, agenda, running, jobs)
        if len(self._refused) > refused or self._holds.must_plan_again:
            return None
        self._holds.keep_only(one.candidate for one in self._busy)
        if not self._busy and free:
            if not record.jobs:
                self._complain(f"No job can be answered in fewer than {_FEWEST_RUNS} runs.")
            self._rank_suspects()
            return self._end(Ending.OUT_OF_RUNS)
        if not (self._busy or agenda.candidates) and self._diagnose(record, issues, jobs):
            return None
        if not (self._busy or agenda.candidates or record.orders.watch):
            short = any(is_cut_short(self._desk, job) for job in jobs if job.id in record.jobs)
            ending = Ending.OUT_OF_RUNS if short else Ending.DONE
            self._rank_suspects()
            self._holds.end()  # here, as the journal must not be locked during a push
            with self._desk.journal.transaction():  # unless more was asked for meanwhile
                return self._end(ending) if self._record.orders == record.orders else None
        return self._wait(record.orders, free, is_timed=agenda.workload.seconds is not None)

    def _interruption(self, record: Investigation) -> Ending | None:
        if record.stopping:
            return Ending.STOPPED
        if (end := deadline(record)) and self._desk.clock.now() >= end:
            return Ending.OUT_OF_TIME
        return None if self._backlog.hosts or record.orders.watch else Ending.FAILED

    def _is_sync_due(self, orders: Orders) -> bool:
        if not self._repo:
            return False  # there are only drafts
        if self._synced_at is None:
            return orders.whole_queue or orders.watch
        interval = self._desk.settings.console.sync_minutes * MINUTE
        return orders.watch and self._desk.clock.now() - self._synced_at >= interval

    def _sync(self) -> None:
        if self._synced_at is not None:
            self._hosts.try_retired(self._doing)
        self._refused, self._reasons = set(), {}  # what stood in their way may be gone
        self._doing("Syncing")
        # On a thread, so that a stop or the deadline does not wait for a slow service.
        pool = ThreadPoolExecutor(1)
        syncing = pool.submit(sync, self._desk, self._repo)
        pool.shutdown(wait=False)
        while not wait([syncing], _LOOK_SECONDS).done:
            if self._interruption(self._record):
                return
        try:
            for notice in syncing.result().record.notices:
                self._complain(notice)
        except PerftriageError as error:
            self._complain(f"The sync failed, so it works on the stored queue. {error}")
        self._synced_at = self._desk.clock.now()

    def _asked(self, record: Investigation, jobs: Sequence[Job]) -> set[Question]:
        """What failed is tried on each other host that covers it, and then on another night."""
        failed = self._failed_hosts(record, jobs)
        since = self._desk.clock.now() - _RETRY_HOURS * HOUR
        ended = [job for job in jobs if job.id in record.jobs and (job.ended_at or 0) > since]
        spent = {
            question_of(job)
            for job in ended
            if (hosts := failed.get(question_of(job))) is None
            or hosts.issuperset(
                self._backlog.reach.hosts(job.request.config) or self._backlog.hosts
            )
        }
        return {*spent, *self._refused}

    def _failed_hosts(self, record: Investigation, jobs: Sequence[Job]) -> dict[Question, set[str]]:
        failed, since = defaultdict(set), self._desk.clock.now() - _RETRY_HOURS * HOUR
        for job in (job for job in jobs if job.id in record.jobs and (job.ended_at or 0) > since):
            if job.result and job.result.outcome in (Outcome.FAILED, Outcome.UNSUPPORTED):
                failed[question_of(job)].add(job.request.host)
        return failed

    def _assign(
        self, record: Investigation, free: list[Candidate], jobs: Sequence[Job], left: Workload
    ) -> None:
        begun = {question_of(job): job.request.host for job in reversed(jobs) if can_go_on(job)}
        failed = self._failed_hosts(record, jobs)
        # A host that alone can answer some questions leaves the others' to them while it has any.
        demand = Counter(host for candidate in free for host in candidate.hosts)
        comparisons = len(record.jobs) + left.bisections + left.comparisons
        # Near the end of the night, what can still be finished goes first.
        end = deadline(record) if left.seconds else None
        seconds = end - self._desk.clock.now() if end else math.inf

        def order(one: Candidate) -> tuple[bool, ...]:
            return one.question in self._put_off, one.question not in begun, one.cost > seconds

        for candidate in sorted(free, key=order):
            if not (idle := self._idle_hosts()):
                return
            if any(candidate.overlaps(one.candidate) for one in self._busy):
                continue
            usable = [h for h in candidate.hosts if h not in failed.get(candidate.question, ())]
            home = begun.get(candidate.question)
            if hosts := [h for h in usable if h in idle and (h == home or home not in usable)]:
                if not (runs := self._runs_for_a_job(jobs)):
                    return
                if not self._holds.take(candidate, (one.candidate for one in self._busy)):
                    return
                self._start(candidate, min(hosts, key=demand.__getitem__), runs, jobs, comparisons)

    def _idle_hosts(self) -> list[str]:
        load = Counter(one.host for one in self._busy)
        return [host for host in self._backlog.hosts if load[host] < capacity(self._desk, host)]

    def _runs_for_a_job(self, jobs: Sequence[Job]) -> int:
        record, most = self._record, self._desk.settings.lab.max_runs
        if record.orders.max_runs is None:
            return most
        ours = {one.job for one in self._busy}
        spent = runs_made(record, (job for job in jobs if job.id not in ours))
        left = record.orders.max_runs - spent - sum(one.runs for one in self._busy)
        return min(left, most) if left >= min(_FEWEST_RUNS, most) else 0

    def _start(
        self, candidate: Candidate, host: str, runs: int, jobs: Sequence[Job], comparisons: int
    ) -> None:
        desk, question = self._desk, candidate.question
        self._put_off.discard(question)
        try:
            spec = spec_for(desk, question, host, comparisons)
        except StoreError:
            raise
        except PerftriageError as error:
            return self._refuse(question, str(error))
        with desk.journal.transaction():
            job, made = open_job(desk, spec, runs, jobs)
            earlier = self._record.jobs.get(job, made)
            self._amend(jobs=self._record.jobs | {job: earlier})
        done = self._pool.submit(job_runner.work, desk, str(job))
        return self._busy.append(_Assignment(candidate, host, job, runs + made - earlier, done))

    def _diagnose(
        self, record: Investigation, issues: Sequence[Assessment], jobs: Sequence[Job]
    ) -> bool:
        """Runs one profile or disassembly to its end. What comes of it says nothing of its host."""
        desk = self._desk
        if not (spec := self._diagnoser.next_job(record, issues, jobs, self._backlog.hosts)):
            return False
        with desk.journal.transaction():
            job, made = open_job(desk, spec, RUNS[spec.request.kind])
            self._amend(jobs=self._record.jobs | {job: made}, activity="")
        done = self._pool.submit(job_runner.work, desk, str(job))
        while not (wait([done], _LOOK_SECONDS).done or self._interruption(self._record)):
            pass
        self._log(
            f"Job {job}, {spec.request.kind} of {spec.request.issue}: {job_of(desk, job).status}"
        )
        return True

    def _refuse(self, question: Question, why: str) -> None:
        self._refused.add(question)
        self._reasons[question.issue] = why

    def _wait(self, orders: Orders, free: Sequence[Candidate], *, is_timed: bool) -> None:
        """Returns when a job has ended, or when there may be something else to do."""
        for _ in range(round(_REPLAN_SECONDS / _LOOK_SECONDS)):
            if not self._busy:
                self._desk.clock.sleep(_LOOK_SECONDS)
            elif wait([a.done for a in self._busy], _LOOK_SECONDS, FIRST_COMPLETED).done:
                break
            record = self._record
            if record.orders != orders or self._interruption(record):
                break
            if end := deadline(record):
                left = end - self._desk.clock.now()
                self._make_way([one for one in free if not is_timed or one.cost <= left], left)
        for assignment in [one for one in self._busy if one.done.done()]:
            self._busy.remove(assignment)
            self._collect(assignment)

    def _make_way(self, fitting: Sequence[Candidate], seconds_left: float) -> None:
        """A job that cannot end tonight goes last, if one waits that can. It keeps its samples."""
        for busy in (one for one in self._busy if one.candidate.question not in self._made_way):
            waiting = (one for one in fitting if one.question not in self._made_way)
            if any(busy.host in one.hosts and not one.overlaps(busy.candidate) for one in waiting):
                job = job_of(self._desk, busy.job)
                is_known = job.progress.runs >= _RUNS_TO_TIME and not (job.result or job.cancelling)
                if is_known and (job.progress.seconds_left or 0) > seconds_left:
                    JobRecord(self._desk.journal, job.id).ask_to_cancel()
                    self._made_way.add(busy.candidate.question)
                    self._put_off.add(busy.candidate.question)

    def _collect(self, assignment: _Assignment) -> None:
        job, question = job_of(self._desk, assignment.job), assignment.candidate.question
        if job.result is None:
            self._refused.add(question)
            return self._complain(f"Job {job.id} broke ({assignment.done.exception()!r}).")
        if job.result.outcome is not Outcome.CANCELLED:
            self._put_off.discard(question)  # it ended before it heard
        ending = "put off, as it cannot end tonight" if question in self._put_off else job.status
        self._log(f"Job {job.id}, {job.request.kind} of {question.issue}: {ending}")
        return self._hosts.note(assignment.host, assignment.candidate.event, job.result)

    def _publish(
        self, issues: Sequence[Assessment], agenda: Agenda, running: set[str], jobs: Sequence[Job]
    ) -> None:
        running = running | {one.candidate.question.issue for one in self._busy}
        keys = [candidate.question.issue for candidate in agenda.candidates]
        no_host = self._backlog.no_host(issues, agenda)
        states = {key: IssueState.RUNNING if key in running else IssueState.QUEUED for key in keys}
        states |= dict.fromkeys(agenda.stuck, IssueState.UNSETTLED)
        states |= dict.fromkeys(no_host, IssueState.NO_HOST)
        needless = {issue.key for issue in issues} - states.keys()
        for key, state in self._record.issues.items():
            if key in needless or (key not in states and state is IssueState.MEASURED):
                states[key] = IssueState.MEASURED
        stuck = (issue for issue in issues if issue.key in agenda.stuck)
        reasons = {i.key: self._reasons.get(i.key) or why_undecided(i, jobs) for i in stuck}
        runs = runs_made(self._record, (job for job in jobs if job.result))
        activity = "" if self._busy else "Waiting for other jobs" if keys else "Watching"
        if self._holds.is_waiting and not self._busy:
            activity = "Waiting for a colleague's investigation"
        self._amend(
            issues=states,
            reasons=reasons | no_host,
            left=agenda.workload,
            runs=runs,
            activity=activity,
        )

    def _rank_suspects(self) -> None:
        self._doing("Ranking the suspects")
        fetch_suspects_to_hand_over(self._desk, self._repo)

    def _end(self, ending: Ending) -> None:
        desk, record = self._desk, self._record
        unfinished = [job for job in list_jobs(desk) if job.id in record.jobs and not job.result]
        for job in unfinished:
            JobRecord(desk.journal, job.id).ask_to_cancel()
        self._pool.shutdown()
        for job in (job for job in unfinished if job.state is JobState.INTERRUPTED):
            job_runner.work(desk, str(job.id))  # to stop what it left on its host
        jobs = [job for job in list_jobs(desk) if job.id in record.jobs]
        self._holds.end()
        self._hosts.tell_failures([job for job in jobs if job.request.kind.is_search])
        runs = runs_made(record, jobs)
        self._amend(ending=ending, ended_at=desk.clock.now(), runs=runs, activity="")
        self._log(f"Ended: {ending}")

    def _doing(self, activity: str) -> None:
        self._amend(activity=activity)

    def _amend(self, **changes: object) -> None:
        amend_investigation(self._desk.journal, self._repo, **changes)

    def _complain(self, problem: str) -> None:
        self._log(problem)
        self._amend(problems=tuple(dict.fromkeys([*self._record.problems, problem])))

    def _log(self, line: str) -> None:
        print(f"[{format_iso(self._desk.clock.now())}] {line}", flush=True)
