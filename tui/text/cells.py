"""Small pieces of a line that several screens share."""

import re
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text

from perftriage.core.model.assessment import Spark
from perftriage.core.model.judgement import Verdict
from perftriage.core.text import one_line
from perftriage.tui import look

SPARK_WIDTH = 13
VERDICT_WIDTH = 14
_WIDEST_SPARK = 31
_SINCE_SHARE = 0.4
_ADDRESS = re.compile(r"https?://[!-~]+")


def fit(text: str, width: int) -> str:
    """Exactly `width` cells: padded, or cut with an ellipsis."""
    text = one_line(text)
    if cell_len(text) > width > 0:
        return set_cell_size(text, width - 1) + "…"
    return set_cell_size(text, max(width, 0))


def spread(left: Text, right: Text, width: int) -> Text:
    """One line with `right` at the right edge. `left` gives way."""
    left = left.copy()
    left.truncate(max(width - right.cell_len - 1, 0), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def rule(title: str | Text, width: int) -> Text:
    line = Text.assemble(("── ", look.QUIET), title, " ") if title else Text()
    line.append("─" * max(width - line.cell_len, 0), look.QUIET)
    return line


def verdict_cell(verdict: Verdict, width: int = VERDICT_WIDTH) -> tuple[str, str]:
    return f"{look.VERDICT_SIGNS[verdict]} {verdict}".ljust(width), look.VERDICT_STYLES[verdict]


def spark_width(spare: int) -> int:
    """How wide a sparkline is in a row that has `spare` more cells than it needs."""
    return min(SPARK_WIDTH + max(spare, 0) // 3, _WIDEST_SPARK)


def sparkline(spark: Spark, verdict: Verdict, width: int = SPARK_WIDTH) -> Text:
    """The history in exactly `width` cells, with a bar before the filed point."""
    if not spark.before and not spark.after:
        return Text("no history".center(width), look.QUIET)
    room = round(width * _SINCE_SHARE) if spark.after else 0
    before = spark.before[-(width - room - bool(room)) :]
    after = _resampled(spark.after, room)
    floor = min([*before, *after])
    earlier, later = ("".join(look.SPARKS[h - floor] for h in part) for part in (before, after))
    return Text.assemble(
        ((earlier + "│" * bool(room)).rjust(width - room), look.QUIET),
        (later, look.VERDICT_STYLES[verdict]),
    )


def _resampled(heights: bytes, cells: int) -> list[int]:
    """Stretch or thin the heights to fill the cells. The first and the last are always kept."""
    if len(heights) <= cells:
        return [heights[at * len(heights) // cells] for at in range(cells)]
    return [heights[round(at * (len(heights) - 1) / (cells - 1))] for at in range(cells)]


def link(text: str, address: str, style: str = "") -> Text:
    """A terminal hyperlink, if the address is a plain web address."""
    target = Style(link=address) if _ADDRESS.fullmatch(address) else Style()
    return Text.assemble((text, Style.parse(style or "none") + target))


def tab_line(titles: Sequence[str], current: int) -> Text:
    """The current tab is in brackets, which are also the keys that change it."""
    line = Text()
    for index, title in enumerate(titles):
        if index == current:
            line.append(f"[{title}]", look.HEADING)
        else:
            line.append(f" {title} ", look.QUIET)
        line.append(" ")
    return line


def short_name(name: str, width: int, others: Sequence[str] = ()) -> str:
    """A test's name within `width`, keeping what tells it from the `others`.

    Namespaces go first, then the parameters that every namesake shares, then the middle.
    """
    if cell_len(name) <= width:
        return name
    head, bracket, parameters = name.partition("(")
    parts = re.split(r"\.(?![^<]*>)", head)
    rivals = [other for other in others if other != name]
    keep = 2
    while keep < len(parts) and _has_ending(rivals, ".".join(parts[-keep:]) + bracket + parameters):
        keep += 1
    short_head = ".".join(parts[-keep:])
    if cell_len(short_head + bracket + parameters) > width and parameters.endswith(")"):
        namesakes = [other for other in rivals if other.startswith(head + bracket)]
        parameters = _telling_parameters(parameters[:-1], namesakes, len(head) + 1) + ")"
    return _without_middle(short_head, bracket + parameters, width)


def with_short_names(sentence: str, names: Sequence[str], width: int) -> str:
    """The sentence, with each of the tests that it names cut to `width`."""
    for name in sorted(names, key=len, reverse=True):
        if name in sentence:
            sentence = sentence.replace(name, short_name(name, width, names))
    return sentence


def _has_ending(names: Sequence[str], ending: str) -> bool:
    return any(name.endswith(ending) for name in names)


def _telling_parameters(parameters: str, namesakes: Sequence[str], start: int) -> str:
    if not namesakes:
        return parameters
    shared = set(parameters.split(", ")).intersection(
        *(other[start:-1].split(", ") for other in namesakes)
    )
    telling = [part for part in parameters.split(", ") if part not in shared]
    return ("…" if shared else "") + ", ".join(telling)


def _without_middle(head: str, tail: str, width: int) -> str:
    excess = len(head) + len(tail) - width
    if excess <= 0:
        return head + tail
    essential = re.search(r"(<.*>)?\.[^.]*$", head)
    needed = len(essential[0]) + 1 if essential else len(head)
    if needed + len(tail) > width:
        # Values tell cases apart better than the names of their parameters do.
        tail = re.sub(r"(\w{3})\w+: ", r"\1:", tail)
    room = max(width - len(tail), min(needed, width // 3))
    if len(head) > room:
        head = "…" + head[len(head) - room + 1 :]
    if len(head) + len(tail) > width:
        half = max(width - len(head) - 1, 0) // 2
        tail = tail[:half] + "…" + tail[len(tail) - half :]
    return head + tail
