"""Text as the terminal's lines. Every line passes here, and loses its control characters."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from perftriage.core.text import one_line, printable

Draw = Callable[[int, int], Sequence[Text]]  # the lines for a width and a height
_LEAD = re.compile(r" *(?:! |• |\d\d?\. |\S.{0,16}?  +)?")


class Canvas(Widget):
    """A bar, a chart or a paragraph. With `height: auto`, `draw` is asked with height 0."""

    def __init__(self, draw: Draw, *, name: str | None = None, classes: str = "") -> None:
        super().__init__(id=name, classes=classes)
        self._draw = draw
        self._lines: Sequence[Text] = ()
        self._drawn_for: Size | None = None

    def redraw(self) -> None:
        """Draw again, and repaint only what changed: bytes are slow over SSH."""
        size = self.size
        if size != self._drawn_for:
            self._drawn_for = None
            self.refresh(layout=True)
            return
        old, self._lines = self._lines, self._draw(*size)
        if len(old) != len(self._lines):
            self.refresh(layout=self.styles.is_auto_height)
            return
        for y, (before, after) in enumerate(zip(old, self._lines, strict=True)):
            if before != after or before.style != after.style:
                start, stop = _changed_columns(before, after, size.width)
                self.refresh(Region(start, y, stop - start, 1))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._draw(width, 0))

    def render_line(self, y: int) -> Strip:
        size = self.size
        if size != self._drawn_for:
            self._lines, self._drawn_for = self._draw(*size), size
        line = self._lines[y] if y < len(self._lines) else Text()
        return to_strip(line, size.width, self.app.console, self.rich_style)


def _changed_columns(before: Text, after: Text, width: int) -> tuple[int, int]:
    """From the first cell that differs to the last; or the whole line, if that is hard to tell."""
    if before.style != after.style or any(len(one) != one.cell_len for one in (before, after)):
        return 0, width
    pairs = zip_longest(_cells(before), _cells(after))
    changed = [x for x, (old, new) in enumerate(pairs) if old != new]
    return (changed[0], changed[-1] + 1) if changed else (0, 1)


def _cells(line: Text) -> list[list[object]]:
    cells: list[list[object]] = [[sign] for sign in line.plain]
    for start, stop, style in line.spans:
        for cell in cells[start:stop]:
            cell.append(style)
    return cells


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
