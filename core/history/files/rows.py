"""Rows of test, commit, date, value and unit, whether a table or JSON Lines held them."""

import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any, NamedTuple

from perftriage.core.history.files.cells import (
    find_date_order,
    find_decimal_mark,
    parse_date,
    parse_number,
    plain_with_comma,
)
from perftriage.core.history.files.collector import (
    LARGEST_VALUE,
    Collector,
    Measure,
    ResultFile,
    RunInfo,
    Track,
    field_key,
    located,
    quoted,
)
from perftriage.core.history.files.result_format import ResultText
from perftriage.core.model.filing import Config
from perftriage.core.model.scan import DateOrder, DecimalMark
from perftriage.core.settings.history import FileSettings
from perftriage.core.units import canonical_unit

# The name that the manual gives comes first, and wins when a table has two of them.
_NAMES = {
    "test": ("test", "testname", "benchmark", "benchmarkname", "name"),
    "value": ("value", "result"),
    "commit": ("commit", "commitsha", "commithash", "commitid", "sha", "hash", "revision"),
    "date": ("date", "datetime", "timestamp"),
    "unit": ("unit", "units"),
    "config": ("config", "configuration"),
    "higher_is_better": ("higherisbetter",),
    "branch": (
        *("branch", "ref", "gitbranch", "branchname", "gitbranchname", "commitbranch"),
        *("cibranch", "cicommitbranch", "vcsbranch", "sourcebranch", "headbranch"),
    ),
    "os": ("os", "platform"),
    "arch": ("arch", "architecture"),
    "parameters": ("parameters", "params"),
    "machine": ("machine", "host", "hostname", "runner"),
    "variant": ("variant", "environment", "env", "scenario", "compiler", "threads", "size"),
    "dirty": ("dirty", "isdirty", "gitdirty"),
}
# Columns that tell series of one name apart, with the name of each in a configuration.
ORIGINS = {"os": "OS"} | {
    name: name.title() for name in ("branch", "arch", "parameters", "machine", "variant")
}
COLUMNS = tuple(_NAMES)
# Words for what comes of a run, or counts it. Such a column never says what was measured.
_OUTCOME = re.compile(
    r"(?<![a-z])(?:mean|median|avg|min|max|std\w*|sd|err(?:or)?s?|range|iter\w*|samples?|rounds?"
    r"|loops?|rep(?:s|eat\w*|etition\w*)?|runs?|trial|outliers?|status|rank|ratio|alloc\w*|gen\d"
    r"|p\d\d|extra|message|author|url|notes?|comments?)(?![a-z])",
    re.IGNORECASE,
)
_MOST_OTHERS = 16
_LONGEST_HEADING = 80
_REMARK = re.compile(r"[(\[]([^()\[\]]*)[)\]]\W*$")
Row = Sequence[Any]  # text, except that JSON's value may be a number
Reject = Callable[[int, str], None]  # a line, and what is wrong with it

_CHUNK = 65_536
_LONGEST_CELL = 2000
_SAMPLED_ROWS = 1000
_MOST_LABELS = 20
_LONGEST_LABEL = 100
# Colour codes, padding and zero-width marks, which would split one test into two that look alike.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00\u200b\ufeff]")
_REMARKS = ("#", "```")
_TRUTHS = {
    "": None,
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "wahr", "vrai"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "falsch", "faux"), False),
}


class Header(NamedTuple):
    positions: dict[str, int]  # of the COLUMNS that it has
    width: int
    unit: str = ""  # from a heading such as "Value (ms)"
    repeated: str = ""  # a column that it has twice
    others: tuple[tuple[str, int], ...] = ()  # unknown columns that may tell series apart

    @property
    def is_complete(self) -> bool:
        return "test" in self.positions and "value" in self.positions


def read_header(cells: Iterable[str], fields: Sequence[str] = ()) -> Header:
    """`fields` are the columns that the settings name."""
    headings = [cell[:_LONGEST_HEADING] for cell in cells]
    names = [re.sub(r"[\W_]", "", _REMARK.sub("", heading).lower()) for heading in headings]
    positions = {}
    for column, spellings in _NAMES.items():
        if found := next((name for name in spellings if name in names), None):
            positions[column] = names.index(found)
    remark = _REMARK.search(headings[positions["value"]]) if "value" in positions else None
    repeated = next((column for column, at in positions.items() if names.count(names[at]) > 1), "")
    unit, known = remark[1].strip() if remark else "", set(positions.values())
    others = [
        (" ".join(heading.split()), at)
        for at, heading in enumerate(headings)
        if at not in known and names[at] and not _OUTCOME.search(heading)
    ]
    wanted = set(map(field_key, fields))
    named = [(heading, at) for at, heading in enumerate(headings) if field_key(heading) in wanted]
    others = named + [other for other in others if field_key(other[0]) not in wanted]
    return Header(positions, len(headings), unit, repeated, tuple(others[:_MOST_OTHERS]))


