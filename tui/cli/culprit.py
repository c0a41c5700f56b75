"""`perftriage culprit`: record a person's word on a commit."""

import argparse

from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.triage.culprits import (
    fetch_and_confirm,
    fetch_and_confirm_event,
    fetch_and_rule_out,
)
from perftriage.core.errors import InputError
from perftriage.core.model.evidence import Blame
from perftriage.core.text import one_line
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.output import say, say_json, warn


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("issue", metavar="ISSUE", help="a number, a URL or a saved file")
    parser.add_argument("sha", metavar="SHA", help="the commit's hash, of 7 digits or more")
    reach = parser.add_mutually_exclusive_group()
    reach.add_argument("--test", metavar="NAME", help="for this test alone")
    reach.add_argument(
        "--event", action="store_true", help="confirm it for the issue's siblings too"
    )
    parser.add_argument("--rule-out", action="store_true", help="say that it is not the cause")


def run(args: argparse.Namespace) -> int:
    if args.event and args.rule_out:
        raise InputError("--event only confirms. Rule a commit out for one issue at a time.")
    desk = open_desk(args)
    assessment = fetch_assessment(desk, args.issue)
    if args.event:
        result = fetch_and_confirm_event(desk, assessment, args.sha)
    else:
        record = fetch_and_rule_out if args.rule_out else fetch_and_confirm
        result = record(desk, assessment, args.sha, args.test)
    commit = result.commit
    if result.warning:
        warn(result.warning)
    if args.json:
        say_json(_document(commit))
        return 0
    verb = "is ruled out for" if args.rule_out else "is the culprit of"
    issues = ", ".join(result.issues) or result.assessment.label
    say(one_line(f"{commit.sha[:10]} {verb} {issues}. {commit.title}").rstrip())
    if result.sequel:
        say(result.sequel)
    if not args.rule_out:
        owners = ", ".join(commit.authors or commit.area_owners) or "none found"
        say(one_line(f"Owners: {owners}. Area: {commit.area_label or 'none found'}."))
    if result.sequel or not args.rule_out:
        say("Nothing was written to GitHub. `perftriage plan` shows what is proposed now.")
    return 0


def _document(commit: Blame) -> dict[str, object]:
    return {
        "sha": commit.sha,
        "title": commit.title,
        "pull": commit.pull,
        "authors": commit.authors,
        "areaOwners": commit.area_owners,
        "areaLabel": commit.area_label,
    }
