"""The part of a ranking that an assessment keeps."""

from enum import StrEnum

from msgspec import Struct

from perftriage.core.model.filing import CommitRange


class Relevance(StrEnum):
    RELEVANT = "Relevant"
    SHARED = "Shared"
    IRRELEVANT = "Irrelevant"


class Suspect(Struct, frozen=True):
    sha: str
    title: str
    score: float
    reasons: tuple[str, ...] = ()
    relevance: Relevance = Relevance.SHARED


def as_sentence(reasons: tuple[str, ...]) -> str:
    said = "; ".join(reasons)
    return said and f"{said[0].upper()}{said[1:]}."


class Shortlist(Struct, frozen=True):
    """The best few commits of one range. A rank is a guess."""

    range: CommitRange
    tests: tuple[str, ...]  # FiledTest ids
    range_size: int
    suspects: tuple[Suspect, ...]
    stands_out: bool = False  # the first is well ahead of the rest
    outside: tuple[str, ...] = ()  # suspects outside the range, a sentence each
    area_label: str | None = None  # for a hand-over by range; None until it was looked up
