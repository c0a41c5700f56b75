"""Following a job on the command line, and printing how it stands."""

import argparse
from typing import Any

import msgspec

from perftriage.core.clock import format_iso
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.answers import about_job, comment_of
from perftriage.core.desk.jobs.control import follow
from perftriage.core.desk.jobs.kinds import product_of
from perftriage.core.desk.jobs.reservations import reservation_about
from perftriage.core.desk.jobs.status import job_of, log_path, measured_commits
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Culprit, Job, JobState
from perftriage.core.report.jobs import against_limit
from perftriage.core.text import one_line
from perftriage.tui.cli.job_kinds import ON_COMMAND_LINE
from perftriage.tui.cli.output import progress_bar, say, say_json, warn
from perftriage.tui.text import jobs

_OVER_LIMIT, _INTERRUPTED = 3, 130


def positive(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 10**9):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def follow_to_end(desk: Desk, job: Job, args: argparse.Namespace, *, markdown: bool = False) -> int:
    """The exit status: 0 for an answer, or for a job that was left to run with --detach.

    A regression above the job's limit gives 3.
    """
    if args.detach:
        show(desk, job, args.json)
        return 0
    try:
        wait(desk, job)
    except KeyboardInterrupt:
        warn(
            f"Job {job.id} keeps running. `perftriage jobs follow {job.id}` follows it, and "
            f"`perftriage jobs cancel {job.id}` stops it."
        )
        return _INTERRUPTED
    job = job_of(desk, job.id)
    own = ON_COMMAND_LINE[job.request.kind]
    if markdown and own.comment:
        say(about_job(desk, job, own.comment(job, measured_commits(desk, job.id))))
    elif markdown and job.answer:
        say(comment_of(desk, job.id))
    else:
        show(desk, job, args.json)
    if own.extras and (product := product_of(desk, job)):
        own.extras(desk, job, product, args)
    if job.answer:
        return _OVER_LIMIT if job.is_over_limit else 0
    why = job.result.summary if job.result else f"Run `perftriage jobs resume {job.id}`."
    warn(f"perftriage: job {job.id} {job.status}: {why}")
    if job.result and job.result.output:
        warn("Its output ended like this:")
        for line in job.result.output.splitlines():
            warn(f"  {line}")
    return 1


def wait(desk: Desk, job: Job) -> None:
    with progress_bar() as advance:
        for now in follow(desk, job.id):
            parts = (f"Job {now.id}: {jobs.activity(now)}", jobs.time_left(now))
            advance(", ".join(filter(None, parts)), now.progress.fraction, 1.0)


def show(desk: Desk, job: Job, as_json: bool) -> None:
    own, product = ON_COMMAND_LINE[job.request.kind], product_of(desk, job)
    if as_json:
        more = {job.request.kind.value: product and own.document(product)} if own.document else {}
        say_json(document(desk, job) | more)
        return
    say(f"{jobs.ending(job)}, after {jobs.spent(job)}")
    if job.state is JobState.RUNNING:
        say(f"`perftriage jobs follow {job.id}` follows it.")
    for remote in job.progress.remote:
        say(one_line(f"  {remote}"))
    if result := job.answer:
        say(one_line(f"{result.summary} {against_limit(job)}".rstrip()))
        for culprit in result.culprits:
            say(f"  {one_line(jobs.culprit_line(culprit))}")
        for line in filter(None, reservation_about(desk, job)):
            say(one_line(line))
        if result.range:
            say(f"  The change lies in {result.range}.")
        for line in own.lines(product) if own.lines and product else ():
            say(one_line(line))
        if result.out_of_budget:
            say(f"`perftriage jobs extend {job.id}` carries on.")
        elif job.can_enter_merge:
            say(f"`perftriage jobs resume {job.id} --into-merges` goes on inside the merge.")
    say(f"Log: {log_path(desk, job.id)}")


def _ends(span: CommitRange | None) -> dict[str, str] | None:
    return {"good": span.baseline, "bad": span.compare} if span else None


def _step(culprit: Culprit) -> dict[str, Any]:
    return {
        "sha": culprit.sha,
        "title": culprit.title,
        "effect": msgspec.to_builtins(culprit.effect),
        "share": culprit.share,
        "author": culprit.author or None,
        "merge": culprit.merge,
        "allocation": msgspec.to_builtins(culprit.allocation),
        "mergedBy": culprit.merged_by or None,
    }


def document(desk: Desk, job: Job) -> dict[str, Any]:
    request, result = job.request, job.result
    culprits, (reservation, _) = result.culprits if result else (), reservation_about(desk, job)
    return {
        "job": job.id,
        "kind": request.kind,
        "state": job.state,
        "outcome": result and result.outcome,
        "culprits": [culprit.sha for culprit in culprits],
        "builds": job.progress.builds,
        "runs": job.progress.runs,
        "summary": result and f"{result.summary} {reservation}".rstrip(),
        "reservation": reservation or None,
        "output": result and result.output or None,
        "issue": request.issue or None,
        "test": request.test_id or request.test or None,
        "host": request.host,
        "good": request.range.baseline,
        "bad": request.range.compare,
        "effect": msgspec.to_builtins(result and result.effect),
        "steps": [_step(culprit) for culprit in culprits],
        "suspects": [_step(one) for one in (result.suspects if result else ())],
        "allocation": msgspec.to_builtins(result and result.allocation),
        "env": dict(request.env),
        "badEnv": dict(request.bad_env),
        "narrowed": _ends(result.range if result else None),
        "spread": _ends(result.spread if result else None),
        "timeouts": _ends(result.timeouts if result else None),
        "undone": [
            {"sha": step.sha, "title": step.title, "goneAt": step.gone_at}
            for step in (result.undone if result else ())
        ],
        "mergeBase": (result and result.merge_base) or None,
        "failAbovePercent": request.fail_above,
        "overLimit": job.is_over_limit,
        "detectablePercent": result and result.detectable_percent,
        "remote": msgspec.to_builtins(job.progress.remote),
        "startedAt": format_iso(job.created_at),
        "log": str(log_path(desk, job.id)),
        **_fix(job),
    }


def _fix(job: Job) -> dict[str, Any]:
    if (fix := job.request.fix) is None:
        return {}
    recovery = job.result.recovery if job.result else None
    return {
        "recovered": recovery and recovery.share.value,
        "recoveredLow": recovery and recovery.share.low,
        "recoveredHigh": recovery and recovery.share.high,
        "fix": {
            "sha": fix.range.compare,
            "base": fix.range.baseline,
            "pull": fix.pull,
            "effect": msgspec.to_builtins(recovery and recovery.own),
            "left": msgspec.to_builtins(recovery and recovery.left),
        },
    }
