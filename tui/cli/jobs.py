"""`jobs`: list, follow, cancel, resume and extend them."""

import argparse

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs import control
from perftriage.core.desk.jobs.status import job_of, list_jobs
from perftriage.core.errors import InputError
from perftriage.core.model.job import Job, JobState
from perftriage.core.report.jobs import subject
from perftriage.core.text import one_line
from perftriage.tui.cli.context import open_desk
from perftriage.tui.cli.job_kinds import EXTRAS, check_extras
from perftriage.tui.cli.job_output import document, follow_to_end, positive, show, wait
from perftriage.tui.cli.output import say, say_json
from perftriage.tui.text.jobs import issue_label

_ACTIONS = ("list", "follow", "cancel", "resume", "extend")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", choices=_ACTIONS, default="list", help="list by default")
    add("job", nargs="?", type=positive, metavar="JOB", help="without it, resume takes them all")
    add("--runs", metavar="N", type=positive, help="how many runs extend adds")
    add("--into-merges", action="store_true", help="resume goes on inside the blamed merge")
    add("--markdown", action="store_true", help="follow prints the result as a comment's text")
    add("--detach", action="store_true", help="do not wait for the job")
    for flag, option in EXTRAS.items():
        add(flag, **option)


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    is_followed = args.job and args.action not in ("list", "cancel")
    kind = job_of(desk, args.job).request.kind if is_followed else None
    check_extras(args, kind)
    if args.into_merges:
        if args.action != "resume" or args.job is None:
            raise InputError("--into-merges goes with `jobs resume JOB`.")
        return follow_to_end(desk, control.enter_merges(desk, args.job), args)
    if args.action == "list":
        return _list(desk, [job_of(desk, args.job)] if args.job else list_jobs(desk), args.json)
    if args.action == "resume" and args.job is None:
        return _resume_all(desk, args)
    if args.job is None:
        raise InputError(f"Name the job to {args.action}. `perftriage jobs` lists them.")
    if args.action == "cancel":
        job = control.cancel(desk, args.job)
        if not args.detach:
            wait(desk, job)
        show(desk, job_of(desk, job.id), args.json)
        return 0
    if args.action == "resume":
        return follow_to_end(desk, control.resume(desk, args.job), args)
    if args.action == "extend":
        return follow_to_end(desk, control.extend(desk, args.job, args.runs), args)
    if args.markdown and args.json:
        raise InputError("Choose one of --markdown and --json.")
    return follow_to_end(desk, job_of(desk, args.job), args, markdown=args.markdown)


def _resume_all(desk: Desk, args: argparse.Namespace) -> int:
    resumed = control.resume_interrupted(desk)
    if not resumed and not args.json:
        say("No job is interrupted.")
        return 0
    if not args.detach:
        for job in resumed:
            wait(desk, job)
    jobs = [job_of(desk, job.id) for job in resumed]
    _list(desk, jobs, args.json)
    return 0 if args.detach or all(job.answer for job in jobs) else 1


def _list(desk: Desk, jobs: list[Job], as_json: bool) -> int:
    if as_json:
        say_json([document(desk, job) for job in jobs])
        return 0
    if not jobs:
        say("No jobs yet. `perftriage verify` and `perftriage bisect` start one.")
        return 0
    rows = [("Job", "Kind", "Issue", "State", "Culprits", "Runs", "Host", "Test"), *map(_row, jobs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    remotes = [(), *(job.progress.remote[-1:] for job in jobs)]
    for row, latest in zip(rows, remotes, strict=True):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        say(one_line("  ".join(cells).rstrip()))
        for remote in latest:
            say(one_line(f"     {remote}"))
    if any(job.state is JobState.INTERRUPTED for job in jobs):
        say("`perftriage jobs resume` carries on with the interrupted ones.")
    return 0


def _row(job: Job) -> tuple[str, ...]:
    portion = f" {job.progress.fraction:.0%}" if job.state is JobState.RUNNING else ""
    culprits = job.result.culprits if job.result else ()
    return (
        str(job.id),
        job.request.kind,
        issue_label(job),
        job.status + portion,
        " ".join(culprit.sha[:7] for culprit in culprits),
        str(job.progress.runs),
        job.request.host,
        subject(job),
    )
