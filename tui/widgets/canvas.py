"""A few lines that are drawn to fit: a bar, a chart, a paragraph."""

from collections.abc import Callable, Sequence
from itertools import zip_longest

from rich.text import Text
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from perftriage.tui.widgets.strips import to_strip

Draw = Callable[[int, int], Sequence[Text]]


class Canvas(Widget):
    """`draw(width, height)` gives the lines. With `height: auto`, it is asked with height 0."""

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
