"""A report's content, apart from its format. A bare string is outside text like any other."""

from collections.abc import Sequence
from typing import NamedTuple

from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import Rule


class Code(NamedTuple):
    """Shown verbatim, as code."""

    text: str


class CommitLink(NamedTuple):
    sha: str


Part = str | Code | CommitLink | IssueRef
Line = Sequence[Part]


class Item(NamedTuple):
    line: Line
    details: Sequence[Line] = ()


class TestRow(NamedTuple):
    test: str
    verdict: str
    figures: Sequence[str]


class Figures(NamedTuple):
    header: Sequence[str]
    rows: Sequence[TestRow]


class Section(NamedTuple):
    title: str
    items: Sequence[Item] = ()
    figures: Figures | None = None
    note: str = ""


class Document(NamedTuple):
    title: str
    summary: Line
    sections: Sequence[Section]


class Proposal(NamedTuple):
    """The proposed plan, in words."""

    rule: Rule
    reason: str
    steps: Sequence[str] = ()
