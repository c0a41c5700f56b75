"""Which issues go on the wall, and in what order."""

from collections.abc import Iterable, Set

from perftriage.core.model.assessment import LASTING
from perftriage.core.model.row import Row
from perftriage.core.model.view import View


def wall_order(rows: Iterable[Row], settled: Set[str]) -> list[Row]:
    """The likeliest noise first. The `settled` are left out, unless there is nothing else."""
    judged = [row for row in rows if not row.pending and row.rule.traits.view is not View.REOPEN]
    left = [row for row in judged if row.key not in settled] or judged
    return sorted(left, key=lambda row: (row.verdict in LASTING, row.chance, row.key))
