"""Gathers what the planner needs from the stores, and says what its plan would cost."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from perftriage.core.actions.rules.waits import why_odd
from perftriage.core.analysis.events.digests import LabState, lab_state
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.investigation.costs import Costs
from perftriage.core.desk.issues.queue import Queue, as_one, load_queue, scopes
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.sources.commits import Containment
from perftriage.core.desk.team.night_holds import not_held
from perftriage.core.errors import InputError
from perftriage.core.lab import platforms
from perftriage.core.lab.investigation.open_tests import Reach, open_tests
from perftriage.core.lab.investigation.planner import Agenda, Question, is_too_costly, plan
from perftriage.core.lab.requirements import why_unequipped
from perftriage.core.model.approval import WATCHED_AFTER_CLOSE
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import Config
from perftriage.core.model.investigation import Orders, Workload
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.job import LOCAL_HOST, Job
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.model.row import Row
from perftriage.core.store import notes
from perftriage.core.text import counted

_JOBS_ON_A_FLEET = 4


class Forecast(Struct, frozen=True):
    """The plan and its cost, to show before starting."""

    issues: tuple[str, ...]  # those to measure, the most worthwhile first
    no_host: dict[str, str]  # each issue's key, and why
    needless: int  # issues that have their answer, or that were measured in vain
    hosts: tuple[str, ...]
    workload: Workload


def fetch_forecast(desk: Desk, orders: Orders) -> Forecast:
    """May run git. It connects to no host, so it takes an SSH host of unknown platform to fit."""
    use_the_scans_clone(desk, orders)
    check_orders(desk, orders)
    backlog, jobs = Backlog(desk, hosts_in_use(desk, orders), None), list_jobs(desk)
    issues, known = backlog.load(orders)
    agenda = backlog.plan(issues, known, (), jobs, orders)
    if len(free := not_held(desk, agenda.candidates)) < len(agenda.candidates):
        held = {one.question.issue for one in agenda.candidates if one not in free}
        issues = [issue for issue in issues if issue.key not in held]
        agenda = backlog.plan(issues, known, (), jobs, orders)
    keys = [one.question.issue for one in agenda.candidates]
    no_host = backlog.no_host(issues, agenda)
    needless = len(issues) - len(keys) - len(no_host)
    return Forecast(tuple(keys), no_host, needless, tuple(backlog.hosts), agenda.workload)


def check_orders(desk: Desk, orders: Orders) -> None:
    if orders.whole_queue or orders.watch:
        scopes(desk)  # there must be a repository or a scan
    if reason := why_unequipped(desk.settings):
        raise InputError(reason)
    known = dict.fromkeys([*platforms.configured_hosts(desk.settings), LOCAL_HOST])
    if unknown := next((host for host in orders.hosts if host not in known), None):
        raise InputError(
            f"There is no host {unknown!r}. Choose from {', '.join(known)}, or add it under "
            "[hosts] in config.toml."
        )


def use_the_scans_clone(desk: Desk, orders: Orders) -> None:
    """Only where the lab cannot work without a clone, as a scan may be of another project."""
    if orders.whole_queue and not desk.settings.code.clone and why_unequipped(desk.settings):
        desk.use_clone(next(filter(None, _clones_of_scans(desk).values()), ""))


def _clones_of_scans(desk: Desk) -> dict[str, str]:
    scans = {s: notes.LAST_SCAN.get(desk.cache, s) for s in notes.LAST_SCAN.names(desk.cache)}
    return {scope: last.options.clone for scope, last in scans.items() if last}


def _scans_of_this_clone(desk: Desk) -> list[str]:
    own = desk.settings.code.clone
    alike = ("", own, str(Path(own).expanduser().resolve()))
    return [scope for scope, clone in _clones_of_scans(desk).items() if clone in alike]


def hosts_in_use(desk: Desk, orders: Orders) -> list[str]:
    return list(dict.fromkeys(orders.hosts)) or platforms.configured_hosts(desk.settings)


def question_of(job: Job) -> Question:
    request = job.request
    commit = request.range.compare if request.of_suspect else ""
    return Question(request.issue, request.test_id, request.kind, commit, request.check)


def capacity(desk: Desk, host: str) -> int:
    """How many jobs a host takes at once. A Helix queue gives each a machine of its own."""
    settings = desk.settings.hosts.get(host)
    return _JOBS_ON_A_FLEET if settings and settings.helix_queue else 1


def is_cut_short(desk: Desk, job: Job) -> bool:
    """Whether it ran out because a night had few runs left for it."""
    out = job.request.kind.is_search and job.result is not None and job.result.out_of_budget
    return out and job.budget.runs < desk.settings.lab.max_runs


def why_undecided(issue: Assessment, jobs: Sequence[Job]) -> str:
    """Why nothing is left to try on an issue that has open tests."""
    tests = {test.filed.id: test for test in open_tests(issue)}
    if odd := next((test for test in tests.values() if test.odd), None):
        return why_odd(odd)
    for job in jobs:
        if job.result and job.request.issue == issue.key and job.request.test_id in tests:
            return job.result.summary
    if theirs := [
        record for test in tests.values() for record in test.evidence if record.colleague
    ]:
        newest = max(theirs, key=lambda record: record.at)
        return f"{newest.colleague} measured it. {newest.note}"
    if is_too_costly(issue, list(tests.values())):
        return f"Ruling out its {counted(len(tests), 'open test')} would take too many runs."
    return "It has no commit range, or no host covers the tests that keep it open."


class Backlog:
    """The queue as the planner sees it. It reads again only the issues that have changed."""

    def __init__(self, desk: Desk, hosts: Sequence[str], found: Mapping[str, str] | None) -> None:
        self._desk, self._found = desk, found
        self.hosts = list(hosts)  # a host that fails is taken out
        self._queues: dict[str, Queue] = {}  # by scope
        self._read: dict[str, tuple[Row, Assessment | None]] = {}
        self._back: set[str] = set()  # the issues that had left the queue, and need the lab again
        self._closes: set[str] = set()  # those that were looked at
        self._covers = cache(partial(platforms.may_cover, desk.settings))
        self._is_declared = cache(partial(platforms.is_declared, desk.settings))
        self._costs = Costs(desk)
        counts = partial(platforms.counts_for, desk.settings)
        self.reach = Reach(
            self._hosts_for,
            counts,
            cache(Containment(desk)),
            lambda: self.hosts,
            are_declared=lambda config: any(self._is_declared(h, config) for h in self.hosts),
        )

    def load(self, orders: Orders) -> tuple[list[Assessment], list[Assessment]]:
        """The issues to work on; and those with every other whose evidence may help them."""
        desk = self._desk
        refresh(desk)
        self._queues = {
            scope: load_queue(desk, scope, self._queues.get(scope))
            for scope in (desk.settings.github.issues, *_scans_of_this_clone(desk))
        }
        queue = as_one(self._queues.values())
        back = {key: row for key, row in queue.followed.items() if self._is_ours_again(row)}
        known = {
            key: found
            for key, row in {**queue.rows, **back}.items()
            if (found := self._assessed(row))
        }
        keys = list(orders.issues)
        if orders.whole_queue:
            keys += self._untriaged(queue, known)
            # Once back, it stays for the night, though its first answer takes the reason away.
            self._back |= {*(key for key in keys if key in back), *self._closed_in_error()}
            keys += sorted(self._back)
        leads = [known[key].event for key in keys if key in known]
        for key in {*keys, *(event.lead for event in leads if event)} - known.keys():
            if found := assessment_of(desk, key):
                known[key] = found
        issues = [known[key] for key in dict.fromkeys(keys) if key in known]
        return issues, list(known.values())

    def plan(
        self,
        issues: Sequence[Assessment],
        known: Sequence[Assessment],
        asked: Collection[Question],
        jobs: Sequence[Job],
        orders: Orders,
    ) -> Agenda:
        """Plans in seconds, unless the night is limited only by its runs."""
        costs = self._costs
        costs.learn(jobs)
        timed = replace(self.reach, run_cost=cache(costs.run), build_cost=cache(costs.build))
        agenda = plan(issues, known, asked, timed)
        busy = {host for candidate in agenda.candidates for host in candidate.hosts}
        at_once = min(sum(capacity(self._desk, host) for host in busy), len(agenda.candidates))
        seconds = agenda.cost / max(at_once, 1) if costs.are_seconds else None
        if orders.max_runs and not orders.hours:
            agenda = plan(issues, known, asked, self.reach)
        return replace(agenda, workload=replace(agenda.workload, seconds=seconds))

    def no_host(self, issues: Sequence[Assessment], agenda: Agenda) -> dict[str, str]:
        """The issues that no host covers, and that there is nothing to try for on another."""
        found = {}
        for issue in (issue for issue in issues if issue.key in agenda.stuck):
            configs = [test.filed.config for test in open_tests(issue)]
            if not any(map(self._hosts_for, configs)):
                why = platforms.why_no_host(self._desk.settings, configs[0], self._found)
                why = why or "No host that covers it is in use."
                found[issue.key] = self._way_out(issue) or why
        return found

    def _way_out(self, issue: Assessment) -> str:
        if issue.event and issue.event.by_range:
            return "No host can explain it, so it goes with its range."
        row = self._read[issue.key][0] if issue.key in self._read else None
        return "No host covers it, so it waits for more points." if row and row.awaited else ""

    def _is_ours_again(self, row: Row) -> bool:
        """Whether its culprit was taken back, or it went without one and the lab has changed."""
        if not row.hand_over or row.hand_over.culprits:
            return False
        if row.hand_over.is_withdrawn:
            return True
        issue = self._assessed(row)
        if not (issue and issue.dealings.told_range):
            return False
        doubts = issue.event.doubts.values() if issue.event else ()
        if doubts and not any(doubt.host for doubt in doubts):
            return not any(t.attempt.is_final for test in issue.tests for t in test.tried)
        states = {lab_state(test) for test in open_tests(issue)}
        if LabState.WAITS_FOR_ITS_HOST in states:
            return LabState.TRIED_ON_ITS_HOST not in states
        return states == {LabState.WAITS_FOR_ANY_HOST}

    def _closed_in_error(self) -> Iterator[str]:
        """The lasting steps that were closed on a measurement which no longer counts."""
        watched = audit.closed_as_noise(self._desk, self._desk.clock.now() - WATCHED_AFTER_CLOSE)
        for key in watched.keys() - self._closes:
            self._closes.add(key)
            issue = assessment_of(self._desk, key)
            close = issue and not issue.is_open and issue.dealings.watched_close
            if issue and close and close.rule is Rule.NOT_REPRODUCED:
                steps = (test for test in open_tests(issue) if test.verdict is Verdict.REGRESSION)
                if any(not (test.ruled_out or test.tried) for test in steps):
                    yield key

    def _assessed(self, row: Row) -> Assessment | None:
        if row.key not in self._read or self._read[row.key][0] is not row:
            self._read[row.key] = row, assessment_of(self._desk, row.key)
        return self._read[row.key][1]

    def _untriaged(self, queue: Queue, known: Mapping[str, Assessment]) -> list[str]:
        """Leaves out what is put off, decided or a colleague's, and what has no history yet."""
        label = self._desk.settings.actions.untriaged_label.lower()
        approvals = audit.states(self._desk)
        return [
            key
            for key, issue in known.items()
            if (row := queue.row(key)) and issue.is_open and not (issue.claimant or row.pending)
            if not label
            or issue.source is IssueSource.DRAFT
            or label in map(str.lower, issue.labels)
            or row.hand_over
            or issue.wrongly_accused
            if row.later_points >= queue.snoozes.get(key, 0)
            if not (key in queue.staged and queue.staged[key].has(WriteKind.CLOSE))
            if key not in approvals or approvals[key].ended
        ]

    def _hosts_for(self, config: Config) -> list[str]:
        """Only the declared ones, if there are any: nothing less has the last word."""
        found = self._found
        return [h for h in self.hosts if self._is_declared(h, config)] or [
            h
            for h in self.hosts
            if self._covers(h, config, found if found is None else found.get(h, ""))
        ]
