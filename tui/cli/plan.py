"""`plan`: what the rules propose. It writes nothing."""

import argparse
import textwrap
from collections.abc import Iterator

from perftriage.core.actions.outbox.preview import describe
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import open_assessments
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.plan import Plan, Write
from perftriage.core.report.formats import wrap
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "issues",
        nargs="*",
        metavar="ISSUE",
        help="show these plans with their exact text; with none, the whole queue's in brief",
    )


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    named = {one.key: one for one in (fetch_assessment(desk, text) for text in args.issues)}
    # Read them again: a later one may have joined the event of an earlier one.
    found = [assessment_of(desk, key) or one for key, one in named.items()]
    plans = [(one, propose(desk, one)) for one in found or open_assessments(desk)]
    if args.json:
        say_json([_document(*pair) for pair in plans])
    elif plans:
        say("\n\n".join("\n".join(_lines(*pair, in_full=bool(named))) for pair in plans))
    else:
        say("The stored queue is empty. Run `perftriage sync`, or name an issue.")
    return 0


def _lines(assessment: Assessment, plan: Plan, *, in_full: bool) -> Iterator[str]:
    yield wrap(f"{assessment.label} {assessment.title}", rest="  ")
    yield wrap(f"{plan.rule.traits.title}: {plan.reason}", "  ")
    yield wrap(f"Evidence: {plan.evidence}", "  ", "    ")
    for number, write in enumerate(plan.steps, 1):
        yield wrap(describe(write, excerpt=not in_full), f"  {number}. ")
        if in_full and write.text:
            yield textwrap.indent(write.text, "     > ", lambda line: True)
    if plan.steps and assessment.source is IssueSource.FILE:
        yield "  This is a saved file, so its plan can be read but not approved."


def _document(assessment: Assessment, plan: Plan) -> dict[str, object]:
    return {
        "number": assessment.number,
        "key": plan.key,
        "title": assessment.title,
        "verdict": plan.verdict,
        "rule": plan.rule,
        "reason": plan.reason,
        "evidence": plan.evidence,
        "steps": [_write_json(plan, write) for write in plan.steps],
    }


def _write_json(plan: Plan, write: Write) -> dict[str, object]:
    target = write.target or plan.issue
    optional = {
        "title": write.title,
        "text": write.text,
        "names": list(write.names),
        "repo": write.repo,
        "closeReason": write.close_reason,
        "duplicateOf": write.duplicate_of and str(write.duplicate_of),
    }
    given = {key: value for key, value in optional.items() if value}
    return {"kind": write.kind, "target": target and str(target), **given}
