"""One key for "take it back", whatever stage the plan has reached."""

from collections.abc import Sequence

from perftriage.core.desk import Desk
from perftriage.core.desk.approving import withdraw
from perftriage.core.desk.staging import unstage
from perftriage.core.desk.undoing import undo_plan
from perftriage.core.errors import InputError
from perftriage.core.store.decisions import STAGED
from perftriage.core.text import counted


def take_back(desk: Desk, keys: Sequence[str]) -> str:
    """Unstage; failing that, withdraw what is not sent; failing that, stage the reverse."""
    if unstaged := unstage(desk, keys):
        return f"Unstaged {counted(unstaged, 'issue')}."
    return undo(desk, keys)


def undo(desk: Desk, keys: Sequence[str]) -> str:
    if withdrawn := [key for key in keys if withdraw(desk, key)]:
        return f"Withdrew {counted(len(withdrawn), 'approval')} before anything was sent."
    staged, remarks = 0, []
    for key in keys:
        try:
            reverse = undo_plan(desk, key)
        except InputError as error:
            remarks.append(str(error))
            continue
        remarks += reverse.cannot
        if reverse.plan.steps:
            STAGED.put(desk.journal, reverse.plan.key, reverse.plan)
            staged += 1
    said = " ".join(list(dict.fromkeys(remarks))[:3])
    if not staged:
        raise InputError(said)
    return f"Staged the undo of {counted(staged, 'issue')}; approve it in Review. {said}".strip()
