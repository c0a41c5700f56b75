"""Ranking a range's commits. Pure, and the same for the same input."""

import math
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import astuple

from perftriage.core.commits.messages import find_undoings
from perftriage.core.commits.signals import CommitSignals, Signals, Situation, read_commits
from perftriage.core.model.commit import Commit, RankedCommit, SuspectStatus
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, same_commit, short_sha
from perftriage.core.model.suspects import Relevance
from perftriage.core.settings.code import RankingSettings

# Scores are log odds: one point more is about e times as likely.
WEIGHTS = Signals(
    words=2.5,
    size=3.0,
    package=2.0,
    core=2.0,
    speed=1.25,
    chore=-1.0,
    everywhere=2.75,
    particular=3.0,
)
_REAPPLIED = 0.5  # it has been trouble before
_UNDONE = -8.0  # a change and its revert, both in the range, add up to nothing
_IRRELEVANT = -30.0
_CLEAR_LEAD = 0.6  # the first one's share of all the odds
_ORDER = {status: order for order, status in enumerate(SuspectStatus)}
_BY_LEVEL = {Level.MEASURED: SuspectStatus.MEASURED, Level.CONFIRMED: SuspectStatus.CONFIRMED}


class KnownRange(Struct, frozen=True):
    """A part of the range that the step is known to lie in."""

    range: CommitRange
    name: str  # completes "outside ..."


def rank(
    commits: Sequence[Commit],
    situation: Situation,
    rules: RankingSettings,
    evidence: Iterable[Evidence] = (),
    windows: Iterable[KnownRange] = (),
) -> tuple[RankedCommit, ...]:
    """The best first. `commits` are oldest first, and `windows` the most trusted first."""
    signals = read_commits(commits, situation, rules)
    reverts = _revert_points(commits)
    known = _outside(commits, windows) | _decided(commits, evidence)
    candidates = [
        _candidate(commit, position, found, reverts.get(commit.sha, ()), known.get(commit.sha))
        for position, (commit, found) in enumerate(zip(commits, signals, strict=True))
    ]
    return tuple(sorted(candidates, key=lambda c: (_ORDER[c.standing], -c.score, c.position)))


def _candidate(
    commit: Commit,
    position: int,
    found: CommitSignals,
    reverts: Sequence[tuple[float, str]],
    known: tuple[SuspectStatus, str] | None,
) -> RankedCommit:
    weighed = zip(astuple(WEIGHTS), astuple(found.signals), strict=True)
    score = sum(weight * value for weight, value in weighed) + sum(points for points, _ in reverts)
    score += _IRRELEVANT * (found.relevance is Relevance.IRRELEVANT)
    status, why = known or (SuspectStatus.GUESSED, "")
    reasons = tuple(filter(None, (why, *(reason for _, reason in reverts), *found.reasons)))
    return RankedCommit(
        commit,
        position,
        round(score, 2),
        reasons,
        found.relevance,
        status,
        found.areas,
        found.matching,
    )


def _revert_points(commits: Sequence[Commit]) -> Mapping[str, Sequence[tuple[float, str]]]:
    """Points and a reason for each revert and reapply, and for what they undo."""
    reverts: dict[str, list[tuple[float, str]]] = {}
    undoings = find_undoings(commits)
    spent: set[str] = set()
    for sha, undoing in undoings.items():
        target = undoing.target.sha if undoing.target else ""
        cancels = bool(target) and target not in spent and not undoing.partly
        points = _UNDONE if cancels else _REAPPLIED * undoing.reapplies
        reverts.setdefault(sha, []).append((points, str(undoing)))
        if target:
            verb = "undone" if undoing.reapplies else "reverted"
            reverts.setdefault(target, []).append(
                (_UNDONE * cancels, f"{verb} by {short_sha(sha)}")
            )
        if cancels:
            spent |= {sha, target}
    return reverts


def positions(commits: Sequence[Commit], part: CommitRange) -> range | None:
    """Where a part of the range lies. An end that is not listed is taken to lie beyond it."""

    def after(sha: str) -> int | None:
        return next((at + 1 for at, c in enumerate(commits) if same_commit(c.sha, sha)), None)

    start, stop = after(part.baseline), after(part.compare)
    if start is None and stop is None:
        return None
    return range(start or 0, len(commits) if stop is None else stop)


def _outside(
    commits: Sequence[Commit], windows: Iterable[KnownRange]
) -> dict[str, tuple[SuspectStatus, str]]:
    inside = set(range(len(commits)))
    outside: dict[str, tuple[SuspectStatus, str]] = {}
    for window in windows:
        # A window that would leave nothing contradicts a better one, and is ignored.
        if remaining := inside.intersection(positions(commits, window.range) or ()):
            reason = f"outside {window.name}, {window.range}"
            outside |= {
                commits[at].sha: (SuspectStatus.OUTSIDE, reason) for at in inside - remaining
            }
            inside = remaining
    return outside


def _decided(
    commits: Sequence[Commit], evidence: Iterable[Evidence]
) -> dict[str, tuple[SuspectStatus, str]]:
    """A higher level wins, and within a level the later record."""
    decided = {}
    for item in sorted(evidence, key=lambda item: (item.level.rank, item.at)):
        named = item.commit.sha if item.commit and item.level in _BY_LEVEL else ""
        sha = next((c.sha for c in commits if same_commit(c.sha, named)), None)
        by_person = item.level is Level.CONFIRMED
        if sha and item.finding is Finding.CULPRIT:
            size = f" ({item.effect.percent:+.1f}%)" if item.effect else ""
            why = "confirmed by a triager" if by_person else f"measured as a culprit{size}"
            decided[sha] = (_BY_LEVEL[item.level], why)
        elif sha and item.finding is Finding.CLEARED:
            why = "ruled out by a triager" if by_person else "cleared by a measurement"
            decided[sha] = (SuspectStatus.CLEARED, why)
    return decided


def advise(candidates: Sequence[RankedCommit]) -> tuple[bool, str]:
    """Whether the first stands out, and a sentence on how far to trust the ranking."""
    if not candidates:
        return False, "The range holds no commits, so the cause lies outside the code."
    first = candidates[0]
    name = short_sha(first.commit.sha)
    if first.standing in _BY_LEVEL.values():
        return True, f"{name} is a {first.standing} culprit. The other ranks are guesses."
    if first.standing is not SuspectStatus.GUESSED:
        return False, "Every commit has been ruled out. Look outside the range."
    if first.relevance is Relevance.IRRELEVANT:
        return False, "A guess: no commit left changes code that this runs. Verify the range."
    odds = sum(math.exp(c.score - first.score) for c in candidates if c.standing is first.standing)
    if 1 / odds >= _CLEAR_LEAD:
        return True, f"A guess: {name} stands out. Verify it against its parent."
    return False, "A guess: nothing stands out. Bisect the range."
