"""How both front ends put a job into words."""

from perftriage.core.clock import format_duration
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.job import Culprit, Job, JobState, Outcome
from perftriage.core.text import counted
from perftriage.core.units import format_percent


def issue_label(job: Job) -> str:
    issue = job.request.issue
    if (source := IssueSource.of_key(issue)) is not IssueSource.GITHUB:
        return issue if source is IssueSource.DRAFT else source.value
    return f"#{issue.rpartition('#')[2]}" if issue else ""


def spent(job: Job) -> str:
    return f"{counted(job.progress.builds, 'build')}, {counted(job.progress.runs, 'run')}"


def activity(job: Job) -> str:
    if job.state is JobState.INTERRUPTED:
        return "Its process is gone. Any samples are kept"
    return "Cancelling" if job.cancelling else job.progress.activity


def time_left(job: Job) -> str:
    seconds = job.progress.seconds_left
    if seconds is None or job.state is not JobState.RUNNING:
        return ""
    return f"about {format_duration(max(seconds, 1))} left"


def culprit_line(culprit: Culprit) -> str:
    step = f" {format_percent(culprit.effect.percent)}" if culprit.effect else ""
    return f"{culprit.sha[:7]}{step}  {'(merge) ' * culprit.merge}{culprit.title}"


def status(job: Job) -> str:
    """Names a finding that says more than its outcome does."""
    result = job.result
    if result and result.outcome is Outcome.INCONCLUSIVE and result.spread:
        return "spread out"
    if result and result.outcome is Outcome.NARROWED and result.timeouts:
        return "times out"
    if result and result.recovery:
        share = result.recovery.share
        return f"{share.value:.0%} fixed" if share.low > 0 else "not fixed"
    return job.status.replace("_", " ")


def ending(job: Job) -> str:
    """One line for the moment when a job stops."""
    name = " ".join(filter(None, (f"Job {job.id}", f"({job.request.kind}", issue_label(job))))
    culprits = ", ".join(culprit.sha[:7] for culprit in job.result.culprits) if job.result else ""
    return f"{name}): {status(job)} {culprits}".rstrip()
