"""A report's content, apart from its format. A bare string is outside text like any other."""

from collections.abc import Sequence
from typing import NamedTuple

from perftriage.core.model.issue import IssueRef


class Name(NamedTuple):
    """Shown verbatim, as code."""

    text: str


class Commit(NamedTuple):
    sha: str


Part = str | Name | Commit | IssueRef
Line = Sequence[Part]


class Item(NamedTuple):
    line: Line
    details: Sequence[Line] = ()


class Row(NamedTuple):
    test: str
    verdict: str
    figures: Sequence[str]


class Figures(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Row]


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

    rule: str
    reason: str
    steps: Sequence[str] = ()
