"""Which of the queue's issues a key takes: the marked ones, the noise, or those for the wall."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set

from perftriage.core.errors import InputError
from perftriage.core.model.assessment import LASTING
from perftriage.core.model.row import Row
from perftriage.core.model.view import View
from perftriage.core.queue.filters import Predicate
from perftriage.core.queue.views import Fold, Line, arrange, closes_in_bulk
from perftriage.core.text import counted


class Marks:
    """The marks as the keys have left them. The journal follows a moment later."""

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


def is_ours_to_decide(row: Row) -> bool:
    """Whether a key for everything in view takes it: not if a colleague or an owner has it."""
    return not (row.claimant or row.hand_over)


def to_close(
    rows: Iterable[Row],
    matches: Predicate,
    snoozes: Mapping[str, int],
    is_approved: Callable[[str], bool],
) -> tuple[list[str], str]:
    """The issues to close in bulk, and a remark on those that are left to a person."""
    rows = list(filter(matches, rows))
    noise = arrange(filter(closes_in_bulk, rows), matches=matches, snoozes=snoozes).rows
    keys = [row.key for row in noise if not is_approved(row.key)]
    held = sum(row.awaits_a_person for row in rows)
    left = f" {counted(held, 'issue')} with a person's say left under Act." if held else ""
    if not keys:
        raise InputError(f"Nothing under this filter is closable.{left}")
    return keys, left


def to_investigate(rows: Iterable[Row], is_decided: Callable[[str], bool]) -> list[str]:
    ours = filter(is_ours_to_decide, rows)
    if keys := [row.key for row in ours if not (row.pending or is_decided(row.key))]:
        return keys
    raise InputError("There is no undecided issue here to investigate.")


def wall_order(rows: Iterable[Row], decided: Set[str]) -> list[Row]:
    """The likeliest noise first. The `decided` are left out, unless there is nothing else."""
    judged = [row for row in rows if not row.pending and row.rule.traits.view is not View.REOPEN]
    left = [row for row in judged if row.key not in decided] or judged
    return sorted(left, key=lambda row: (row.verdict in LASTING, row.chance, row.key))
