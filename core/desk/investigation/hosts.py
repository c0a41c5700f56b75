"""Which hosts a night can still use. It gives up on one that fails, or that shows nothing."""

from collections.abc import Callable, Sequence
from contextlib import closing

from perftriage.core.actions.rules.waits import why_doubted
from perftriage.core.desk import Desk
from perftriage.core.desk.investigation.backlog import Backlog
from perftriage.core.desk.jobs.hosts_and_recipes import host_for
from perftriage.core.errors import PerftriageError
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.platforms import hosts_to_ask
from perftriage.core.lab.requirements import current_setup
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.job import Job, Outcome, Result

_FAILED_EVENTS_TO_RETIRE = 6  # in a row, on one host
_FAILURES_TO_STOP = 4  # lasting steps in a row that a host did not show


class NightHosts:
    def __init__(self, desk: Desk, names: Sequence[str], complain: Callable[[str], None]) -> None:
        self._desk, self._names, self._complain = desk, names, complain
        self._platforms: dict[str, str] = {}
        self._failures: dict[str, set[str]] = {}  # the events that failed in a row, by host
        self.backlog = Backlog(desk, names, self._platforms)

    def greet(self, say: Callable[[str], None]) -> None:
        """Learns the platform of each host that has no `platforms`, which only connecting tells."""
        desk = self._desk
        for name in (name for name in self._names if name in hosts_to_ask(desk.settings)):
            say(f"Connecting to {name}")
            try:
                with closing(host_for(desk, name, "", "greeting", SilentObserver())) as host:
                    platform = host.open()
                self._platforms[name] = f"{platform.os}/{platform.arch}"
            except PerftriageError as error:
                self._retire(name, str(error))

    def try_retired(self, say: Callable[[str], None]) -> None:
        if len(self.backlog.hosts) < len(self._names):
            self.backlog.hosts, self._failures = list(self._names), {}
            self.greet(say)

    def drop_doubted(self, known: Sequence[Assessment], since: float) -> None:
        """Each night gives such a host one more try, as it may have been mended."""
        setup = current_setup(self._desk.settings)
        for doubt in {d for issue in known if issue.event for d in issue.event.doubts.values()}:
            if doubt.at >= since and doubt.setup == setup and doubt.failures >= _FAILURES_TO_STOP:
                self._retire(doubt.host, why_doubted(doubt))

    def note(self, host: str, event: str, result: Result) -> None:
        if result.outcome is not Outcome.FAILED:
            self._failures.pop(host, None)
            return
        self._failures.setdefault(host, set()).add(event)
        if len(self._failures[host]) >= _FAILED_EVENTS_TO_RETIRE:
            self._retire(host, result.summary)

    def tell_failures(self, jobs: Sequence[Job]) -> None:
        """Other hosts may have covered for a broken one, which nothing else would then name."""
        for host in self.backlog.hosts:
            results = [job.result for job in jobs if job.result and job.request.host == host]
            if results and all(result.outcome is Outcome.FAILED for result in results):
                self._complain(f"Every job on the host {host} failed. {results[0].summary}")

    def _retire(self, host: str, why: str) -> None:
        if host in self.backlog.hosts:
            self.backlog.hosts.remove(host)
            self._complain(f"It gave up on the host {host}. {why}")
