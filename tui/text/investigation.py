"""Wording about the investigation, for the command line and the console."""

from perftriage.core.clock import format_duration
from perftriage.core.desk.investigation.status import InvestigationStatus
from perftriage.core.model.investigation import Ending, IssueState, Workload
from perftriage.core.model.job import JobState
from perftriage.core.text import counted

_ENDINGS = {
    Ending.DONE: "The investigation is done",
    Ending.OUT_OF_RUNS: "The investigation has spent its runs",
    Ending.OUT_OF_TIME: "The investigation has spent its hours",
    Ending.STOPPED: "The investigation was stopped",
    Ending.FAILED: "The investigation failed",
}


def cost(workload: Workload) -> str:
    jobs = (
        f"{counted(workload.bisections, 'bisection')} and "
        f"{counted(workload.comparisons, 'comparison')}"
    )
    spent = f"{counted(workload.runs, 'run')}, {counted(workload.builds, 'build')}"
    time = f", {format_duration(workload.seconds)}" if workload.seconds else ""
    return f"about {jobs}: {spent}{time}"


def headline(status: InvestigationStatus) -> str:
    if status.record.ending:
        return _ENDINGS[status.record.ending]
    if status.state is JobState.INTERRUPTED:
        return "The investigation was interrupted"
    return "Stopping" if status.record.stopping else status.record.activity or "Investigating"


def progress(status: InvestigationStatus) -> str:
    """Such as "12 of 61 issues measured, 480 runs, about 2h left"."""
    record, left = status.record, status.seconds_left
    total = len(record.issues) - record.count(IssueState.NO_HOST)
    done = f"{record.count(IssueState.MEASURED):,} of {counted(total, 'issue')} measured"
    time = f", about {format_duration(left)} left" if left else ""
    return f"{done}, {counted(status.runs, 'run')}{time}"
