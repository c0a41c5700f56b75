"""A verification's result as the text of a comment."""

from statistics import median

from perftriage.core.markdown import code, paragraphs, plain, table
from perftriage.core.model.filing import short_sha
from perftriage.core.model.job import Job, Measured, Outcome
from perftriage.core.privacy import measured_on
from perftriage.core.units import format_value
from perftriage.tui.text import jobs

_HEADINGS = {
    Outcome.CONFIRMED: "Regression confirmed",
    Outcome.NOT_REPRODUCED: "No regression",
    Outcome.INCONCLUSIVE: "Inconclusive",
}


def comment_text(job: Job, commits: list[Measured]) -> str:
    result = job.result
    heading = _HEADINGS.get(result.outcome, "Not measured") if result else "Not finished"
    if jobs.against_limit(job) and not job.is_over_limit:
        heading = "Within the limit"
    if job.request.of_improvement:
        heading = heading.replace("Regression", "Improvement").replace("regression", "improvement")
    rows = [
        (
            side,
            f"{code(short_sha(end.commit.sha))} {plain(end.commit.title)}",
            plain(format_value(median(end.values), end.unit) if end.values else end.problem),
            str(len(end.values)),
        )
        for side, end in (("Good", commits[0]), ("Bad", commits[-1]))
    ]
    where = measured_on(result.platform, result.processor) if result else measured_on("", "")
    # A failure quotes ssh or a build, with any name. Standard error has it.
    summary = plain(result.summary) if result and result.outcome is not Outcome.FAILED else ""
    return paragraphs(
        f"**{heading}:** {code(jobs.subject(job))}",
        " ".join(filter(None, (summary, jobs.against_limit(job)))),
        table(("", "Commit", "Median", "Samples"), rows),
        f"Measured by perftriage on {plain(where)}, in shuffled pairs of runs.",
    )
