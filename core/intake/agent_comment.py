"""The earlier PerfTriageAgent's comment, in Markdown or as copied from a browser."""

import json
import re
from collections.abc import Iterator
from itertools import islice

import msgspec
from msgspec import Struct

from perftriage.core.intake.markup import (
    excerpt,
    heading_text,
    is_rule,
    own_lines,
    split_cells,
    unescape,
)
from perftriage.core.intake.rows import read_value
from perftriage.core.intake.runs import is_hash
from perftriage.core.intake.sections import MOST_ROWS
from perftriage.core.model.filing import (
    CommitRange,
    Config,
    FiledTest,
    OpinionBisection,
    OpinionRow,
    SecondOpinion,
)
from perftriage.core.units import Quantity, parse_quantity

_HEADING = re.compile(
    r"^[^\w\n>]{0,16}(?:\S{1,6} )?Automated Triage Analysis[ *\t]*$", re.MULTILINE
)
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\(https?://[^()\s\[]{1,400}\)")
_FIELD = re.compile(r"\W{0,12}([A-Z][\w /]{1,30}): (.+)")
_HASH = re.compile(r"\b[0-9a-f]{7,40}\b")
_RANGE = re.compile(r"([0-9a-f]{7,40})\W{1,8}([0-9a-f]{7,40})\b")
_RULE = re.compile(r"\bR\d_[a-z_]{1,40}")
_NUMBERED = re.compile(r"\d{1,2}\. (.+)")
_SCHEMA = re.compile(r'\{\s{0,99}"schemaVersion"')
_DECORATION = re.compile(r"^[^A-Za-z]+")
_LONGEST_LINE = 4000
_COLUMNS = {"Test Name": "Test", "?%": "Δ%"}  # Windows-1252 has no Δ

_Table = list[dict[str, str]]


class _Entry(Struct, rename="camel"):
    test: str
    baseline: float | None = None
    compare: float | None = None
    percent_delta: float | None = None
    is_noise: bool | None = None
    likely_commit: str | None = None


class _Summary(Struct, rename="camel"):
    issue: int | None = None
    baseline_commit: str | None = None
    compare_commit: str | None = None
    regressions: list[_Entry] = []
    next_actions: list[str] = []


def split_off_opinion(text: str) -> tuple[str, str]:
    """The text before the agent's comment, and that comment. Either may be empty."""
    heading = _HEADING.search(text) if "Automated Triage Analysis" in text else None
    return (text[: heading.start()], text[heading.start() :]) if heading else (text, "")


class AgentComment:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lines = [_plain(line) for line in own_lines(text) if line and not is_rule(line)]
        self._summary = _read_summary(text)
        self._fields: dict[str, str] = {}
        for line in self._lines:
            for part in line.split(" | ") if "Queue:" in line else (line,):
                if field := _FIELD.match(part):
                    self._fields.setdefault(field[1], field[2].strip())

    @property
    def issue_number(self) -> int | None:
        number = re.search(r"#([0-9]{1,9})\b", self._fields.get("Issue", ""))
        return self._summary.issue or (int(number[1]) if number else None)

    @property
    def labels(self) -> tuple[str, ...]:
        names = (name.strip() for name in self._fields.get("Labels", "").split(","))
        return tuple(name for name in names if name)

    def opinion(self) -> SecondOpinion:
        rule = _RULE.search(
            self._fields.get("Rule") or self._fields.get("Proposed Next Actions", "")
        )
        rows = self._rows()
        causes = (
            _first_hash(self._fields.get("Likely Cause", "")),
            *(r.likely_commit for r in rows),
        )
        return SecondOpinion(
            summary=self._fields.get("Summary", ""),
            finding_confidence=self._score("Finding Confidence"),
            regression_confidence=self._score("Regression Confidence"),
            likely_commit=next(filter(None, causes), ""),
            rows=rows,
            bisections=tuple(
                OpinionBisection(
                    row["Test"],
                    _DECORATION.sub("", row.get("Status", "")),
                    _first_hash(row.get("Culprit Commit", "")),
                )
                for row in self._table("Test", "Status")
            ),
            rule=rule[0] if rule else "",
            actions=self._actions(),
        )

    def tests(self) -> tuple[list[FiledTest], list[str]]:
        """The tests as the agent printed them, and the rows that could not be read."""
        printed = [
            (row["Test"], read_value(row.get("Baseline", "")), read_value(row.get("Compare", "")))
            for row in self._table("Test", "Baseline")
        ] or [
            (entry.test, _unitless(entry.baseline), _unitless(entry.compare))
            for entry in self._summary.regressions[:MOST_ROWS]
        ]
        system, _, arch = self._fields.get("OS/Arch", "").partition("/")
        config = Config(system, arch, self._fields.get("Queue", "").partition(" ")[0])
        commits = self._range()
        tests, problems = [], []
        for name, baseline, compare in printed:
            if name and baseline and compare and baseline.unit == compare.unit:
                tests.append(FiledTest(name, baseline, compare, commits, config))
            else:
                problems.append(f"The row {excerpt(name)} of the agent's table was not read.")
        return tests, problems

    def _range(self) -> CommitRange | None:
        ends = (self._summary.baseline_commit or "", self._summary.compare_commit or "")
        if all(map(is_hash, ends)):
            return CommitRange(ends[0].lower(), ends[1].lower())
        printed = _RANGE.match(self._fields.get("Commits", ""))
        return CommitRange(printed[1], printed[2]) if printed else None

    def _score(self, name: str) -> int | None:
        score = re.match(r"([1-5])/5", self._fields.get(name, ""))
        return int(score[1]) if score else None

    def _rows(self) -> tuple[OpinionRow, ...]:
        entries = self._summary.regressions
        causes = {entry.test: _first_hash(entry.likely_commit or "") for entry in entries}
        return tuple(
            OpinionRow(
                row["Test"],
                change.value if (change := parse_quantity(row.get("Δ%", ""))) else None,
                {"Y": True, "N": False}.get(row.get("Noise?", "").replace("N/A", "")[:1]),
                row.get("Assessment", ""),
                causes.get(row["Test"], ""),
            )
            for row in self._table("Test", "Baseline")
        ) or tuple(
            OpinionRow(entry.test, entry.percent_delta, entry.is_noise, "", causes[entry.test])
            for entry in entries
        )

    def _actions(self) -> tuple[str, ...]:
        proposed = [
            f"{row['Action']}: {row['Details']}" if row.get("Details") else row["Action"]
            for row in self._table("#", "Action")
        ]
        return tuple(proposed or self._summary.next_actions or self._recommended())

    def _recommended(self) -> Iterator[str]:
        if "Recommended Actions" in self._lines:
            for line in self._lines[self._lines.index("Recommended Actions") + 1 :]:
                if not (item := _NUMBERED.match(line)):
                    return
                yield item[1]

    def _table(self, *opening: str) -> _Table:
        """The rows of the first table whose header starts with these two columns."""
        lines = map(split_cells, self._lines)
        for cells in lines:
            header = [_COLUMNS.get(cell, cell) for cell in cells]
            if tuple(header[:2]) == opening:
                break
        else:
            return []
        rows = []
        for cells in islice(lines, MOST_ROWS):
            if len(cells) < 3:
                break
            rows.append(dict(zip(header, cells, strict=False)))
        return rows


def _plain(line: str) -> str:
    line = line[:_LONGEST_LINE]
    if not line.startswith(("#\t", "# |")):
        line = heading_text(line)
    return unescape(_LINK.sub(r"\1", line).replace("**", "").replace("`", ""))


def _first_hash(text: str) -> str:
    found = _HASH.search(text)
    return found[0] if found else ""


def _unitless(value: float | None) -> Quantity | None:
    return None if value is None else Quantity(value, None)


def _read_summary(text: str) -> _Summary:
    """The perf-triage-v1 document. The table says most of it again, so a bad one is ignored."""
    opening = _SCHEMA.search(text)
    if opening is None:
        return _Summary()
    try:
        document, _ = json.JSONDecoder().raw_decode(text[opening.start() :].replace("\xa0", " "))
        summary = msgspec.convert(document, _Summary)
        return msgspec.json.decode(msgspec.json.encode(summary), type=_Summary)  # NaN is null
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return _Summary()