class Rows(NamedTuple):
    header: Header
    # Gives each row with its line. It is called again to look ahead at a column.
    read: Callable[[Reject], Iterator[tuple[int, Row]]]
    delimiter: str = ""
    decimal: DecimalMark | None = None  # where the format leaves no choice


class _BadRowError(Exception):
    pass


def collect_rows(rows: Rows, source: ResultText, into: Collector) -> None:
    _RowReader(rows, source.file, source.options, into).read()


class _RowReader:
    def __init__(
        self, rows: Rows, file: ResultFile, options: FileSettings, into: Collector
    ) -> None:
        self._rows, self._file, self._into = rows, file, into
        self._at = rows.header.positions
        self._date_order = options.dates
        self._decimal = (
            options.decimal
            or rows.decimal
            or find_decimal_mark(self._column("value"), rows.delimiter, file, into)
        )
        self._filled: dict[str, bool] = {}
        self._measure_cells = self._getter("test", "unit", "config", "higher_is_better")
        wanted, columns = set(map(field_key, options.fields)), rows.header.others
        self._fields = [(key, at) for name, at in columns if (key := field_key(name)) in wanted]
        self._others = [
            (name, at)
            for name, at in columns
            if field_key(name) not in wanted and self._has_labels(at)
        ]
        others = [at for _, at in (*self._others, *self._fields)]
        self._run_cells = self._getter("commit", "date", "dirty", *ORIGINS, others=others)
        self._tracks: dict[object, tuple[Track, float]] = {}
        self._runs: dict[object, int] = {}

    def read(self) -> None:
        """Add every row. Nearly all repeat cells that were checked before, and skip the checks."""
        tracks, measure_cells = self._tracks, self._measure_cells
        runs, run_cells = self._runs, self._run_cells
        width, value_at = self._rows.header.width, self._at["value"]
        plain = float if self._decimal == "point" else plain_with_comma
        for line, row in self._rows.read(self._reject):
            try:
                track, factor = tracks[measure_cells(row)]
                run = runs[run_cells(row)]
                value = plain(row[value_at]) * factor
            except (LookupError, ValueError):
                self._read_carefully(line, row)
                continue
            if len(row) <= width and -LARGEST_VALUE < value < LARGEST_VALUE:
                track.runs.append(run)
                track.values.append(value)
            else:
                self._read_carefully(line, row)

    def _read_carefully(self, line: int, row: Row) -> None:
        row = [*row, *[""] * (self._rows.header.width - len(row))]
        try:
            self._add(line, row)
        except _BadRowError as error:
            filled = [text for cell in row if (text := str(cell).strip())]
            is_remark = str(row[0]).startswith(_REMARKS) and row[self._at["value"]] == ""
            if filled and not is_remark and not read_header(filled).is_complete:
                self._reject(line, str(error))

    def _add(self, line: int, row: Row) -> None:
        width = self._rows.header.width
        if any(cell.strip() for cell in row[width:]):
            raise _BadRowError(
                f"it has {len(row)} cells under {width} headings. "
                "Put quotes around a cell that holds the separator."
            )
        number, own_unit = self._number(row[self._at["value"]])
        run = self._runs.get(self._run_cells(row))
        if run is None:
            run = self._runs[self._run_cells(row)] = self._run(line, row)
        key = (self._measure_cells(row), own_unit) if own_unit else self._measure_cells(row)
        if key not in self._tracks:
            self._tracks[key] = self._track(line, row, own_unit)
        track, factor = self._tracks[key]
        track.runs.append(run)
        track.values.append(number * factor)

    def _number(self, cell: str | float) -> tuple[float, str]:
        if isinstance(cell, str) and not cell.strip():
            raise _BadRowError("it has no value. Fill it in or remove the row.")
        try:
            number, unit = (
                parse_number(cell, self._decimal) if isinstance(cell, str) else (cell, "")
            )
        except ValueError:
            raise _BadRowError(
                f"the value {quoted(cell)} is not a number with a decimal {self._decimal}. "
                "Correct it or remove the row."
            ) from None
        if not abs(number) < LARGEST_VALUE:
            raise _BadRowError(f"the value {quoted(cell)} is out of range. Correct it.")
        return number, unit

    def _run(self, line: int, row: Row) -> int:
        commit, date = self._needed(row, "commit"), self._needed(row, "date")
        try:
            moment = parse_date(date, lambda: self._order(line, date)) if date else self._file.date
        except ValueError:
            raise _BadRowError(f"{quoted(date)} is not a date. Write it as 2026-01-31.") from None
        origin = tuple((ORIGINS[name], text) for name in ORIGINS if (text := self._text(row, name)))
        is_dirty = bool(_TRUTHS.get(self._text(row, "dirty").lower()))
        others, fields = (
            tuple((name, " ".join(row[at][:_LONGEST_LABEL].split())) for name, at in columns)
            for columns in (self._others, self._fields)
        )
        run = RunInfo(
            commit, moment, origin=origin, is_dirty=is_dirty, others=others, fields=fields
        )
        return self._into.run_index(run, self._file)

    def _track(self, line: int, row: Row, own_unit: str) -> tuple[Track, float]:
        test, stated = self._text(row, "test"), self._text(row, "unit") or self._rows.header.unit
        if not test:
            raise _BadRowError("it names no test. Fill it in or remove the row.")
        if stated.replace(".", "").isdigit():
            raise _BadRowError(f"its unit is {quoted(stated)}. Put quotes around a value's comma.")
        if own_unit and stated and canonical_unit(own_unit) != canonical_unit(stated):
            raise _BadRowError(f"it has two units, {own_unit} and {quoted(stated)}. Keep one.")
        direction = self._text(row, "higher_is_better")
        if direction.lower() not in _TRUTHS:
            raise _BadRowError(f"higher_is_better is {quoted(direction)}. Write true or false.")
        unit, factor = canonical_unit(own_unit or stated)
        measure = Measure(test, Config(queue=self._text(row, "config")), unit)
        track = self._into.track(measure, self._file, line)
        if (higher := _TRUTHS[direction.lower()]) is not None:
            if track.higher_is_better not in (None, higher):
                raise _BadRowError("higher_is_better differs from this test's earlier rows.")
            track.higher_is_better = higher
        return track, factor

    def _text(self, row: Row, column: str) -> str:
        text: str = row[self._at[column]].strip() if column in self._at else ""
        if len(text) > _LONGEST_CELL:
            raise _BadRowError(f"its {column} is over {_LONGEST_CELL:,} characters. Shorten it.")
        if "\n" in text:
            raise _BadRowError(f"its {column} runs over several lines. Check the quotes.")
        return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())

    def _needed(self, row: Row, column: str) -> str:
        """The text of a column that may be empty throughout, but not here and there."""
        text = self._text(row, column)
        if not text and column in self._at:
            if column not in self._filled:
                self._filled[column] = any(cell.strip() for _, cell in self._column(column))
            if self._filled[column]:
                raise _BadRowError(f"it has no {column}. Fill it in or remove the row.")
        return text

    def _order(self, line: int, date: str) -> DateOrder:
        if self._date_order is None:
            self._date_order = find_date_order(self._column("date"), (line, date), self._file)
        return self._date_order

    def _column(self, name: str) -> Iterator[tuple[int, str]]:
        at = self._at[name]
        for line, row in self._rows.read(lambda line, reason: None):
            if at < len(row) and isinstance(row[at], str):
                yield line, row[at]

    def _has_labels(self, at: int) -> bool:
        """Whether a column repeats a few values, unlike one of figures."""
        rows = islice(self._rows.read(lambda line, reason: None), _SAMPLED_ROWS)
        return len({row[at] for _, row in rows if at < len(row)}) <= _MOST_LABELS

    def _getter(self, *names: str, others: Sequence[int] = ()) -> Callable[[Row], object]:
        positions = [*(self._at[name] for name in names if name in self._at), *others]
        return itemgetter(*positions) if positions else lambda row: None

    def _reject(self, line: int, reason: str) -> None:
        self._into.complain(f"{located(self._file.path, line)}: {reason}")


def lines_of(text: str) -> Iterator[str]:
    """Like splitlines(keepends=True), but only at newlines and without a copy of the whole."""
    return chain.from_iterable(map(io.StringIO, _chunks(text)))


def _chunks(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        stop = text.find("\n", start + _CHUNK) + 1 or len(text)
        yield text[start:stop]
        start = stop
