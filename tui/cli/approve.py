"""`approve` and `undo`: show the exact writes, ask, and put them in the outbox."""

import argparse
import textwrap
from collections.abc import Sequence

from perftriage.core.clock import format_duration
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.writes.approve import (
    ApprovalReceipt,
    NotQueued,
    PlanPreview,
    approve,
    preview,
)
from perftriage.core.desk.writes.undo import Withdrawal, undo
from perftriage.core.errors import InputError
from perftriage.core.github.errors import ReadOnlyError
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.plan import Plan
from perftriage.core.store.facts import STAGED
from perftriage.core.text import counted, one_line
from perftriage.tui.cli.context import key_of, open_desk
from perftriage.tui.cli.output import confirm, say, say_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issues", nargs="+", metavar="ISSUE", help="a number, a URL or a draft")
    parser.add_argument("--yes", action="store_true", help="do not ask")


def run(args: argparse.Namespace) -> int:
    desk = open_writable_desk(args)
    if args.command == "undo":
        return _undo(desk, args)
    plans = {}
    for text in args.issues:
        assessment = fetch_assessment(desk, text)
        if assessment.source is IssueSource.FILE:
            raise InputError(f"{text} is a saved file, which is never written to. Give a number.")
        staged = STAGED.get(desk.journal, assessment.key)
        plans[assessment.key] = staged or propose(desk, assessment)
    return _show_and_approve(desk, list(plans.values()), args)


def open_writable_desk(args: argparse.Namespace) -> Desk:
    if args.read_only:
        raise ReadOnlyError
    return open_desk(args)


def _show_and_approve(desk: Desk, plans: Sequence[Plan], args: argparse.Namespace) -> int:
    shown = preview(desk, plans)
    wanted = [one for one in shown.plans if one.approvable]
    # With --json the writes go to standard error, so that a person is never asked blind.
    show = warn if args.json else say
    for line in (line for one in wanted for line in _lines(one)):
        show(line)
    receipt = ApprovalReceipt()
    if wanted:
        total = f"{counted(shown.write_count, 'write')} for {counted(len(wanted), 'issue')}"
        time = f"; at least {format_duration(shown.seconds)} under the rate limits"
        show(f"{total}{time if shown.seconds >= 1 else ''}.")
        if not (args.yes or confirm("Approve?")):
            warn("Nothing was approved.")
            _report(ApprovalReceipt(), args)
            return 1
        receipt = approve(desk, [one.plan for one in wanted])
    receipt = ApprovalReceipt(
        receipt.approved,
        receipt.already + tuple(NotQueued(p.plan, p.already) for p in shown.plans if p.already),
        receipt.refused + tuple(NotQueued(p.plan, p.refusal) for p in shown.plans if p.refusal),
    )
    _report(receipt, args)
    return 1 if receipt.refused else 0


def _lines(shown: PlanPreview) -> list[str]:
    plan = shown.plan
    lines = [one_line(f"{plan.key}  {plan.rule.traits.title}: {plan.reason}")]
    if plan.override_reason:
        lines.append(one_line(f"  Override: {plan.override_reason}"))
    for number, write in enumerate(shown.writes, 1):
        lines.append(one_line(f"  {number}. {write.target}: {write.action}"))
        text = write.step.exact_text
        lines += textwrap.indent(text, "     | ", lambda line: True).splitlines()
        lines += (one_line(f"     ! {warning}") for warning in write.warnings)
    return [*lines, ""]


def _report(receipt: ApprovalReceipt, args: argparse.Namespace) -> None:
    if args.json:
        outcomes = [(a.plan, "approved", "") for a in receipt.approved]
        outcomes += [(r.plan, "already", r.text) for r in receipt.already]
        outcomes += [(r.plan, "refused", r.text) for r in receipt.refused]
        say_json([{**identify(p), "outcome": word, "note": note} for p, word, note in outcomes])
    else:
        for reason in receipt.already:
            say(one_line(f"{reason.plan.key}: {reason.text}"))
        if receipt.approved:
            say(f"Approved {counted(len(receipt.approved), 'plan')}. `perftriage apply` executes.")
    refused: dict[str, list[str]] = {}
    for reason in receipt.refused:
        refused.setdefault(reason.text, []).append(reason.plan.key)
    for text, keys in refused.items():
        warn(f"perftriage: {keys[0] if len(keys) == 1 else counted(len(keys), 'issue')}: {text}")


def identify(plan: Plan) -> dict[str, object]:
    number = plan.issue.number if plan.issue else None
    return {"issue": plan.key, "number": number, "rule": plan.rule.value}


def _undo(desk: Desk, args: argparse.Namespace) -> int:
    """Withdraw a plan that has not started, or approve the reverse of one."""
    tell = warn if args.json else say
    plans, failed = [], False
    for key in dict.fromkeys([key_of(desk, text) for text in args.issues]):
        try:
            result = undo(desk, key)
        except InputError as error:
            warn(f"perftriage: {error}")
            failed = True
            continue
        if isinstance(result, Withdrawal):
            rule = result.plan.rule.traits.title
            tell(one_line(f"{key}: the plan ({rule}) was withdrawn before anything was sent."))
            continue
        for sentence in result.cannot:
            tell(one_line(f"{key}: {sentence}"))
        plans.append(result.plan)
    return max(_show_and_approve(desk, plans, args), int(failed))
