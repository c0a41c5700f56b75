"""From a scan through a night to the issue that one approval files."""

import pytest

from perftriage.core.desk.investigation.backlog import fetch_forecast
from perftriage.core.desk.investigation.control import start_investigation
from perftriage.core.desk.investigation.status import investigation_status
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import (
    drafts_elsewhere,
    open_assessments,
    queue_and_drafts,
    rows_and_drafts,
)
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.scan.drafts import scan_and_draft
from perftriage.core.desk.summary.markdown import full_summary, short_summary
from perftriage.core.desk.triage.culprits import fetch_and_confirm, fetch_and_rule_out
from perftriage.core.desk.triage.decisions import override_verdict
from perftriage.core.desk.triage.suspects import fetch_ranking
from perftriage.core.desk.writes import apply, approve
from perftriage.core.model.investigation import Orders
from perftriage.core.model.job import Run
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.model.scan import ScanOptions
from perftriage.core.model.view import View
from perftriage.core.queue.views import view_of
from perftriage.core.report.formats import flatten
from perftriage.core.report.sections import Proposal, compose
from perftriage.tui.screens.review.rows import plan_line
from perftriage.tui.text.jobs import issue_label
from tests.support.lab import git
from tests.support.night import TableHost, spend
from tests.support.results import rows_of, stepping, table, write
from tests.support.world import CODE, REPO

CULPRIT = 78


