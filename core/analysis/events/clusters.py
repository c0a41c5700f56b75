"""Which issues have one cause.

An issue's change lies where its history puts it, or where it was filed. A cluster keeps the places
that all its founders allow, so a wide range cannot join two causes. Surer issues cluster first.
A less sure one may then attach itself to one cluster, but never joins two, so a noisy test cannot
either. Only the same test founds a cluster. A shared class merely attaches an issue that is alone.
"""

from collections.abc import Iterable, Sequence

from perftriage.core.analysis.events.digests import Digest, TestDigest, certainty
from perftriage.core.analysis.events.timeline import IntervalIndex, Places, Timeline, common
from perftriage.core.model.filing import CommitRange, same_commit
from perftriage.core.model.judgement import Verdict

_CERTAINTY = {verdict: certainty(verdict) for verdict in Verdict}
_REMEMBERED = 3  # clusters for each test in the sweep, which keeps it linear


class Member:
    """An issue, and a node of a union-find whose roots describe their clusters."""

    __slots__ = ("core", "culprits", "digest", "intervals", "parent", "places", "size")

    def __init__(self, digest: Digest, timeline: Timeline) -> None:
        self.digest = digest
        self.intervals = [timeline.interval(window) for window in digest.windows]
        self.places = list(map(timeline.places, digest.windows, self.intervals))
        self.core: Places = self.places[0] if self.places else ()
        self.culprits = digest.culprits
        self.parent: Member | None = None
        self.size = 1

    def root(self) -> "Member":
        member = self
        while member.parent is not None:
            member = member.parent
        return member


def cluster(members: Sequence[Member]) -> list[list[Member]]:
    by_key = {member.digest.key: member for member in members}
    wishes = ((key, member.digest.joined_to) for key, member in by_key.items())
    placed = {key: to for key, to in wishes if to is not None and (not to or to in by_key)}
    free = [m for m in members if m.digest.tests and m.digest.key not in placed]
    _join_by_culprit(free)
    founded: list[IntervalIndex[Member]] = []
    for level in sorted(set(_CERTAINTY.values())):
        tier = [member for member in free if _CERTAINTY[member.digest.tests[0].verdict] == level]
        founders = [m for m in tier if not any(_attach(m, m.digest.tests, i) for i in founded)]
        founded.append(_found(founders, level))
    _attach_by_class(free)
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
    members.sort(key=lambda member: member.places[0][-1][1])
    latest: dict[str, list[Member]] = {}
    split = [(member, *_split_tests(member, level)) for member in members]
    for member, names, _ in split:
        for name in names:
            seen = latest.setdefault(name, [])
            if not any(_merge(other.root(), member.root()) for other in seen):
                seen[:] = [member, *seen][:_REMEMBERED]
    index: IntervalIndex[Member] = IntervalIndex()
    for member, names, _ in split:
        for interval in member.root().core:
            index.add(names, interval, member)
    for member, _, others in split:
        if others:
            _attach(member, others, index)
    return index


def _split_tests(member: Member, level: int) -> tuple[list[str], list[TestDigest]]:
    """The tests that show the issue's main change, and its other moved tests."""
    central = [bool(common(places, member.places[0])) for places in member.places]
    names, others = [], []
    for test in member.digest.tests:
        if _CERTAINTY[test.verdict] == level and central[test.window]:
            names.append(test.id)
        elif not test.verdict.closable:
            others.append(test)
    return names, others


def _attach(member: Member, tests: Iterable[TestDigest], index: IntervalIndex[Member]) -> bool:
    if member.root().size > 1:
        return False
    for test in tests:
        for interval in member.places[test.window]:
            host = index.find(test.id, interval)
            if host is None or host is member:
                continue
            if not test.culprits or not _blame_others(host.root(), member):
                _unite(host.root(), member)
                return True
    return False


def _attach_by_class(members: Iterable[Member]) -> None:
    """A class counts when it has the main step of both issues, one way, in the very same range."""
    hosts: dict[tuple[str, Verdict, CommitRange], Member] = {}
    for member in sorted(members, key=lambda member: -member.root().size):
        test = member.digest.tests[0]
        commits = member.digest.windows[test.window].range
        if test.family and commits and _CERTAINTY[test.verdict] == 0:
            host = hosts.setdefault((test.family, test.verdict, commits), member).root()
            if member.root().size == 1 and not _blame_others(host, member):
                _unite(host, member)


def _blame_others(one: Member, other: Member) -> bool:
    if not (one.culprits and other.culprits):
        return False
    return not any(same_commit(a, b) for a in one.culprits for b in other.culprits)


def _merge(one: Member, other: Member, *, surely: bool = False) -> bool:
    if one is other:
        return True
    shared = common(one.core, other.core)
    if not surely and (not shared or _blame_others(one, other)):
        return False
    one.core = shared or one.core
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
