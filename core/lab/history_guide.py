"""What a test's history tells a job: the change that lasts, and how much builds may differ."""

from msgspec.structs import replace

from perftriage.core.lab.investigation.open_tests import step_to_seek
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.job import JobCommits


def with_history(line: JobCommits, test: TestAssessment) -> JobCommits:
    # Each figure can only overstate the scatter: one counts old steps, and the other is in least
    # changes, which are at most the threshold.
    classic = test.judgement.classic
    bounds = [test.judgement.scatter * classic.threshold_percent]
    if classic.mean and classic.deviation:
        bounds.append(100 * classic.deviation / abs(classic.mean))
    return replace(line, step_percent=step_to_seek(test), scatter_percent=min(bounds) or None)