def scan(night, names, every=4, commits=None, **step):
    """Each test has a point at every few commits, and steps at the first after `CULPRIT`."""
    rows = []
    for place, name in enumerate(names):
        gap = every + place * (commits is None)  # so that each has a range of its own
        values = stepping(at=-(-CULPRIT // gap), **step)
        rows += rows_of(name, values, "ns", (commits or night.commits)[::gap])
    path = write(night.lab.home / "results.csv", table(rows))
    return scan_and_draft(night.world.desk(), [path], ScanOptions())


def plans(night):
    desk = night.world.desk()
    return [propose(desk, draft) for draft in open_assessments(desk)]


def test_one_approval_files_one_issue_for_a_cause_that_was_several_drafts(night):
    night.culprits = dict.fromkeys(["cart.total", "cart.total[big]", "mail.send"], CULPRIT)
    scan(night, night.culprits)
    desk, keys = night.world.desk(), [plan.key for plan in plans(night)]
    assert (
        set(fetch_forecast(desk, Orders(whole_queue=True)).issues) == set(keys) and len(keys) == 3
    )
    assert "3 drafts" in drafts_elsewhere(desk)[0]
    spend(night)
    (filing,) = (plan for plan in plans(night) if plan.steps)
    assert all(filing.key in plan.reason for plan in plans(night) if not plan.steps)
    assert [row.key for row in rows_and_drafts(desk) if view_of(row, {}) is View.READY] == [
        filing.key
    ]
    assert filing.key in short_summary(desk, 0) and all(
        key in full_summary(desk, 0) for key in keys
    )

    (shown,) = approve.preview(desk, [filing]).plans
    assert filing.key in plan_line(shown, queue_and_drafts(desk).row(filing.key), 80).plain

    approve.approve(desk, [filing])
    apply.apply(desk)
    (issue,) = night.world.github.issues(CODE)
    (comment,) = night.world.github.issue(issue.ref).comments
    assert issue.title.endswith(" is 30% slower") and "Duration of" not in issue.body
    assert night.commits[CULPRIT][:7] in comment.body and "2 related changes" in comment.body
    assert not night.world.github.issues(REPO) and not rows_and_drafts(desk)
    assert not drafts_elsewhere(desk)
    scan(night, night.culprits)
    night.world.sync()
    assert not any(plan.steps for plan in plans(night))


def test_a_filed_culprit_is_followed_and_taken_back_from_the_drafts_that_it_covered(night):
    settings = night.world.home.config
    settings.write_text(
        settings.read_text().replace("[github]", '[github]\ntransferred_label = ""')
    )
    night.culprits = dict.fromkeys(["cart.total", "mail.send"], CULPRIT)
    scan(night, night.culprits)
    spend(night)
    desk, culprit = night.world.desk(), night.commits[CULPRIT]
    filing, covered = sorted(plans(night), key=lambda plan: not plan.steps)
    approve.approve(desk, [filing])
    key = str(apply.apply(desk).approvals[0].ref)
    night.world.clock.sleep(60)
    night.world.sync()
    assert list(queue_and_drafts(desk).followed) == [key] and not rows_and_drafts(desk)

    fetch_and_rule_out(desk, assessment_of(desk, key), culprit)
    rows = {row.key: row.rule for row in rows_and_drafts(desk)}
    assert rows == {key: Rule.CORRECTION, covered.key: Rule.FILE}
    assert not propose(desk, assessment_of(desk, covered.key)).culprits

    night.world.clock.sleep(60)
    said = fetch_and_confirm(desk, assessment_of(desk, covered.key), culprit)
    assert propose(desk, said.assessment).culprits == (culprit,)


def test_a_draft_that_did_not_reproduce_is_not_proposed_for_filing(night):
    night.configure(more="")
    scan(night, ["cart.total"])
    assert [plan.rule for plan in plans(night)] == [Rule.FILE]
    spend(night)
    (plan,) = plans(night)
    assert not plan.steps and "did not reproduce" in plan.reason


def test_a_new_runtime_is_named_first_and_takes_one_search(night):
    stream = ""
    for number in range(160):
        version = "3.13" if number < CULPRIT else "3.14"
        stream += f"commit refs/heads/other\ncommitter Demo <demo@example.invalid> {number} +0000\n"
        stream += (
            f"data <<END\nChange {number}\nEND\nM 644 inline cart.py\ndata <<END\n{number}\nEND\n"
        )
        stream += f"M 644 inline ci/bench.yml\ndata <<END\npython-version: {version}\nEND\n\n"
    git(night.lab.clone, "fast-import", "--quiet", text=stream)
    git(night.lab.clone, "checkout", "-q", "other")
    night.commits = git(night.lab.clone, "rev-list", "--reverse", "other").split()
    found, _ = scan(
        night, [f"{area}.run" for area in ["cart", "mail", "json", "log", "sql"]], 4, night.commits
    )

    desk = night.world.desk()
    (draft,) = open_assessments(desk)
    said = f"commit {night.commits[CULPRIT][:7]} sets python-version: 3.14"
    assert said in found.notices[0] and said in draft.notes[0] and said in plans(night)[0].reason
    assert draft.draft_body.startswith("> [!CAUTION]")
    assert [row.action for row in rows_and_drafts(desk)] == ["suspect machine"]
    assert fetch_ranking(desk, draft).candidates[0].commit.sha == night.commits[CULPRIT]
    assert said in short_summary(desk, 0).partition(f"{draft.key}: ")[2].replace("\\", "")
    assert said in flatten(compose(draft, Proposal(Rule.FILE, "")).summary)
    assert len(spend(night).jobs) == 1
    assert [issue_label(job) for job in list_jobs(desk)] == [draft.key]


def called_real(night, plan, verdict):
    desk = night.world.desk()
    override_verdict(desk, plan.key, [plan.worst_test], verdict, "")
    return propose(desk, assessment_of(desk, plan.key))


def test_an_improvement_is_filed_only_by_a_persons_word_and_never_as_a_regression(night):
    scan(night, ["cart.total"], after=70)
    (plan,) = plans(night)
    assert not plan.steps and "It is an improvement" in plan.reason
    desk = night.world.desk()
    fetch_and_confirm(desk, assessment_of(desk, plan.key), night.commits[CULPRIT])
    assert not plans(night)[0].steps
    filing = called_real(night, plan, Verdict.IMPROVEMENT)
    (create,) = filing.steps
    assert "faster" in create.title and not create.names and not filing.culprits


@pytest.mark.parametrize("way_out", ["a night", "a person"])
def test_a_suspected_machine_is_filed_only_once_the_code_is_shown_to_be_slower(night, way_out):
    night.culprits = {"cart.total": CULPRIT}
    at = -(-CULPRIT // 4)
    lines = ["test,commit,date,value,machine"] + [
        f"cart.total,{commit},{1_760_000_000 + n * 86_400},{value},{'old' if n < at else 'new'}"
        for n, (commit, value) in enumerate(zip(night.commits[::4], stepping(at=at), strict=False))
    ]
    path = write(night.lab.home / "results.csv", "\n".join(lines))
    scan_and_draft(night.world.desk(), [path], ScanOptions())
    (plan,) = plans(night)
    assert not plan.steps and "the machine changed" in plan.reason
    if way_out == "a night":
        spend(night)
        assert plans(night)[0].culprits == (night.commits[CULPRIT],)
    else:
        assert called_real(night, plan, Verdict.REGRESSION).rule is Rule.FILE


def test_a_queue_that_needs_no_clone_is_not_built_from_a_scans(night):
    config = night.world.home.config
    night.world.configure()
    config.write_text(config.read_text().replace('recipe = ""', 'recipe = "dotnet"'))
    path = write(night.lab.home / "results.csv", table(rows_of("cart.total", stepping())))
    scan_and_draft(night.world.desk(), [path], ScanOptions(clone=str(night.lab.clone)))

    start_investigation(desk := night.world.desk(), Orders(whole_queue=True))
    assert investigation_status(desk).record.orders.clone == ""


def test_a_rise_from_zero_is_filed_with_its_culprit(night, monkeypatch):
    def measure(host, recipe, round_):
        for position, commit in round_.launches:
            value = 32 * (night.commits.index(commit) >= CULPRIT)
            host.observer.ran(Run(round_.number, position, commit, value, "B"))

    monkeypatch.setattr(TableHost, "measure", measure)
    values = [32 * (4 * at >= CULPRIT) for at in range(40)]
    rows = rows_of("cart.allocated", values, "B", night.commits[::4])
    scan_and_draft(
        night.world.desk(), [write(night.lab.home / "r.csv", table(rows))], ScanOptions()
    )
    spend(night)
    (plan,) = plans(night)
    assert plan.culprits == (night.commits[CULPRIT],)
