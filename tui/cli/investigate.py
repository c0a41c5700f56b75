"""perftriage investigate"""

import argparse
import sys
from collections import defaultdict
from typing import Any

import msgspec

from perftriage.core.clock import format_iso
from perftriage.core.desk import Desk
from perftriage.core.desk.investigation import control
from perftriage.core.desk.investigation.backlog import fetch_forecast
from perftriage.core.desk.investigation.coverage import queue_coverage
from perftriage.core.desk.investigation.status import (
    InvestigationStatus,
    investigation_status,
    log_path,
)
from perftriage.core.desk.issues.queue import rows_and_drafts
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.sources.history_health import health_warnings, history_health
from perftriage.core.errors import InputError
from perftriage.core.model.investigation import Ending, IssueState, Orders
from perftriage.core.model.job import JobState
from perftriage.core.text import counted, one_line
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.job_output import positive
from perftriage.tui.cli.output import progress_bar, say, say_json, some_of, warn
from perftriage.tui.text import investigation as wording

_INTERRUPTED = 130
_MOST_LISTED = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("issues", nargs="*", metavar="ISSUE", help="every untriaged issue by default")
    add("--max-runs", metavar="N", type=positive, help="the budget of runs, for all jobs together")
    add("--hours", metavar="H", type=_hours, help="stop after this long")
    add("--host", metavar="H", action="append", default=[], help="use only this host; repeatable")
    add("--watch", action="store_true", help="keep syncing, and measure what arrives")
    add("--detach", action="store_true", help="start it and return")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--plan", action="store_true", help="print the plan and its cost; measure nothing")
    instead("--status", action="store_true", help="print how the latest investigation stands")
    instead("--stop", action="store_true", help="stop the investigation; its samples are kept")


def _hours(text: str) -> float:
    try:
        if 0 < float(text) < 10**6:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of hours above 0")


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    if args.stop:
        control.stop_investigation(desk)
    elif not args.status:
        keys = tuple(fetch_assessment(desk, text).key for text in args.issues)
        orders = Orders(keys, not keys, args.max_runs, args.hours, tuple(args.host), args.watch)
        if args.plan:
            return _show_plan(desk, orders, args.json)
        if not control.start_investigation(desk, orders):
            warn("An investigation is already running, and takes this on.")
    if not (args.detach or args.status):
        try:
            _follow(desk)
        except KeyboardInterrupt:
            warn("The investigation keeps running. `perftriage investigate --stop` stops it.")
            return _INTERRUPTED
    if (status := investigation_status(desk)) is None:
        raise InputError("There has been no investigation. `perftriage investigate` starts one.")
    if args.json:
        say_json(_document(desk, status))
    else:
        _show(desk, status)
    for problem in status.record.problems:
        warn(problem)
    _warn_of_unread(desk)
    failed = status.state is JobState.INTERRUPTED or status.record.ending is Ending.FAILED
    return 1 if failed and not args.status else 0


def _warn_of_unread(desk: Desk) -> None:
    for line in health_warnings(desk, history_health(desk, desk.settings.github.issues)):
        warn(line)


def _show_plan(desk: Desk, orders: Orders, as_json: bool) -> int:
    forecast = fetch_forecast(desk, orders)
    _warn_of_unread(desk)
    coverage = queue_coverage(desk, rows_and_drafts(desk), orders.hosts)
    if as_json:
        own = {"issues": forecast.issues, "noHost": forecast.no_host, "hosts": forecast.hosts}
        shares = {
            "issues": coverage.issues,
            "covered": coverage.covered,
            "missing": coverage.missing,
        }
        say_json(own | {"coverage": shares} | msgspec.to_builtins(forecast.workload))
        return 0
    if forecast.issues:
        count, hosts = counted(len(forecast.issues), "issue"), ", ".join(forecast.hosts)
        say(f"{count} to measure on {hosts}; {wording.cost(forecast.workload)}.")
        say(f"First: {_listed(list(forecast.issues))}.")
    else:
        say("There is nothing to measure in the stored queue. `perftriage sync` updates it.")
    _show_reasons(forecast.no_host)
    if coverage.missing:
        say(one_line(f"The hosts cover {coverage}."))
    return 0


def _follow(desk: Desk) -> None:
    """A terminal gets a bar. A log gets a line for each issue that is finished."""
    planned, finished = False, 0
    with progress_bar() as advance:
        for status in control.follow_investigation(desk):
            record, progress = status.record, wording.progress(status)
            if not planned and (count := record.count(IssueState.QUEUED, IssueState.RUNNING)):
                planned = True
                warn(f"{counted(count, 'issue')} to measure; {wording.cost(record.left)}.")
            advance(record.activity or progress, status.fraction, 1.0)
            before, finished = finished, record.count(IssueState.MEASURED)
            if finished > before and not sys.stderr.isatty():
                warn(progress)


def _show(desk: Desk, status: InvestigationStatus) -> None:
    record = status.record
    if record.issues:
        say(f"{wording.headline(status)}: {wording.progress(status)}.")
    else:
        say(f"{wording.headline(status)}{': no issue needed the lab' if record.ending else ''}.")
    _show_reasons(record.reasons)
    for job in status.running_jobs:
        request = job.request
        doing = f"{request.kind} {_listed([request.issue])} on {request.host}"
        say(one_line(f"  Job {job.id}, {doing}: {job.progress.activity}"))
    if status.state is JobState.RUNNING:
        say("`perftriage investigate --status` says how it stands, and `--stop` stops it.")
    elif waiting := record.count(IssueState.QUEUED, IssueState.RUNNING):
        say(f"{counted(waiting, 'issue is', 'issues are')} left. `perftriage investigate` goes on.")
    if record.count(IssueState.MEASURED):
        say("`perftriage plan` shows what is proposed. Nothing was written to GitHub.")
    say(f"Log: {log_path(desk)}")


def _show_reasons(reasons: dict[str, str]) -> None:
    by_reason = defaultdict(list)
    for key, reason in reasons.items():
        by_reason[reason].append(key)
    for reason, keys in by_reason.items():
        say(one_line(f"  {_listed(keys)}: {reason}"))


def _listed(keys: list[str]) -> str:
    return some_of([key[max(key.rfind("#"), 0) :] for key in keys], _MOST_LISTED)


def _document(desk: Desk, status: InvestigationStatus) -> dict[str, Any]:
    record = status.record
    return {
        "state": status.state,
        "ending": record.ending,
        "startedAt": format_iso(record.started_at),
        "runs": status.runs,
        "secondsLeft": status.seconds_left,
        "jobs": list(record.jobs),
        "issues": [
            {
                "issue": key,
                "state": status.state_of(key) or IssueState.QUEUED,
                "reason": record.reasons.get(key),
            }
            for key in record.issues
        ],
        "problems": record.problems,
        "log": str(log_path(desk)),
    }
