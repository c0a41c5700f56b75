"""The tests that keep being filed and closed as noise. Mending them shortens the queue."""

from collections import Counter, defaultdict
from typing import NamedTuple

from perftriage.core.clock import DAY
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.inputs import tests_by_configuration
from perftriage.core.model.deed import Deed
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.store import facts, issues

_SHORTEST_PERIOD = 30 * DAY  # few tests come twice in a week
_MOST_TESTS = 5  # of a configuration


class NoisyTest(NamedTuple):
    configuration: str
    test: str
    closes: int


def counted_since(desk: Desk, since: float) -> float:
    return min(since, desk.clock.now() - _SHORTEST_PERIOD)


def noisy_tests(desk: Desk, since: float) -> list[NoisyTest]:
    """Those that were closed more than once, by configuration, and the noisiest first."""
    closed: dict[str, Deed] = {}
    for deed in audit.deeds_since(desk, counted_since(desk, since)):
        if _closed_as_noise(deed):
            closed[deed.issue] = deed
        elif WriteKind.REOPEN in deed.did:
            closed.pop(deed.issue, None)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for key in closed:
        for configuration, tests in _tests_of(desk, key).items():
            counts[configuration].update(set(tests))
    found = []
    for configuration in sorted(counts, key=lambda one: (-max(counts[one].values()), one)):
        ranked = sorted(counts[configuration].items(), key=lambda pair: (-pair[1], pair[0]))
        found += [NoisyTest(configuration, *pair) for pair in ranked[:_MOST_TESTS] if pair[1] > 1]
    return found


def _closed_as_noise(deed: Deed) -> bool:
    """Other closes are watched too, though their change was real."""
    was_real = deed.rule in (Rule.RECOVERED, Rule.TOO_SMALL) or deed.grounds.claims_fix
    return deed.watched_since is not None and not was_real


def _tests_of(desk: Desk, key: str) -> dict[str, tuple[str, ...]]:
    if kept := facts.CLOSED_TESTS.get(desk.journal, key):
        return {configuration: tests for configuration, tests in kept.items() if tests}
    filing = issues.get_filing(desk.cache, key)
    return tests_by_configuration(filing) if filing else {}
