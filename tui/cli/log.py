"""`perftriage log`: who approved what, when, on which evidence, and what came of it."""

import argparse

from perftriage.core.actions.outbox.preview import action_of, describe
from perftriage.core.clock import format_iso, format_time
from perftriage.core.desk import audit
from perftriage.core.model.approval import Approval, WriteProgress
from perftriage.core.model.plan import Write
from perftriage.core.text import one_line
from perftriage.tui.cli.approve import identify
from perftriage.tui.cli.context import key_of, open_desk
from perftriage.tui.cli.output import say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issues", nargs="*", metavar="ISSUE", help="only these issues")


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    keys = {key_of(desk, text) for text in args.issues}
    entries = [a for a in audit.entries(desk) if not keys or keys & {a.key, str(a.ref)}]
    if args.json:
        say_json([entry_json(approval) for approval in entries])
    else:
        say("\n\n".join("\n".join(_lines(a)) for a in entries) or "Nothing has been approved.")
    return 0


def entry_json(approval: Approval) -> dict[str, object]:
    plan = approval.plan
    return {
        "id": approval.id,
        **identify(plan),
        "state": approval.state.value,
        "note": approval.note,
        "login": approval.login,
        "user": approval.by,
        "apiUrl": approval.origin,
        "approvedAt": format_iso(approval.approved_at),
        "reason": plan.reason,
        "verdict": plan.verdict.value,
        "evidence": plan.evidence,
        "culprits": plan.culprits,
        "overrideReason": plan.override_reason,
        "steps": [_write_json(write, progress) for write, progress in approval.steps()],
    }


def _write_json(write: Write, progress: WriteProgress) -> dict[str, object]:
    target = progress.target or write.target
    return {
        "kind": write.kind.value,
        "action": action_of(write),
        "text": write.text,
        "state": progress.state.value,
        "note": progress.note,
        "at": format_iso(progress.at) if progress.at else None,
        "target": str(target) if target else None,
        "result": str(progress.result) if progress.result else None,
    }


def _lines(approval: Approval) -> list[str]:
    plan = approval.plan
    lines = [
        f"{approval.id}. {plan.key}  {plan.rule.traits.title}  {approval.state}  {approval.note}",
        f"  approved {format_time(approval.approved_at)} UTC by {approval.login} ({approval.by})",
        f"  because  {plan.reason}",
        *([f"  evidence {plan.evidence}"] if plan.evidence else []),
        *([f"  override {plan.override_reason}"] if plan.override_reason else []),
    ]
    for write, progress in approval.steps():
        state = approval.state_of(progress)
        when = f"{format_time(progress.at)}  " if progress.at else ""
        result = f" -> {progress.result}" if progress.result else ""
        lines.append(f"  {state:<8} {when}{describe(write)}{result}  {progress.note}")
    return [one_line(line).rstrip() for line in lines]
