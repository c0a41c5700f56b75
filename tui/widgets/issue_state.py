"""What the queue and an issue's screen both say of an issue's state."""

from rich.text import Text

from perftriage.core.desk.snapshot import Snapshot
from perftriage.core.model.plan import Rule
from perftriage.core.model.row import Row
from perftriage.tui import look
from perftriage.tui.shell import Shell


def action_cell(row: Row, snapshot: Snapshot) -> Text:
    """What is under way for the issue, or what is proposed, or else what a person said."""
    if plan := snapshot.queue.staged.get(row.key):
        from perftriage.core.actions.outbox.preview import summarise

        return Text(f"● {summarise(plan)}", look.STAGED)
    if state := snapshot.approvals.get(row.key):
        if state.active:
            return Text("sending…" if snapshot.outbox.running else "approved", look.STAGED)
        if state.stuck:
            return Text(f"! {state}", look.BAD)
    if any(job.request.issue == row.key for job in snapshot.running_jobs):
        return Text("measuring…", look.ACCENT)
    if row.remark and row.rule is Rule.WAIT:
        return Text(row.remark.brief, look.CAUTION)
    return Text("" if row.pending else row.action, look.QUIET if row.action == "wait" else "")


def badges(shell: Shell) -> list[tuple[str, str]]:
    """What must never be forgotten, on any screen that can lead to a write."""
    modes = (("read-only", shell.desk.read_only), ("simulated data", shell.desk.home.simulated))
    return [(name, look.CAUTION) for name, is_on in modes if is_on]
