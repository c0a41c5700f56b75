"""The queue's marks, as the keys have left them. The journal follows a moment later."""

from collections.abc import Iterable, Sequence, Set

from perftriage.core.model.row import Row
from perftriage.core.queue.views import Fold, Line


class Marks:
    def __init__(self) -> None:
        self.keys: frozenset[str] = frozenset()
        self.anchor: str | None = None  # the line where a range that is being marked began
        self._unconfirmed = 0

    @staticmethod
    def rows_of(line: Line | None) -> Sequence[Row]:
        return line.rows if isinstance(line, Fold) else [line] if line else []

    def change(self, keys: Iterable[str], marked: bool) -> None:
        self.keys = self.keys.union(keys) if marked else self.keys.difference(keys)
        self._unconfirmed += 1

    def confirmed(self) -> None:
        self._unconfirmed -= 1

    def stored(self, keys: frozenset[str]) -> bool:
        """Take the journal's marks, unless newer ones are on their way there. True if changed."""
        changed = not self._unconfirmed and keys != self.keys
        if changed:
            self.keys = keys
        return changed

    def all(self, lines: Sequence[Line], cursor: int) -> Set[str]:
        """The marks, and the range from the anchor to the cursor."""
        if self.anchor is None:
            return self.keys
        start = next((i for i, line in enumerate(lines) if line.key == self.anchor), cursor)
        between = lines[min(start, cursor) : max(start, cursor) + 1]
        # An open heading stands for nothing here: its issues have lines of their own.
        chosen = (line for line in between if isinstance(line, Row) or line.is_closed)
        return self.keys.union(row.key for line in chosen for row in self.rows_of(line))
