"""Text to strips. Every line of the console passes here, and loses its control characters."""

from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from perftriage.core.text import one_line, printable


def to_strip(
    line: Text, width: int, console: Console, base: Style, over: Style | None = None
) -> Strip:
    style = base + console.get_style(line.style, default=Style()) if line.style else base
    segments = [
        Segment(one_line(text), style + own + over) for text, own, _ in line.render(console)
    ]
    return Strip(segments).adjust_cell_length(width, base + over)


def paragraphs(text: str, style: str = "", indent: int = 0) -> list[Text]:
    """Outside text as lines, ready for `wrap`."""
    lines = printable(text).expandtabs(4).split("\n")
    return [Text(" " * indent + line, style) for line in lines]


def wrap(lines: Iterable[Text], width: int, console: Console) -> Iterator[Text]:
    """Break long lines between words. What follows a break keeps the line's indent."""
    for line in lines:
        if line.cell_len <= width or line.no_wrap:
            yield line
            continue
        indent = min(len(line.plain) - len(line.plain.lstrip(" ")), width // 2)
        for part in line[indent:].wrap(console, max(width - indent, 1), overflow="fold"):
            yield Text.assemble(" " * indent, part)
