"""Commits, their diffs, and a ranking of them."""

from collections import Counter
from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.filing import CommitRange
from perftriage.core.model.suspects import Relevance, Shortlist, Suspect

_SHORTLISTED = 5


class FileChange(Struct, frozen=True):
    path: str
    added: int = 0
    deleted: int = 0
    status: str = "modified"  # or added, removed, renamed
    old_path: str = ""  # before a rename
    binary: bool = False
    symbols: tuple[str, ...] = ()  # the functions and types that it changes
    environment: str = ""  # a line that it adds, and that picks a runtime, a compiler or a machine

    @property
    def lines(self) -> int:
        return self.added + self.deleted


class FileDiff(Struct, frozen=True):
    change: FileChange
    patch: str = ""  # from the first hunk header on
    note: str = ""  # why the patch is missing or cut short


class Commit(Struct, frozen=True):
    """Its files are what it changes against its first parent."""

    sha: str
    title: str  # for a merge, the title of what was merged
    body: str = ""
    author: str = ""  # a name, for reading
    login: str = ""  # the author's account, where that is certain
    date: float = 0.0
    parents: tuple[str, ...] = ()
    pull: int | None = None
    files: tuple[FileChange, ...] | None = None  # None until they have been read
    labels: tuple[str, ...] = ()  # its pull request's, where they are known


class SuspectStatus(StrEnum):
    """What is known about a candidate, in the order of a ranking."""

    CONFIRMED = "confirmed"
    MEASURED = "measured"
    GUESSED = "guessed"
    OUTSIDE = "outside"  # filed, but not in the part of the range where the step lies
    CLEARED = "cleared"


_AFFECTS = {
    Relevance.RELEVANT: "this config",
    Relevance.SHARED: "any config",
    Relevance.IRRELEVANT: "unrelated",
}


class RankedCommit(Struct, frozen=True):
    commit: Commit
    position: int  # in the range, the oldest first
    score: float
    reasons: tuple[str, ...]
    relevance: Relevance = Relevance.SHARED
    standing: SuspectStatus = SuspectStatus.GUESSED
    areas: tuple[str, ...] = ()
    matching: tuple[str, ...] = ()  # the paths that match the test, the best first

    @property
    def mark(self) -> str:
        """What is known of it; or, of a guess, what its files could affect."""
        return _AFFECTS[self.relevance] if self.standing is SuspectStatus.GUESSED else self.standing

    def file_order(self, file: FileChange) -> int:
        """A sort key that puts the matching files first."""
        return self.matching.index(file.path) if file.path in self.matching else len(self.matching)


class Ranking(Struct, frozen=True):
    range: CommitRange
    tests: tuple[str, ...]  # FiledTest ids
    candidates: tuple[RankedCommit, ...]  # the whole range, the best first
    stands_out: bool
    advice: str  # one sentence: how far to trust it, and what to do next
    outside: tuple[str, ...] = ()  # suspects outside the range, a sentence each
    notes: tuple[str, ...] = ()  # what could not be read
    can_fetch: bool = False  # the clone lacks something that a fetch would bring

    @property
    def usual_mark(self) -> str:
        """The guess that most of its commits share, which says nothing of any one. Or ""."""
        guesses = Counter(c.mark for c in self.candidates if c.standing is SuspectStatus.GUESSED)
        most = max(len(self.candidates) / 2, 2)
        return next((mark for mark, count in guesses.items() if count > most), "")

    def shortlist(self) -> Shortlist:
        open_ones = [
            Suspect(c.commit.sha, c.commit.title, c.score, c.reasons, c.relevance)
            for c in self.candidates
            if c.standing not in (SuspectStatus.OUTSIDE, SuspectStatus.CLEARED)
        ]
        best = tuple(open_ones[:_SHORTLISTED])
        size = len(self.candidates)
        return Shortlist(self.range, self.tests, size, best, self.stands_out, self.outside)


class BenchmarkSource(Struct, frozen=True):
    path: str
    text: str
    first_line: int = 1  # of the benchmark itself, counted from 1
    last_line: int = 1
    address: str = ""  # if it was found in a clone: "owner/name/blob/SHA/path#L1-L9"
