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
        return Text(("no history" if width >= 10 else "none").center(width), look.QUIET)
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


def tab_line(titles: Sequence[str], current: int, gap: str = " ") -> Text:
    """The current tab is in brackets, which are also the keys that change it."""
    line = Text()
    for index, title in enumerate(titles):
        if index == current:
            line.append(f"[{title}]", look.HEADING)
        else:
            line.append(f" {title} ", look.QUIET)
        line.append(gap)
    return line
