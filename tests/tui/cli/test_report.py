"""`report`, `plan` and `summary` on a real store."""

import subprocess

import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk import Desk
from perftriage.core.desk.audit import origin
from perftriage.core.desk.issues.inputs import amend_issue, store_with_histories
from perftriage.core.desk.issues.proposals import people_to_ping, propose, with_egorbot
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.reports import with_analysis
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.commits import Containment
from perftriage.core.desk.summary.entries import entries
from perftriage.core.desk.summary.markdown import full_summary
from perftriage.core.home import Home
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.approval import Approval, ApprovalState, WriteProgress, WriteState
from perftriage.core.model.evidence import Level
from perftriage.core.model.filing import CommitRange, Filing
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.model.job import Budget, JobCommits, JobKind, Outcome, Request, Result
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.model.series import Series
from perftriage.core.store import outbox
from perftriage.core.store.facts import SNOOZES, add_evidence
from perftriage.core.store.jobs import JobRecord, add_job
from tests.support.records import CODE, ISSUES, blamed, date, filed, sha

SPIKE, STEP, FRESH = [130] + [100] * 19, [130] * 20, [130]


@pytest.fixture
def desk(home_dir):
    config = '[github]\napi_url = "http://127.0.0.1:9"\n[history]\norigins = []\n'
    (home_dir / "config.toml").write_text(config)
    return Desk(Home.locate())


def store(desk, number, later, **state):
    test = filed(f"Shop.Tests.Class{number}.Run", (79, 80))
    filing = Filing((test,), "Linux/x64", date(80), 1)
    issue = Issue(f"{ISSUES}#{number}", write_title(filing), write_body(filing))
    issue = replace(issue, repo=ISSUES, number=number, labels=("untriaged",), **state)
    values = tuple(level + place * 7 % 5 / 5 for place, level in enumerate([100] * 80 + later))
    places = range(len(values))
    series = Series(values, "ns", tuple(map(date, places)), tuple(map(sha, places)))
    store_with_histories(desk, issue, ISSUES, {test.id: series})
    refresh(desk)
    return assessment_of(desk, issue.key)


def executed(desk, assessment, days_ago=1):
    plan, at = propose(desk, assessment), desk.clock.now() - days_ago * DAY
    moved = {WriteKind.TRANSFER: IssueRef(CODE, 500)}
    progress = tuple(
        WriteProgress(WriteState.DONE, at=at, result=moved.get(s.kind)) for s in plan.steps
    )
    done = Approval(0, plan, origin(desk), "ann", "ann", at, progress, state=ApprovalState.DONE)
    outbox.add(desk.journal, done)


def known_regression(desk, number):
    add_evidence(desk.journal, f"{ISSUES}#{number}", blamed(80, Level.CONFIRMED))
    return store(desk, number, STEP)


def test_the_three_formats_agree(desk, cli):
    store(desk, 1, STEP)
    assert cli("report", 1, "--json").json["verdict"] == "regression"
    assert "Verdict: regression" in cli("report", 1).out
    assert "Verdict: regression" in cli("report", 1, "--markdown").out
    assert cli("report", 1, "--json", "--markdown").status == 2


def test_plan_shows_exact_text_and_approves_nothing(desk, cli):
    store(desk, 1, SPIKE)
    store(desk, 2, FRESH)
    plans = {plan["number"]: plan for plan in cli("plan", "--json").json}
    assert (plans[1]["rule"], plans[2]["rule"]) == ("R1_noise", "R8_wait")
    shown = cli("plan", 1).out
    assert all(line in shown for line in plans[1]["steps"][0]["text"].split("\n"))
    assert not outbox.unfinished(desk.journal)


def test_the_analysis_and_the_bots_request_join_a_plan(desk, cli):
    issue = known_regression(desk, 1)
    plan = with_egorbot(desk, with_analysis(desk, propose(desk, issue), issue), issue)
    texts = [step.text for step in plan.steps]
    assert cli("report", 1, "--markdown").out.strip() in texts
    assert sum(text.startswith("@EgorBot") for text in texts) == 1
    assert people_to_ping(issue) == ("demo-dev",)


