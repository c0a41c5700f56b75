"""One row of a results table, in Markdown or as copied from a browser."""

import re

from msgspec import Struct

from perftriage.core.intake.markup import escape, split_anchor, split_cells, split_link, unescape
from perftriage.core.units import Quantity, parse_quantity

DEFAULT_COUNTER = "Duration of single invocation"
EM_DASH = " — "  # stands before a row's counter, where older rows have a hyphen
_SPELT_EM_DASH = re.compile(r" &(?:mdash|#8212|#[xX]2014); ")
_SOURCE_LINK = "Benchmark Source"
_QUERY_LINK = "ADX "
_ITEM_END = re.compile(r"</li>|<br ?/?>")
_LIST_TAGS = re.compile(r"</?(?:ul|li)>")
# The memo sign before the source link arrives as itself, as "??" or as mojibake.
_PASTED_LINKS = re.compile(
    rf"(?:^| )(?:\S{{0,6}} ?[-—] {_SOURCE_LINK}|{_QUERY_LINK}[-—] Test Multi)"
)
_SPACED_VALUES = re.compile(
    r"(?:^|\s)([\d.,]{1,24} [^\W\d]{1,5})\s{1,99}([\d.,]{1,24} [^\W\d]{1,5})\s{1,99}[\d.]"
)
_SPELT_UNIT = re.compile(r"(\S{1,40}) <code>([^<]*)</code>")


class ResultRow(Struct, frozen=True):
    label: str  # still escaped, so that a dash in a name differs from the one before the counter
    baseline: str = ""
    compare: str = ""
    history_url: str = ""
    source_url: str = ""
    query_url: str = ""


def result_row(name: str, baseline: str, compare: str, history_url: str = "") -> ResultRow:
    """A row for a name that is whole, and not escaped."""
    return ResultRow(f"{escape(name)} - {DEFAULT_COUNTER}", baseline, compare, history_url)


def is_link_line(line: str) -> bool:
    """Browsers may put each item of a row's first cell on a line of its own."""
    return _PASTED_LINKS.match(line) is not None


def split_row(line: str) -> list[str]:
    """The cells. Names and links in the first one may hold pipes that nobody escaped."""
    end = _first_cell_end(line)
    if end:
        rest = split_cells("|" + line[end:])
        return [line[:end].removeprefix("|") + rest[0], *rest[1:]]
    cells = split_cells(line)
    if len(cells) < 3 and (values := _SPACED_VALUES.search(line)):
        return [line[: values.start()].strip(), values[1], values[2]]
    depth = 0
    for count, cell in enumerate(cells[:-2], 1):
        depth += cell.count("(") - cell.count(")")
        if depth <= 0:
            return ["|".join(cells[:count]), *cells[count:]]
    return cells


def _first_cell_end(line: str) -> int:
    if (end := line.rfind("</ul>")) >= 0:
        return end + len("</ul>")
    if line.lstrip("| ").startswith("<a ") and (end := line.find("</a>")) >= 0:
        return end + len("</a>")
    middle = line.find("](")
    if middle < 0 or not line.lstrip("| ").startswith("["):
        return 0
    marks = (">)",) if line.startswith("](<", middle) else (") |", ")|")
    return next((at + len(m.rstrip(" |")) for m in marks if (at := line.find(m, middle)) >= 0), 0)


def read_row(first_cell: str, baseline: str = "", compare: str = "") -> ResultRow:
    items = [_LIST_TAGS.sub("", item).strip() for item in _ITEM_END.split(first_cell)]
    label, history_url = split_link(items[0])
    if EM_DASH not in label and split_anchor(items[0]):
        label = _SPELT_EM_DASH.sub(EM_DASH, label)
    if "<li>" not in first_cell and (pasted := _PASTED_LINKS.search(label)):
        label = label[: pasted.start()]
    links = [split_link(item) for item in items[1:]]
    return ResultRow(
        label.replace("\\|", "|").removeprefix("• ").strip(),
        baseline,
        compare,
        history_url,
        next((url for text, url in links if _SOURCE_LINK in text), ""),
        next((url for text, url in links if text.startswith(_QUERY_LINK)), ""),
    )


def read_value(cell: str) -> Quantity | None:
    if spelt := _SPELT_UNIT.fullmatch(cell):
        number = parse_quantity(spelt[1])
        return Quantity(number.value, unescape(spelt[2])) if number else None
    # Windows-1252 has no Greek μ, and an editor that saves in it leaves a question mark.
    return parse_quantity(unescape(cell).strip("*`").replace(" ?s", " μs"))
