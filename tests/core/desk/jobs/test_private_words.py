"""What a build or a run wrote stays with its job."""

from msgspec.structs import replace

from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.reports import markdown_report
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.jobs.answers import comment_of
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.summary.markdown import full_summary
from perftriage.core.model.job import Build
from tests.support.night import FIRST, SECOND, STEP, TableHost, spend

SAID = "the build failed: sign --as zeus"


def test_no_comment_report_or_summary_repeats_a_failed_build(night, monkeypatch):
    def measure(host, recipe, round_):
        for position, commit in round_.launches:
            if host.test == "Mail.Send" or commit == night.commits[SECOND]:
                host.observer.built(Build(commit, 1.0, SAID))
            else:
                real(host, recipe, replace(round_, launches=((position, commit),)))

    real = TableHost.measure
    monkeypatch.setattr(TableHost, "measure", measure)
    night.culprits = {"Cart.Total": FIRST}
    refs = [night.world.file({name: STEP}) for name in ("Cart.Total", "Mail.Send")]
    spend(night)

    desk = night.world.desk()
    assert {job.status for job in list_jobs(desk) if SAID in job.result.summary} >= {
        "culprit",
        "failed",
    }
    issues = [fetch_assessment(desk, str(ref)) for ref in refs]
    comments = "".join(write.text for one in issues for write in propose(desk, one).steps)
    reports = "".join(markdown_report(desk, one) for one in issues)
    reports += "".join(comment_of(desk, job.id) for job in list_jobs(desk) if job.answer)
    assert "was skipped" in comments and "zeus" not in comments + reports + full_summary(desk, 0)
