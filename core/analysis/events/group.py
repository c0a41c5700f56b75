"""Events: the issues of one cause, their lead, and what they say about each other."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.events.clusters import Member, cluster
from perftriage.core.analysis.events.digests import Digest, TestDigest, digest
from perftriage.core.analysis.events.timeline import IntervalIndex, Timeline, overlap
from perftriage.core.model.assessment import Event, Sibling
from perftriage.core.model.evidence import Evidence
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.names import method_of

__all__ = ["MOST_SIBLINGS", "Digest", "Holds", "digest", "group"]

MOST_SIBLINGS = 25
# Whether a range holds a commit; None when that is not known.
Holds = Callable[[CommitRange, str], bool | None]

_LASTING = frozenset({Verdict.REGRESSION, Verdict.IMPROVEMENT})
_CLOSABLE = frozenset(verdict for verdict in Verdict if verdict.closable)


def group(
    digests: Iterable[Digest],
    groupings: Mapping[str, str],
    *,
    issues_repo: str = "",
    holds: Holds = lambda commits, sha: None,
) -> dict[str, Event]:
    """Each issue's event. An issue outside `issues_repo` (or the commonest one) was transferred."""
    ordered = sorted(digests, key=lambda one: (one.filed_at, len(one.key), one.key))
    timeline = Timeline([window for one in ordered for window in one.windows])
    members = [Member(one, timeline) for one in ordered]
    home = (issues_repo or _commonest_repo(ordered)).lower()
    steps = _LastingSteps(members, timeline)
    events = {}
    for issues in cluster(members, groupings):
        event_id = issues[0].digest.key
        if len(issues) > 1:
            issues.sort(key=lambda member: _lead_first(member.digest, home))
        first = issues[0]
        lead = "" if first.digest.verdict is Verdict.IMPROVEMENT else first.digest.key
        listed = [_sibling(member.digest) for member in issues[: MOST_SIBLINGS + 1]]
        shared = _shared_range(issues)
        blame = _LeadBlame(first, timeline, holds) if lead and first.digest.culprits else None
        regressed = _regressed(issues) if len(issues) > 1 else {}
        for place, member in enumerate(issues):
            key = member.digest.key
            events[key] = Event(
                event_id,
                first.digest.name,
                lead,
                tuple((listed[:place] + listed[place + 1 :])[:MOST_SIBLINGS]),
                shared,
                tuple(blame.explain(member, bool(groupings.get(key)))) if blame and place else (),
                tuple(steps.contradictions(member, regressed)),
            )
    return events


def _commonest_repo(digests: Iterable[Digest]) -> str:
    repos = Counter(one.ref.repo for one in digests if one.ref)
    return repos.most_common(1)[0][0] if repos else ""


def _lead_first(one: Digest, home: str) -> tuple[int, ...]:
    """Ties go to the first filed. Sizes play no part, so new points do not move the lead."""
    transferred = one.ref is not None and one.ref.repo.lower() != home
    return (
        one.verdict is Verdict.IMPROVEMENT,
        one.verdict in _CLOSABLE,
        one.ref is None,
        not (one.is_open or transferred),
        not one.culprits,
        not transferred,
        one.verdict.rank,
    )


def _sibling(one: Digest) -> Sibling:
    return Sibling(one.key, one.ref, one.platform, one.verdict)


def _shared_range(issues: Sequence[Member]) -> CommitRange | None:
    shared = None
    for member in issues:
        own = member.digest.windows[0].range if member.intervals else None
        if own is None:
            continue
        start, end = member.intervals[0]
        if shared is None:
            shared, core = own, (start, end)
        elif overlap(core, (start, end)):
            shared = CommitRange(
                own.baseline if start > core[0] else shared.baseline,
                own.compare if end < core[1] else shared.compare,
            )
            core = max(start, core[0]), min(end, core[1])
    return shared


def _regressed(issues: Sequence[Member]) -> dict[str, str]:
    return {
        test.id: member.digest.key
        for member in reversed(issues)
        for test in member.digest.tests
        if test.verdict is Verdict.REGRESSION
    }


class _LastingSteps:
    """Every lasting step in a test that some issue calls closable, whatever its event."""

    def __init__(self, members: Sequence[Member], timeline: Timeline) -> None:
        self._timeline = timeline
        self._by_time: IntervalIndex[str] = IntervalIndex()
        self._by_hash: dict[str, dict[str, str]] = {}
        doubted = {t.id for m in members for t in m.digest.tests if t.verdict in _CLOSABLE}
        for member in members:
            one = member.digest
            for test in one.tests:
                if test.verdict in _LASTING and test.id in doubted:
                    self._by_time.add((test.id,), member.intervals[test.window], one.key)
                    seen = self._by_hash.setdefault(test.id, {})
                    for end in timeline.ends(one.windows[test.window]):
                        seen.setdefault(end, one.key)

    def contradictions(
        self, member: Member, in_event: Mapping[str, str]
    ) -> Iterator[tuple[str, str]]:
        for test in member.digest.tests:
            if test.id in self._by_hash and test.verdict in _CLOSABLE and not test.overridden:
                key = in_event.get(test.id) or self._elsewhere(member, test)
                if key:
                    yield test.id, key

    def _elsewhere(self, member: Member, test: TestDigest) -> str | None:
        if key := self._by_time.find(test.id, member.intervals[test.window]):
            return key
        seen = self._by_hash[test.id]
        ends = self._timeline.ends(member.digest.windows[test.window])
        return next((seen[end] for end in ends if end in seen), None)


class _LeadBlame:
    """Which tests of a sibling the lead's culprits explain. In doubt, none."""

    def __init__(self, lead: Member, timeline: Timeline, holds: Holds) -> None:
        self._lead, self._timeline, self._holds = lead, timeline, holds
        self._by_method: dict[str, dict[str, tuple[Evidence, int]]] = {}
        self._all: dict[str, tuple[Evidence, int]] = {}
        for test in lead.digest.tests:
            for record in test.culprits:
                if record.commit:
                    found = self._by_method.setdefault(method_of(test.id), {})
                    found.setdefault(record.commit.sha, (record, test.window))
                    self._all.setdefault(record.commit.sha, (record, test.window))

    def explain(self, member: Member, joined_by_hand: bool) -> Iterator[Evidence]:
        for test in member.digest.tests:
            if test.verdict in _CLOSABLE:
                continue
            if test.culprits:
                own = [record.commit.sha for record in test.culprits if record.commit]
                known = [sha for sha in self._all if any(same_commit(sha, o) for o in own)]
                if len(known) >= len(own):
                    yield from (replace(self._all[sha][0], test=test.id) for sha in known)
                continue
            alike = self._all if joined_by_hand else self._by_method.get(method_of(test.id), {})
            for sha, (record, window) in alike.items():
                cleared = any(same_commit(sha, other) for other in test.cleared)
                if not cleared and self._lies_in(sha, window, member, test):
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
