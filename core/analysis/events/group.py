"""Events: the issues of one cause, their lead, and what they say about each other."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice

from msgspec.structs import replace

from perftriage.core.analysis.events.agreement import agreed_range
from perftriage.core.analysis.events.clusters import Member, cluster
from perftriage.core.analysis.events.digests import Digest, TestDigest, former_keys
from perftriage.core.analysis.events.timeline import Timeline
from perftriage.core.analysis.events.witnesses import LastingSteps, corroborations, regressed_in
from perftriage.core.model.event import Event, Sibling
from perftriage.core.model.evidence import Evidence
from perftriage.core.model.filing import CommitRange, is_among, method_of
from perftriage.core.model.judgement import CLOSABLE, Verdict

MOST_SIBLINGS = 25
# Whether a range holds a commit; None when that is not known.
Holds = Callable[[CommitRange, str], bool | None]

_GRADES_OF_THREE_TIMES = 13


def into_events(digests: Iterable[Digest], issues_repo: str, holds: Holds) -> dict[str, Event]:
    """Each issue's event. An issue outside `issues_repo` (or the commonest one) was transferred."""
    ordered = sorted(digests, key=lambda one: (one.filed_at, len(one.key), one.key))
    timeline = Timeline([window for one in ordered for window in one.windows])
    members = [Member(one, timeline) for one in ordered]
    home = (issues_repo or _commonest_repo(ordered)).lower()
    steps = LastingSteps(members, timeline, home)
    former = former_keys(ordered, home)
    events = {}
    for issues in cluster(members):
        event_id = issues[0].digest.key
        if len(issues) > 1:
            issues.sort(key=lambda member: _lead_first(member.digest, home))
        first = issues[0]
        lead = "" if first.digest.verdict is Verdict.IMPROVEMENT else first.digest.key
        largest = min((member.digest for member in issues), key=_largest_first)
        backed = corroborations(issues) if len(issues) > 1 else {}
        present = (member.digest for member in issues if member.digest.key not in former)
        listed = [_sibling(one, backed) for one in islice(present, MOST_SIBLINGS + 1)]
        shared = agreed_range(issues, timeline)
        blame = _LeadBlame(first, timeline, holds) if lead and first.digest.culprits else None
        regressed = regressed_in(issues) if len(issues) > 1 else {}
        for place, member in enumerate(issues):
            key = member.digest.key
            events[key] = Event(
                event_id,
                (first.digest if first.digest.culprits else largest).name,
                lead,
                tuple([one for one in listed if one.key != key][:MOST_SIBLINGS]),
                shared,
                tuple(blame.explain(member)) if blame and place else (),
                tuple(steps.contradictions(member, regressed)),
                largest=largest.key,
                corroborations=tuple((test.id, other) for test, other in backed.get(key, ())),
                larger_elsewhere=tuple(steps.larger_elsewhere(member, regressed)),
            )
    return events


def _commonest_repo(digests: Iterable[Digest]) -> str:
    repos = Counter(one.ref.repo for one in digests if one.ref)
    return repos.most_common(1)[0][0] if repos else ""


def _lead_first(one: Digest, home: str) -> tuple[int, ...]:
    """The clearest step leads, to be measured; with a culprit, the largest, to be handed over."""
    transferred = one.ref is not None and one.ref.repo.lower() != home
    return (
        one.verdict is Verdict.IMPROVEMENT,
        one.verdict in CLOSABLE,
        one.ref is None,
        not (one.is_open or transferred),
        not one.culprits,
        not transferred,
        one.verdict.rank,
        # No rule could close these as duplicates. A later job may still explain a leftover.
        not (one.culprits and one.has_remarks),
        not (one.culprits and _has_leftovers(one)),
        0 if transferred else -one.size if one.culprits else -one.clarity,
        0 if transferred or one.culprits else -_stepped(one),
    )


def _has_leftovers(one: Digest) -> bool:
    return any(
        not (test.verdict.closable or test.culprits or test.ruled_out or test.too_small)
        for test in one.tests
    )


def _stepped(one: Digest) -> int:
    return sum(test.verdict is Verdict.REGRESSION for test in one.tests)


def _largest_first(one: Digest) -> tuple[int, int]:
    return one.verdict.rank, -one.size


def _sibling(one: Digest, backed: Mapping[str, Sequence[tuple[TestDigest, str]]]) -> Sibling:
    decided = [test.leaning for test, _ in backed.get(one.key, ()) if test.leaning]
    verdict = one.verdict
    if Verdict.REGRESSION in decided:
        verdict = Verdict.REGRESSION
    elif decided and all(t.filed_better for t in one.tests if t.verdict is Verdict.UNCLEAR):
        verdict = Verdict.REGRESSION if verdict is Verdict.REGRESSION else Verdict.IMPROVEMENT
    moved = [test for test in one.tests if test.verdict not in CLOSABLE]
    ruled_out = bool(moved) and all(test.ruled_out for test in moved)
    return Sibling(one.key, one.ref, one.platform, verdict, ruled_out, one.configs)


def _stepped_alike(test: TestDigest, source: TestDigest) -> bool:
    """Machines differ, but a step of three times the size has more behind it."""
    has_stepped = Verdict.REGRESSION in (test.verdict, test.leaning) or test.lacks_history
    return has_stepped and test.size <= source.size + _GRADES_OF_THREE_TIMES


class _LeadBlame:
    """Which tests of a sibling the lead's culprits explain. In doubt, none."""

    def __init__(self, lead: Member, timeline: Timeline, holds: Holds) -> None:
        self._lead, self._timeline, self._holds = lead, timeline, holds
        self._by_method: dict[str, dict[str, tuple[Evidence, TestDigest]]] = {}
        self._all: dict[str, tuple[Evidence, TestDigest]] = {}
        for test in lead.digest.tests:
            for record in test.culprits:
                if record.commit:
                    found = self._by_method.setdefault(method_of(test.id), {})
                    found.setdefault(record.commit.sha, (record, test))
                    self._all.setdefault(record.commit.sha, (record, test))

    def explain(self, member: Member) -> Iterator[Evidence]:
        joined_by_hand = member.digest.joined_to
        for test in member.digest.tests:
            if test.verdict in CLOSABLE:
                continue
            if test.culprits:
                own = [record.commit.sha for record in test.culprits if record.commit]
                known = [sha for sha in self._all if is_among(sha, own)]
                if len(known) >= len(own):
                    yield from (replace(self._all[sha][0], test=test.id) for sha in known)
                continue
            alike = self._all if joined_by_hand else self._by_method.get(method_of(test.id), {})
            alike = alike | {sha: self._all[sha] for sha in test.suspected if sha in self._all}
            for sha, (record, source) in alike.items():
                cleared = is_among(sha, test.cleared)
                is_alike = joined_by_hand or _stepped_alike(test, source)
                if is_alike and not cleared and self._lies_in(sha, source.window, member, test):
                    yield replace(record, test=test.id)

    def _lies_in(self, sha: str, lead_window: int, member: Member, test: TestDigest) -> bool:
        here, there = member.digest.windows[test.window], self._lead.digest.windows[lead_window]
        if here.range is None:
            return False
        if here.range == there.range:
            return True
        if (known := self._holds(here.range, sha)) is not None:
            return known
        if not (here.span and there.span):
            return here.range == there.filed
        start, end = member.intervals[test.window]
        if (date := self._timeline.date(sha)) is not None:
            return start < date <= end
        lead_start, lead_end = self._lead.intervals[lead_window]
        return start <= lead_start and lead_end <= end