@pytest.mark.parametrize(("days_ago", "rule"), [(29, Rule.REOPEN), (31, Rule.WAIT)])
def test_noise_that_lasts_is_reopened_for_thirty_days(desk, days_ago, rule):
    executed(desk, store(desk, 1, SPIKE), days_ago)
    assert propose(desk, store(desk, 1, SPIKE, is_open=False)).rule is Rule.WAIT
    assert propose(desk, store(desk, 1, STEP, is_open=False)).rule is rule


def test_a_clone_says_whether_a_range_holds_a_commit(desk, home_dir, tmp_path):
    git = ["git", "-C", str(tmp_path), "-c", "user.name=Demo", "-c", "user.email=demo@x.test"]
    subprocess.run([*git, "init", "-q"], check=True)
    for message in "abc":
        subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", message], check=True)
    third, second, first = subprocess.check_output([*git, "rev-list", "HEAD"], text=True).split()
    (home_dir / "config.toml").write_text(f'profile = "none"\n[code]\nclone = "{tmp_path}"')
    holds = Containment(Desk(Home.locate()))
    assert holds(CommitRange(first, third), second) is True
    assert holds(CommitRange(second, third), second) is False
    assert holds(CommitRange(first, sha(1)), second) is None


def test_the_hand_over_places_every_issue(desk, cli):
    for number, days_ago in ((1, 1), (2, 9), (3, 9)):
        closed = store(desk, number, SPIKE)
        executed(desk, closed, days_ago)
        amend_issue(desk, closed.key, is_open=False)
    store(desk, 3, STEP, is_open=False)
    executed(desk, known_regression(desk, 4))
    store(desk, 5, FRESH)
    SNOOZES.put(desk.journal, store(desk, 6, FRESH).key, 8)
    store(desk, 7, SPIKE)
    since = desk.clock.now() - 7 * DAY
    assert {entry.issue.partition("#")[2]: entry.topic for entry in entries(desk, since)} == {
        "1": "closed",
        "3": "reopen",
        "4": "transferred",
        "5": "waiting",
        "6": "snoozed",
        "7": "ready",
    }
    assert f"{ISSUES}#4 → {CODE}#500" in full_summary(desk, since)
    fortnight = cli("summary", "--all", "--since", "2w").out
    assert f"## Closed (3)\n\n- {ISSUES}#1, {ISSUES}#2, {ISSUES}#3: closed" in fortnight
    assert len(cli("summary", "--json").json["closed"]) == 1


def test_the_hand_over_names_jobs_the_outbox_and_skips(desk, cli):
    now = desk.clock.now()
    for number, state in ((1, ApprovalState.PENDING), (2, ApprovalState.SKIPPED)):
        plan = propose(desk, store(desk, number, SPIKE))
        progress = (WriteProgress(),) * len(plan.steps)
        approval = Approval(0, plan, origin(desk), "ann", "ann", now, progress, state=state)
        note = "Someone locked it." if state.ended else ""
        outbox.add(desk.journal, replace(approval, note=note))
    for number in (3, 4):
        request = Request(JobKind.BISECT, CommitRange(sha(79), sha(80)))
        request = replace(request, issue=store(desk, number, STEP).key)
        job = add_job(desk.journal, request, Budget(10, 10, 60), JobCommits(()), now)
    JobRecord(desk.journal, job).finish(Result(Outcome.NOT_REPRODUCED, "No change."), now)

    summary = cli("summary", "--json").json

    for topic, number, words in (
        ("outbox", 1, "close (pending)"),
        ("skipped", 2, "Someone locked it."),
        ("running", 3, "bisect"),
        ("measured", 4, "not_reproduced. No change."),
    ):
        [entry] = summary[topic]
        assert entry["issue"] == f"{ISSUES}#{number}"
        assert words in entry["text"]
    undecided = {entry["issue"] for entry in summary["ready"] + summary["waiting"]}
    assert undecided == {f"{ISSUES}#2", f"{ISSUES}#4"}
    assert f"## Approved but skipped (1)\n\n- {ISSUES}#2: Someone" in cli("summary", "--all").out
    assert "- In the outbox, or skipped (2): #1, #2\n" in cli("summary").out


@pytest.mark.parametrize("since", ["soon", "7", "2999-01-01"])
def test_a_bad_period_is_bad_usage(desk, cli, since):
    outcome = cli("summary", "--since", since)
    assert (outcome.status, outcome.out) == (2, "")
    assert "--since" in outcome.err
