"""A commit's real title and pull request, what it reverts, and what may have undone it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from perftriage.core.model.commit import Commit
from perftriage.core.model.evidence import Reversal
from perftriage.core.model.filing import is_among, short_sha

_MERGED_PULL = re.compile(r"Merge pull request #(\d{1,9})\b")
_MERGE = re.compile(r"Merge (pull request|branch|remote-tracking branch) ")
_OWN_PULL = re.compile(r"\((?:#|gh-)(\d{1,9})\)\s*$")
_NUMBER = re.compile(r"(?:#|gh-)(\d{1,9})\b")
_PRIVATE_EMAIL = re.compile(r"(?:\d+\+)?([A-Za-z0-9-]+(?:\[bot\])?)@users\.noreply\.github\.com")
_UNDOING = re.compile(
    r"(?:\[[^\]]*\]\s*|\w+:\s*)*(?P<partly>partial(?:ly)?\s+)?"
    r"(?:(?P<again>re-?apply|re-?land|revert\s+\W?revert)|revert)\b",
    re.IGNORECASE,
)
_UNDOING_WORDS = re.compile(r"\b(re-?apply|re-?land|revert|partially)\b|(#|gh-)\d+|\W+", re.I)
_REVERTED_SHA = re.compile(r"reverts commit ([0-9a-f]{7,64})")
_SHORTEST_GIST = 15  # GitHub cuts long titles, so they are compared by their start
Versions = Mapping[str, tuple[str, str]]  # by path: the file's hash before and after a commit

_MOST_RESTORERS = 3
_COMMON_WEIGHT = 0.75  # shared by the whole range


def make_commit(
    sha: str, message: str, author: str, email: str, date: float, parents: Sequence[str]
) -> Commit:
    subject, _, body = message.replace("\r\n", "\n").strip().partition("\n")
    title, body = subject, body.strip()
    if _MERGE.match(subject) and body:
        title, _, rest = body.partition("\n")
        body = f"{rest.strip()}\n\n{subject}".strip()
    number = _MERGED_PULL.match(subject) or _OWN_PULL.search(subject) or _MERGED_PULL.search(body)
    # A merge's author is whoever pressed the button, not whoever wrote the change.
    account = _PRIVATE_EMAIL.fullmatch(email) if len(parents) < 2 else None
    login = account[1] if account else ""
    pull = int(number[1]) if number else None
    return Commit(sha, title.strip(), body, author, login, date, tuple(parents), pull)


class Undoing(Struct, frozen=True):
    """A commit that reverts a change, or reapplies one."""

    reapplies: bool
    partly: bool
    target: Commit | None  # what it undoes, when that is in the range
    pull: int | None  # what it undoes, by number; for a reapply that is the revert

    def __str__(self) -> str:
        name = f"#{self.pull}" if self.pull else ""
        if self.target:
            name = short_sha(self.target.sha) + (f" ({name})" if name else "")
        if self.reapplies:
            return f"reapplies what {name} reverted" if name else "reapplies a reverted change"
        return f"{'partly ' * self.partly}reverts {name or 'an earlier change'}"


def find_undoings(commits: Sequence[Commit]) -> dict[str, Undoing]:
    """Finds the reverts and reapplies, by their hash. `commits` are oldest first."""
    undoings = {}
    for position, commit in enumerate(commits):
        if kind := _UNDOING.match(commit.title):
            numbers = [int(n) for n in _NUMBER.findall(commit.title) if int(n) != commit.pull]
            pull = numbers[-1] if numbers else None
            earlier = reversed(commits[:position])
            target = next((other for other in earlier if _undoes(commit, pull, other)), None)
            reapplies = bool(kind["again"])
            if target and reapplies and target.sha not in undoings:
                target = None  # the original change, whose revert was not recognised
            number = target.pull if target else pull
            undoings[commit.sha] = Undoing(reapplies, bool(kind["partly"]), target, number)
    return undoings


def reversal_of(commit: Commit) -> Reversal | None:
    """What its title says beyond doubt. A lone number in a reapply may be the change's own."""
    if (undoing := find_undoings([commit]).get(commit.sha)) is None:
        return None
    if not undoing.reapplies:
        is_quoted = undoing.pull and ('"' in commit.title or _REVERTED_SHA.search(commit.body))
        return Reversal(partly=undoing.partly, pull=undoing.pull) if is_quoted else None
    numbers = {int(number) for number in _NUMBER.findall(commit.title)} - {commit.pull}
    return Reversal(reapplies=True, pull=undoing.pull if len(numbers) > 1 else None)


def _undoes(commit: Commit, pull: int | None, other: Commit) -> bool:
    if named := _REVERTED_SHA.findall(commit.body):
        return is_among(other.sha, named)
    one, two = (_UNDOING_WORDS.sub("", c.title).lower() for c in (commit, other))
    shared = min(len(one), len(two))
    alike = one == two or shared >= _SHORTEST_GIST and one[:shared] == two[:shared]
    return alike or pull is not None and other.pull == pull


def weigh_rewrites(
    commits: Sequence[Commit], versions: Mapping[str, Versions], sha: str
) -> dict[str, float]:
    """Weighs the commits after `sha`, by their hashes. `commits` are oldest first.

    One that reverts it, or puts one of its files back, weighs 1. The others that touch its files
    share a weight of 1. A file that most commits touch says little, so it gives only a little.
    """
    shas = [commit.sha for commit in commits]
    own = versions.get(sha, {})
    touches = Counter(path for files in versions.values() for path in files if path in own)
    common = {path for path, count in touches.items() if count > len(shas) / 2}
    shared = {
        later: paths
        for later in shas[shas.index(sha) + 1 :]
        if (paths := own.keys() & versions.get(later, {}).keys())
    }
    telling = [later for later, paths in shared.items() if paths - common]
    restorers = [
        later
        for later, paths in shared.items()
        if any(versions[later][path][1] == own[path][0] for path in paths)
    ]
    reverts = [
        later
        for later, undoing in find_undoings(commits).items()
        if undoing.target and undoing.target.sha == sha
    ]
    return (
        dict.fromkeys(shared, _COMMON_WEIGHT / len(shas))
        | {later: 1 / len(telling) for later in telling}
        | dict.fromkeys([*reverts, *restorers[:_MOST_RESTORERS]], 1.0)
    )
