"""What the wall of issues and the wall of tests share: the grid, the cursor and the calls."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk.triage.calls import EyeCall
from perftriage.core.errors import InputError
from perftriage.tui import look
from perftriage.tui.screens.triage import TriagePage
from perftriage.tui.screens.wall.calls import REPEAT_SECONDS, SeenGuard, confirm_noise
from perftriage.tui.screens.wall.tile import CALL_STYLES, Tile, draw_tile
from perftriage.tui.text.cells import spread
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.issue_state import badges
from perftriage.tui.widgets.plots import MOST_ROWS

_LEAST_WIDTH, _LEAST_HEIGHT, _MOST_HEIGHT = 50, 11, MOST_ROWS + 4


class Grid(TriagePage):
    """A screen of tiles at a time. A subclass says what a tile is, and what a call does."""

    def __init__(self, title: str, ids: Sequence[str], cursor: int = 0) -> None:
        super().__init__()
        self.ids, self.cursor = ids, cursor
        self.tiles: dict[str, Tile] = {}  # those on the screen
        self.calls: dict[str, EyeCall | None] = {}  # on each tile that has been on the screen
        self.marks: set[str] = set()
        self._name_of_wall = title
        self._called: list[Sequence[str]] = []  # what each key decided, the latest last
        self._guard = SeenGuard()
        self._undo_pressed_at = -math.inf
        self._readings = 0
        self._columns = self._rows = 1
        self._title = Canvas(self._draw_title, classes="bar")
        self._grid = Canvas(self._draw_grid)

    def read_tiles(self, ids: Sequence[str]) -> dict[str, Tile]:
        """Read the stores, off the event loop. A tile that is no longer stored is left out."""
        raise NotImplementedError

    def record_call(self, ids: Sequence[str], call: EyeCall) -> Callable[[], None]:
        """Give the work on the stores that makes the call."""
        raise NotImplementedError

    def record_take_back(self, ids: Sequence[str]) -> None:
        raise NotImplementedError

    def regressions_among(self, ids: Sequence[str]) -> str:
        """A sentence on what is a regression there, or ""."""
        raise NotImplementedError

    def state_of(self, tile_id: str) -> Text:
        """What else has become of it, such as a staged plan. Such a tile needs no call."""
        return Text()

    def is_final(self, tile_id: str) -> bool:
        """Whether it has gone past where a call can be made or taken back."""
        return False

    def chosen(self) -> Sequence[str]:
        """What a call applies to."""
        return [name for name in self.ids if name in self.marks] or [self.current]

    def mark(self, marks: set[str]) -> None:
        self.marks = marks
        self._title.redraw()
        self._grid.redraw()

    def when_all_are_called(self) -> str:
        raise NotImplementedError

    @property
    def current(self) -> str:
        return self.ids[self.cursor]

    @property
    def tile(self) -> Tile:
        if self.current not in self.tiles:
            raise InputError("This has left the queue.")
        return self.tiles[self.current]

    def compose(self) -> ComposeResult:
        yield from (self._title, self._grid, self.footer)

    async def on_mount(self) -> None:
        self._lay_out()
        await self.show(self.cursor)

    def on_resize(self) -> None:
        self._lay_out()
        self.stores_changed()

    def stores_changed(self) -> None:
        self.start(self.show())

    async def show(self, cursor: int | None = None) -> None:
        """Read the tiles around the cursor and draw them. Without one, a key takes precedence."""
        at = self.cursor if cursor is None else min(max(cursor, 0), len(self.ids) - 1)
        self._readings += 1
        reading, page = self._readings, self._page(at)
        tiles = await self.shell.store(lambda: self.read_tiles(page))
        if cursor is None and (reading != self._readings or at != self.cursor):
            return
        if any(_is_news(self.tiles.get(name), tile) for name, tile in tiles.items()):
            self._guard.tiles_changed()
            self.call_after_refresh(lambda: self._guard.drawn(self.shell.key_clock.now()))
        self.cursor, self.tiles = at, tiles
        # An approved close is no longer staged, but its call still counts.
        self.calls |= {n: t.call for n, t in tiles.items() if t.call or not self.is_final(n)}
        self._title.redraw()
        self._grid.redraw()

    async def action_call_noise(self) -> None:
        self._guard.check(self.shell.key_time)
        ids = self.chosen()
        warning = self.regressions_among(ids)
        await confirm_noise(self.shell, warning, lambda: self._call(ids, EyeCall.NOISE))

    async def action_call_real(self) -> None:
        self._guard.check(self.shell.key_time)
        await self._call(self.chosen(), EyeCall.REAL)

    async def action_call_later(self) -> None:
        self._guard.check(self.shell.key_time)
        await self._call(self.chosen(), EyeCall.LATER)

    async def action_take_back(self) -> None:
        latest = self._called[-1] if self._called else ()
        is_decided = self.calls.get(self.current) or self.state_of(self.current)
        is_here = is_decided and not (latest and self.is_final(self.current))
        ids = [self.current] if is_here and self.current not in latest else latest
        if not ids:
            raise InputError("There is no call to take back.")
        pressed_at = self.shell.key_time
        pause, self._undo_pressed_at = pressed_at - self._undo_pressed_at, pressed_at
        if pause < REPEAT_SECONDS and ids[0] not in self.tiles:
            raise InputError("The next call to take back is off the screen. Press the key again.")
        left = ([name for name in one if name not in ids] for one in self._called)
        self._called = [one for one in left if one]
        await self.shell.store(lambda: self.record_take_back(ids))
        self.calls |= dict.fromkeys(ids)
        await self.show(self.ids.index(ids[0]))
        self.shell.reload()

    async def action_next_tile(self) -> None:
        await self.show(self.cursor + 1)

    async def action_previous_tile(self) -> None:
        await self.show(self.cursor - 1)

    async def action_tile_below(self) -> None:
        await self.show(self.cursor + self._columns)

    async def action_tile_above(self) -> None:
        await self.show(self.cursor - self._columns)

    async def action_next_tiles(self) -> None:
        await self.show(self.cursor + self._columns * self._rows)

    async def action_previous_tiles(self) -> None:
        await self.show(self.cursor - self._columns * self._rows)

    async def action_first_tile(self) -> None:
        await self.show(0)

    async def action_last_tile(self) -> None:
        await self.show(len(self.ids))

    async def _call(self, ids: Sequence[str], call: EyeCall) -> None:
        await self.shell.store(self.record_call(ids, call))
        self._called.append(ids)
        self.calls |= dict.fromkeys(ids, call)
        onwards = (*range(self.cursor, len(self.ids)), *range(self.cursor))
        uncalled = (at for at in onwards if not self.calls.get(self.ids[at]))
        following = next((at for at in uncalled if not self.state_of(self.ids[at])), None)
        await self.show(self.cursor if following is None else following)
        if following is None:
            self.shell.say(self.when_all_are_called())
        self.shell.reload()

    def _lay_out(self) -> None:
        width, height = self.app.size
        columns, rows = max(width // _LEAST_WIDTH, 1), max((height - 2) // _LEAST_HEIGHT, 1)
        self._columns = min(columns, math.ceil(math.sqrt(len(self.ids))))
        self._rows = min(rows, math.ceil(len(self.ids) / self._columns))

    def _page(self, cursor: int) -> Sequence[str]:
        size = self._columns * self._rows
        return self.ids[cursor - cursor % size :][:size]

    def _draw_title(self, width: int, height: int) -> list[Text]:
        place = f" · {self.cursor + 1} of {len(self.ids)}"
        place += f" · {len(self.marks)} marked" if self.marks else ""
        counts = Counter(self.calls.values())
        notes = [
            Text(f"{call} {counts[call]}", CALL_STYLES[call] if counts[call] else look.QUIET)
            for call in EyeCall
        ]
        notes += [Text(name.split()[0], style) for name, style in badges(self.shell)]
        left = Text.assemble((self._name_of_wall, look.STRONG), place)
        return [spread(left, Text("   ").join(notes), width)]

    def _draw_grid(self, width: int, height: int) -> list[Text]:
        # Sized by the screen, so that a message of two lines does not draw every chart again.
        tall = max(min((self.app.size.height - 2) // self._rows, _MOST_HEIGHT), 2)
        edges = [width * at // self._columns for at in range(self._columns + 1)]
        lines, page = [], self._page(self.cursor)
        for first in range(0, len(page), self._columns):
            names = page[first : first + self._columns]
            tiles = [
                self._draw_tile(name, edges[at + 1] - edges[at], tall)
                for at, name in enumerate(names)
            ]
            lines += [Text().join(parts) for parts in zip(*tiles, strict=True)]
        return lines + [Text()] * (height - len(lines))

    def _draw_tile(self, name: str, width: int, height: int) -> list[Text]:
        if name not in self.tiles:
            return [Text(" " * width)] * height
        return draw_tile(
            self.tiles[name],
            width,
            height,
            state=self.state_of(name),
            is_current=name == self.current,
            is_marked=name in self.marks,
            is_framed=self._columns > 1,
        )


def _is_news(old: Tile | None, new: Tile) -> bool:
    return old is None or old.warning != new.warning or old.issue.remarks != new.issue.remarks
