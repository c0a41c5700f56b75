"""`perftriage apply`: execute or resume the outbox, and decide what waits for a person."""

import argparse
from collections import Counter

from perftriage.core.actions.outbox.preview import describe
from perftriage.core.clock import format_duration
from perftriage.core.desk import Desk
from perftriage.core.desk.writes import apply, outbox
from perftriage.core.desk.writes.apply import ApplyResult
from perftriage.core.desk.writes.outbox import Answer, OutboxStatus, answer
from perftriage.core.locks import waiting_for
from perftriage.core.model.approval import Approval, ApprovalState
from perftriage.core.text import one_line
from perftriage.tui.cli.approve import open_writable_desk
from perftriage.tui.cli.context import key_of
from perftriage.tui.cli.log import entry_json
from perftriage.tui.cli.output import progress_bar, say, say_json, warn

_ANSWERS = {
    "landed": "its write in doubt is on GitHub; go on after it",
    "retry": "send its write in doubt again",
    "give-up": "drop the rest of its plan, and put its labels back",
}
_WORTH_A_LINE_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, meaning in _ANSWERS.items():
        parser.add_argument(f"--{name}", nargs="+", default=[], metavar="ISSUE", help=meaning)


def run(args: argparse.Namespace) -> int:
    desk = open_writable_desk(args)
    given = {Answer.LANDED: args.landed, Answer.RETRY: args.retry, Answer.GIVE_UP: args.give_up}
    with desk.journal.transaction():
        answered = [
            answer(desk, key_of(desk, text), word) for word in given for text in given[word]
        ]
    for approval in answered:
        if approval.state.ended and (warning := outbox.left_off(approval)):
            warn(f"perftriage: {approval.key}: {warning}")
    outcome = _apply(desk)
    if args.json:
        say_json([entry_json(approval) for approval in outcome.approvals])
    else:
        _say_outcome(outcome)
    for approval in outcome.approvals:
        if not approval.state.ended and approval.note:
            warn(f"perftriage: {approval.key}: {_trouble(approval)}")
    if outcome.problem:
        warn(f"perftriage: {outcome.problem} The outbox is kept; `perftriage apply` resumes it.")
    return 0 if outcome.complete else 1


def _apply(desk: Desk) -> ApplyResult:
    if outbox.status(desk).running:
        desk.say_waiting(waiting_for("the process that is sending the outbox"))
    announced: set[float] = set()
    with progress_bar() as advance:

        def show(status: OutboxStatus) -> None:
            ended = status.done + status.skipped + status.failed + status.needs_person
            advance("Waiting" if status.waiting_until else "Writing", ended, ended + status.pending)
            until = status.waiting_until or 0
            if (
                wait := until - desk.clock.now()
            ) > _WORTH_A_LINE_SECONDS and until not in announced:
                announced.add(until)
                warn(f"Waiting {format_duration(wait)} for GitHub. Ctrl+C loses nothing.")

        return apply.apply(desk, show)


def _say_outcome(outcome: ApplyResult) -> None:
    for approval in outcome.approvals:
        if approval.state.ended:
            moved = f" Now {approval.ref}." if approval.ref != approval.plan.issue else ""
            notes = " ".join(filter(None, [approval.note, *(p.note for p in approval.progress)]))
            rule = approval.plan.rule.traits.title
            line = f"{approval.key}  {rule}  {approval.outcome}.{moved} {notes}"
            say(one_line(line).rstrip())
    counts = Counter("pending" if a.state.active else a.outcome for a in outcome.approvals)
    totals = ", ".join(f"{count} {state}" for state, count in counts.items())
    say(f"{totals}." if totals else "The outbox is empty.")


def _trouble(approval: Approval) -> str:
    if approval.state.active:
        return approval.note
    if approval.ending or approval.position is None:
        return f"not tidied up. {approval.note} `perftriage apply` retries; --give-up drops it."
    write = describe(approval.plan.steps[approval.position])
    if approval.state is ApprovalState.UNKNOWN:
        remedy = f"Look on GitHub, then run `perftriage apply --landed {approval.key}` or --retry."
        return f"in doubt ({write}). {approval.note} {remedy}"
    return f"failed ({write}). {approval.note} `perftriage apply` retries; --give-up drops it."
