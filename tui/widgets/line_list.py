"""A list of any length with a cursor. Only the lines in view are ever drawn."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual.cache import LRUCache
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from perftriage.tui import look
from perftriage.tui.keys import MOVING, KeyGroup
from perftriage.tui.shell import shell_of
from perftriage.tui.widgets.canvas import paragraphs, to_strip, wrap

T = TypeVar("T")


class LineList(ScrollView, Generic[T], can_focus=True, inherit_bindings=False):
    """`draw(item, width)` gives an item's line, or its `item_height` lines."""

    KEYS: tuple[KeyGroup, ...] = (MOVING,)
    RESTING_SIGN = "›"  # the cursor, while another pane has the keys

    def __init__(
        self,
        draw: Callable[[T, int], Text | Sequence[Text]],
        *,
        identify: Callable[[T], Hashable],
        moved: Callable[[], None] = lambda: None,
        item_height: int = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(id=name)
        self._draw, self._identify, self._moved = draw, identify, moved
        self.item_height = item_height
        self.items: Sequence[T] = ()
        self.cursor = 0
        self._empty = ""
        self._drawn: LRUCache[tuple[int, int], Sequence[Text]] = LRUCache(512)
        self._strips: LRUCache[tuple[int, int, int, Style], Strip] = LRUCache(512)

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    @property
    def item_width(self) -> int:
        return max(self.size.width - 2, 1)  # less the cursor's gutter and the scrollbar

    @property
    def visible_items(self) -> Sequence[T]:
        first = self.scroll_offset.y // self.item_height
        return self.items[first : first + self._page]

    def show(
        self,
        items: Sequence[T],
        *,
        empty: str = "",
        at: Hashable | None = None,
        passing: Callable[[T], bool] = lambda item: False,
    ) -> None:
        """The cursor stays on its item, or goes to the one that `at` names, else to the top.

        If its item has gone, or `passing` holds for it, the cursor takes the next that was there.
        `empty` says what to do next when there are no items.
        """
        stays, before = at is None, self.cursor
        if stays and self.items:
            present = set(map(self._identify, items))
            onwards = (self._identify(item) for item in self.items[before:] if not passing(item))
            at = next((one for one in onwards if one in present), None)
        was_empty, self.items, self._empty = not self.items, items, empty
        if self.has_focus and was_empty == bool(items):
            shell_of(self).redraw_footer()
        found = (index for index, item in enumerate(items) if self._identify(item) == at)
        self.cursor = next(found, min(before, max(len(items) - 1, 0)) if stays else 0)
        self.virtual_size = Size(1, len(items) * self.item_height)
        # When lines come or go above the cursor, the view follows, so that the cursor keeps still.
        shift = (self.cursor - before) * self.item_height
        self._scroll_to_line(self.scroll_offset.y + shift if stays and self.scroll_offset.y else 0)
        self._reveal()
        self.redraw()

    def redraw(self) -> None:
        """Call this when `draw` would now answer differently."""
        self._drawn.clear()
        self._strips.clear()
        self.refresh()

    def move_to(self, index: int) -> None:
        index = max(0, min(index, len(self.items) - 1))
        if index != self.cursor:
            self._repaint(self.cursor)
            self.cursor = index
            self._repaint(index)
            self._reveal()
            self._moved()

    def action_down(self) -> None:
        self.move_to(self.cursor + 1)

    def action_up(self) -> None:
        self.move_to(self.cursor - 1)

    def action_top(self) -> None:
        self.move_to(0)

    def action_bottom(self) -> None:
        self.move_to(len(self.items))

    def action_half_page_down(self) -> None:
        self.move_to(self.cursor + max(self._page // 2, 1))

    def action_half_page_up(self) -> None:
        self.move_to(self.cursor - max(self._page // 2, 1))

    def on_resize(self) -> None:
        self._reveal()

    def on_focus(self) -> None:
        self._repaint(self.cursor)

    def on_blur(self) -> None:
        self._repaint(self.cursor)

    def render_line(self, y: int) -> Strip:
        index, offset = divmod(y + self.scroll_offset.y, self.item_height)
        if index >= len(self.items):
            return self._strip(Text() if self.items else self._empty_line(y))
        if index == self.cursor:
            is_active = self.has_focus or not self.can_focus
            gutter, over = (
                ("▌", shell_of(self).cursor_style) if is_active else (self.RESTING_SIGN, None)
            )
            return self._strip(self._line(index, offset), gutter, over)
        # A scroll repaints every line, and half of them were on the screen already.
        key = index, offset, self.size.width, self.rich_style
        strip = self._strips.get(key)
        if strip is None:
            strip = self._strips[key] = self._strip(self._line(index, offset))
        return strip

    def _strip(self, line: Text, gutter: str = " ", over: Style | None = None) -> Strip:
        line = Text.assemble((gutter, look.ACCENT), line)
        return to_strip(line, self.size.width, self.app.console, self.rich_style, over)

    @property
    def _page(self) -> int:
        return max(self.size.height // self.item_height, 1)

    def _line(self, index: int, offset: int) -> Text:
        key = index, self.item_width
        lines = self._drawn.get(key)
        if lines is None:
            drawn = self._draw(self.items[index], self.item_width)
            lines = self._drawn[key] = (drawn,) if isinstance(drawn, Text) else drawn
        return lines[offset] if offset < len(lines) else Text()

    def _empty_line(self, y: int) -> Text:
        text = [Text()] * (self.size.height > 3) + paragraphs(self._empty, indent=1)
        lines = list(wrap(text, self.item_width, self.app.console))
        return lines[y] if y < len(lines) else Text()

    def _repaint(self, index: int) -> None:
        self.refresh_lines(index * self.item_height, self.item_height)

    def _reveal(self) -> None:
        """At an edge, scroll half a page: each scroll repaints everything."""
        top, line = self.scroll_offset.y, self.cursor * self.item_height
        if self.size.height and not top <= line <= top + self.size.height - self.item_height:
            self._scroll_to_line(line - self._page // 2 * self.item_height)

    def _scroll_to_line(self, line: int) -> None:
        self.scroll_to(y=max(line, 0), animate=False, immediate=True, force=True)
