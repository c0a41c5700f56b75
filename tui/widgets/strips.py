"""Text to strips. Every line of the console passes here, and loses its control characters."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from perftriage.core.text import one_line, printable

_LEAD = re.compile(r" *(?:! |• |\d\d?\. |\S.{0,16}?  +)?")


def to_strip(
    line: Text, width: int, console: Console, base: Style, over: Style | None = None
) -> Strip:
    style = base + console.get_style(line.style, default=Style()) if line.style else base
    safe = one_line(line.plain)
    if safe != line.plain:
        line = Text(safe, spans=line.spans)
    pieces = [(text, style + own + over) for text, own, _ in line.render(console)]
    pieces.append((" " * max(width - line.cell_len, 0), base + over))
    return Strip(_joined(pieces)).adjust_cell_length(width, base + over)


def _joined(pieces: Iterable[tuple[str, Style]]) -> list[Segment]:
    """Each change of style costs some 40 bytes on the wire, and a space needs none."""
    segments: list[Segment] = []
    for text, style in pieces:
        last = segments[-1] if segments else None
        if not text:
            continue
        if last is None or last.style is None:
            segments.append(Segment(text, style))
        elif last.style == style or (text.isspace() and _same_ground(last.style, style)):
            segments[-1] = Segment(last.text + text, last.style)
        elif last.text.isspace() and _same_ground(last.style, style):
            segments[-1] = Segment(last.text + text, style)
        else:
            segments.append(Segment(text, style))
    return segments


@lru_cache(1024)
def _same_ground(one: Style, other: Style) -> bool:
    """Whether a space looks the same in both."""
    shows = (
        style.reverse or style.underline or style.strike or style.link for style in (one, other)
    )
    return one.bgcolor == other.bgcolor and not any(shows)


def paragraphs(text: str, style: str = "", indent: int = 0) -> list[Text]:
    """Outside text as lines, ready for `wrap`."""
    lines = printable(text).expandtabs(4).split("\n")
    return [Text(" " * indent + line, style) for line in lines]


def wrap(lines: Iterable[Text], width: int, console: Console) -> Iterator[Text]:
    """Break long lines between words. The rest lines up after an indent, a bullet or a label."""
    for line in lines:
        if line.cell_len <= width or line.no_wrap:
            yield line
            continue
        lead = _LEAD.match(line.plain)
        margin = line[: min(lead.end() if lead else 0, width // 2)]
        for part in line[len(margin) :].wrap(console, max(width - margin.cell_len, 1)):
            yield Text.assemble(margin, part)
            margin = Text(" " * margin.cell_len)
