"""Which issues have one cause.

Every issue of a cluster overlaps the cluster's core, the interval that its founders all share, so
a wide range cannot join two causes. Surer issues cluster first. A less sure one may then attach
itself to one cluster, but never joins two, so a noisy test cannot either.
"""

from collections.abc import Iterable, Mapping, Sequence

from perftriage.core.analysis.events.digests import Digest, TestDigest, certainty
from perftriage.core.analysis.events.timeline import Interval, IntervalIndex, Timeline, overlap
from perftriage.core.model.filing import same_commit
from perftriage.core.model.judgement import Verdict

_CERTAINTY = {verdict: certainty(verdict) for verdict in Verdict}


class Member:
    """An issue, and a node of a union-find whose roots describe their clusters."""

    __slots__ = ("core", "culprits", "digest", "intervals", "parent", "size")

    def __init__(self, digest: Digest, timeline: Timeline) -> None:
        self.digest = digest
        self.intervals = [timeline.interval(window) for window in digest.windows]
        self.core: Interval = self.intervals[0] if self.intervals else (0.0, 0.0)
        self.culprits = digest.culprits
        self.parent: Member | None = None
        self.size = 1

    def root(self) -> "Member":
        member = self
        while member.parent is not None:
            member = member.parent
        return member


def cluster(members: Sequence[Member], groupings: Mapping[str, str]) -> list[list[Member]]:
    by_key = {member.digest.key: member for member in members}
    placed = {
        key: to for key, to in groupings.items() if key in by_key and (not to or to in by_key)
    }
    free = [m for m in members if m.digest.tests and m.digest.key not in placed]
    _join_by_culprit(free)
    founded: list[IntervalIndex[Member]] = []
    for level in sorted(set(_CERTAINTY.values())):
        tier = [member for member in free if _CERTAINTY[member.digest.tests[0].verdict] == level]
        founders = [m for m in tier if not any(_attach(m, m.digest.tests, i) for i in founded)]
        founded.append(_found(founders, level))
    for key, to in placed.items():
        if to:
            _unite(by_key[to].root(), by_key[key].root())
    clusters: dict[Member, list[Member]] = {}
    for member in members:
        clusters.setdefault(member.root(), []).append(member)
    return list(clusters.values())


def _join_by_culprit(members: Iterable[Member]) -> None:
    first: dict[str, Member] = {}
    for member in members:
        for sha in sorted(member.digest.culprits):
            _merge(first.setdefault(sha, member).root(), member.root(), surely=True)


def _found(members: list[Member], level: int) -> IntervalIndex[Member]:
    """One sweep in order of time, in which a test need only remember where it was last seen."""
    members.sort(key=lambda member: member.intervals[0][1])
    latest: dict[str, Member] = {}
    split = [(member, *_split_tests(member, level)) for member in members]
    for member, names, _ in split:
        for name in names:
            other = latest.get(name)
            if other is None or not _merge(other.root(), member.root()):
                latest[name] = member
    index: IntervalIndex[Member] = IntervalIndex()
    for member, names, _ in split:
        index.add(names, member.root().core, member)
    for member, _, others in split:
        if others:
            _attach(member, others, index)
    return index


def _split_tests(member: Member, level: int) -> tuple[dict[str, None], list[TestDigest]]:
    """The names under which the issue's main change is known, and its other moved tests."""
    central = [overlap(interval, member.intervals[0]) for interval in member.intervals]
    names: dict[str, None] = {}
    others = []
    for test in member.digest.tests:
        sureness = _CERTAINTY[test.verdict]
        moved = sureness < _CERTAINTY[Verdict.NOISE]
        if sureness == level and central[test.window]:
            names[test.id] = None
            if moved and test.family:
                names[test.family] = None
        elif moved:
            others.append(test)
    return names, others


def _attach(member: Member, tests: Iterable[TestDigest], index: IntervalIndex[Member]) -> bool:
    if member.root().size > 1:
        return False
    for test in tests:
        interval = member.intervals[test.window]
        host = index.find(test.id, interval)
        if host is None and not test.verdict.closable:
            host = index.find(test.family, interval)
        if host is None or host is member:
            continue
        root = host.root()
        if not test.culprits or not _blame_others(root, member):
            _unite(root, member)
            return True
    return False


def _blame_others(one: Member, other: Member) -> bool:
    if not (one.culprits and other.culprits):
        return False
    return not any(same_commit(a, b) for a in one.culprits for b in other.culprits)


def _merge(one: Member, other: Member, *, surely: bool = False) -> bool:
    if one is other:
        return True
    overlapping = overlap(one.core, other.core)
    if not surely and (not overlapping or _blame_others(one, other)):
        return False
    if overlapping:
        one.core = max(one.core[0], other.core[0]), min(one.core[1], other.core[1])
    _unite(one, other)
    return True


def _unite(host: Member, guest: Member) -> None:
    """The united cluster keeps the host's core."""
    if host is guest:
        return
    root, child = (host, guest) if host.size >= guest.size else (guest, host)
    root.core = host.core
    child.parent = root
    root.size += child.size
    if child.culprits:
        root.culprits |= child.culprits
