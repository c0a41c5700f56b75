"""A night in a lab that does not oblige: a stale build, a wrong test, one box for every machine."""

from itertools import groupby

import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk.investigation.backlog import fetch_forecast
from perftriage.core.desk.jobs import run as job_runner
from perftriage.core.desk.jobs.answers import comment_of
from perftriage.core.desk.jobs.control import open_job
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.desk.jobs.setups import stop_vouching
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.desk.triage.decisions import split
from perftriage.core.model.evidence import Finding
from perftriage.core.model.investigation import Orders
from perftriage.core.model.job import JobKind
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.tui.cli.job_output import document, show
from tests.support.console import console
from tests.support.lab import commit_speed, git, wait_for
from tests.support.night import FIRST, SECOND, STEP, TableHost, issue_of, measure, plan_of, spend
from tests.support.world import FILED, REPO, values

ONE_BOX = 'platforms = ["Linux/x64"]'


def rules(night):
    return [row.rule for _, row in sorted(night.world.rows().items())]


def times(night, *steps, level=100):
    """Each step is a commit's number, and the factor from there on."""

    def time_of(test, commit):
        passed = [factor for at, factor in steps if night.commits.index(commit) >= at]
        return level * (passed[-1] if passed else 1)

    night.time_of = time_of


def scaled(factor, later=30):
    return tuple(v * factor / 1.3 if v > 115 else v for v in values("step", later))


def test_a_host_that_shows_no_lasting_step_closes_nothing_and_is_asked_again_once_mended(night):
    names = [f"Class{number}.Run" for number in range(6)]
    for name in names:
        night.world.file({name: STEP})
    record = spend(night)
    assert Rule.NOT_REPRODUCED not in rules(night) and Rule.BY_RANGE not in rules(night)
    assert len({test for _, test in night.runs}) < len(names)
    assert "inside its checkout" in " ".join(record.problems)
    night.culprits = dict.fromkeys(names, FIRST)
    night.world.clock.sleep(DAY)
    spend(night)
    assert set(rules(night)) == {Rule.KNOWN_REGRESSION, Rule.DUPLICATE}


@pytest.mark.parametrize(("culprits", "closes"), [({}, 0), ({"Real.Run": FIRST}, 5)])
def test_young_steps_add_to_the_doubt_of_a_host_that_has_shown_nothing(night, culprits, closes):
    night.culprits = culprits
    night.world.file({"Real.Run": STEP})
    for number in range(5):
        night.world.file({f"Young{number}.Run": values("step", later=3, seed=number)})
    spend(night)
    assert rules(night).count(Rule.NOT_REPRODUCED) == closes


@pytest.mark.parametrize(("earlier", "is_blamed"), [(1, True), (1.3, False)])
def test_a_doubted_step_must_rise_over_earlier_builds_too(night, earlier, is_blamed):
    times(night, (0, earlier), (FIRST - 3, 1), (FIRST, 1.3))
    ref = night.world.file({"A.One": (*STEP[:FILED], 130, 130, 100, 130, 100, 130)})
    spend(night)
    assert bool(plan_of(night, ref).culprits) == is_blamed


def test_what_other_commands_cleared_is_measured_again(night):
    ref = night.world.file({"A.One": STEP})
    spend(night)
    assert plan_of(night, ref).rule is Rule.NOT_REPRODUCED
    night.configure(run="true")
    night.world.sync()
    assert plan_of(night, ref).rule is Rule.NEEDS_MEASUREMENT
    assert fetch_forecast(night.world.desk(), Orders(whole_queue=True)).issues == (str(ref),)


def test_a_job_that_ends_after_its_commands_were_changed_clears_nothing(night):
    ref, desk = night.world.file({"A.One": STEP}), night.world.desk()
    night.world.sync()
    job, _ = open_job(desk, prepare_issue(desk, issue_of(night, ref), JobKind.VERIFY))
    night.configure(run="true")
    job_runner.work(night.world.desk(), str(job))
    assert job_of(desk, job).status == "not_reproduced"
    assert plan_of(night, ref).rule is Rule.NEEDS_MEASUREMENT


def test_a_host_that_was_not_declared_clears_no_lasting_step(night):
    night.configure(more="")
    ref = night.world.file({"A.One": STEP})
    spend(night)
    assert night.runs and not plan_of(night, ref).has(WriteKind.CLOSE)


def test_a_level_that_is_far_off_is_told_before_another_test_is_proposed(night):
    times(night, (FIRST, 1.3), level=500_000)
    ref = night.world.file({"A.One": STEP, "B.Two": STEP})
    night.world.sync()
    measure(night, ref, JobKind.VERIFY)
    assert "vouch for it" in plan_of(night, ref).reason


@pytest.mark.anyio
async def test_a_person_vouches_once_for_a_level_that_is_far_off(night):
    times(night, (FIRST, 1.3), level=500_000)
    ref = night.world.file({"A.One": STEP})
    spend(night)
    assert not plan_of(night, ref).steps
    async with console(night.world.desk()) as screen:
        await screen.open_issue(ref.number, "Actions")
        await screen.press("!")
        assert "Do the commands run" in " ".join(screen.text.replace("│", " ").split())
        await screen.press("down", "enter")
    assert plan_of(night, ref).culprits == (night.commits[FIRST],)
    stop_vouching(night.world.desk())
    assert not plan_of(night, ref).steps


@pytest.mark.parametrize(
    ("level", "history", "said"),
    [
        (100, STEP, ""),
        (500_000, STEP, "so this decides nothing."),
        (100, (*values("step", later=3), *values("step", before=4, later=0)), "only a suspect."),
    ],
)
def test_a_bisection_by_hand_says_what_its_issue_makes_of_it(night, capsys, level, history, said):
    times(night, (FIRST, 1.3), level=level)
    ref = night.world.file({"A.One": history})
    night.world.sync()
    job, desk = measure(night, ref, JobKind.BISECT), night.world.desk()
    show(desk, job, as_json=False)
    comment, reservation = comment_of(desk, job.id), document(desk, job)["reservation"]
    assert said in capsys.readouterr().out and said in comment
    assert bool(reservation) == bool(said) == ("Caused by" not in comment)


@pytest.mark.anyio
async def test_the_jobs_screen_names_no_culprit_that_does_not_count(night):
    times(night, (FIRST, 1.3), level=500_000)
    ref = night.world.file({"A.One": STEP})
    night.world.sync()
    measure(night, ref, JobKind.BISECT)
    async with console(night.world.desk()) as screen:
        await screen.open_issue(ref.number, "Jobs")
        assert "inconclusive" in screen.line_with("bisect") and "▲ culprit" not in screen.text
        assert "this decides nothing" in " ".join(screen.text.split())


def test_an_issue_that_was_split_off_borrows_nothing(night):
    night.culprits = {"A.One": FIRST}
    lead, other = (night.world.file({"A.One": STEP}, arch=arch) for arch in ("x64", "arm64"))
    night.world.sync()
    measure(night, lead, JobKind.BISECT)
    assert plan_of(night, other).rule is Rule.DUPLICATE
    split(night.world.desk(), str(other))
    assert plan_of(night, other).rule is Rule.NEEDS_MEASUREMENT


def test_a_step_under_half_of_the_filed_one_is_only_a_suspect(night):
    times(night, (FIRST, 1.04))
    ref = night.world.file({"A.One": scaled(1.6)})
    spend(night)
    plan = plan_of(night, ref)
    assert not (plan.culprits or plan.has(WriteKind.CLOSE) or plan.has(WriteKind.ASSIGN))


def test_a_change_that_is_gone_at_the_newest_commit_blames_nobody(night):
    times(night, (FIRST, 1.3), (SECOND + 8, 1))
    history = (*values("step", later=3), *values("step", before=4, later=0))
    ref = night.world.file({"A.One": history})
    spend(night)
    assert not any(test.firm_culprits for test in issue_of(night, ref).tests)


def test_a_step_that_the_history_misplaces_is_found_in_a_wider_range(night):
    real = FIRST + 16
    times(night, (real, 1.3))
    two_modes = (*STEP[: FILED + 2], 100.2, *STEP[FILED + 3 :])
    ref = night.world.file({"A.One": two_modes})
    spend(night)
    assert plan_of(night, ref).culprits == (night.commits[real],)


def test_a_cause_that_shows_on_our_box_is_blamed_for_another_machine(night):
    night.configure(more=ONE_BOX)
    night.culprits = {"A.One": FIRST}
    ref = night.world.file({"A.One": STEP}, arch="arm64")
    spend(night)
    plan = plan_of(night, ref)
    assert plan.culprits == (night.commits[FIRST],)
    assert "Measured on Linux/x64" in next(write.text for write in plan.steps if write.text)


def test_a_clear_step_that_no_host_shows_goes_once_with_its_range_and_pings_nobody(night):
    night.configure(more=ONE_BOX)
    refs = [night.world.file({"A.One": STEP}, arch=arch) for arch in ("arm64", "x86")]
    night.world.sync()
    assert not {Rule.BY_RANGE, Rule.SAME_RANGE} & set(rules(night))
    spend(night)
    lead, sibling = sorted((plan_of(night, ref) for ref in refs), key=lambda plan: plan.rule)
    assert (lead.rule, sibling.rule, sibling.waits_for) == (
        Rule.BY_RANGE,
        Rule.SAME_RANGE,
        lead.key,
    )
    assert lead.has(WriteKind.TRANSFER) and not lead.has(WriteKind.ASSIGN)
    (comment,) = (write for write in lead.steps if write.kind is WriteKind.COMMENT)
    assert comment.target is None and "@" not in comment.text and "only guesses" in comment.text
    assert "same cause" not in comment.text
    evidence = (record for ref in refs for record in issue_of(night, ref).tests[0].evidence)
    assert Finding.NOT_REPRODUCED not in {record.finding for record in evidence}
    assert spend(night).jobs == {}


@pytest.mark.parametrize(
    ("factor", "later", "is_sent"),
    [(1.3, 3, False), (1.3, 6, True), (1.065, 6, False), (1.065, 14, True), (1.03, 30, False)],
)
def test_the_smaller_a_step_the_more_points_it_needs_to_be_sent(night, factor, later, is_sent):
    night.configure(more=ONE_BOX)
    ref = night.world.file({"A.One": scaled(factor, later)}, arch="arm64")
    spend(night)
    assert (plan_of(night, ref).rule is Rule.BY_RANGE) is is_sent


def test_a_night_in_hours_starts_with_what_has_been_quick(night):
    for name in ("A.Slow", "B.Quick"):
        night.world.file({name: values("step", later=1)})
    night.seconds = {"A.Slow": 40.0, "B.Quick": 2.0}
    spend(night)
    night.configure(more='platforms = ["Linux/*"]')
    slow, quick = (night.world.file({f"{name}(Size: 2)": STEP}) for name in night.seconds)
    night.world.sync()
    forecast = fetch_forecast(night.world.desk(), Orders(whole_queue=True, hours=11))
    assert forecast.issues == (str(quick), str(slow)) and forecast.workload.seconds > 40 * 20


def test_a_job_that_cannot_end_tonight_makes_way_and_goes_on_last(night, monkeypatch):
    run, stopped = TableHost.measure, []

    def measure_until_stopped(host, recipe, round_):
        run(host, recipe, round_)
        if host.test == "A.Slow" and not stopped:
            stopped.append(True)
            wait_for(host.observer.check)  # which raises once the job is cancelled

    monkeypatch.setattr(TableHost, "measure", measure_until_stopped)
    night.culprits, night.seconds = {"A.Slow": FIRST, "B.Quick": SECOND}, {"A.Slow": 900.0}
    refs = night.world.file({"A.Slow": scaled(2)}), night.world.file({"B.Quick": scaled(1.2)})
    spend(night, hours=2)
    assert [test for test, _ in groupby(test for _, test in night.runs)][:3] == [
        "A.Slow",
        "B.Quick",
        "A.Slow",
    ]
    assert plan_of(night, refs[1]).culprits == (night.commits[SECOND],)


def test_a_night_builds_no_fork_that_a_stranger_names(night):
    fork = commit_speed(night.lab, 1, night.commits[FIRST])
    git(night.lab.clone, "update-ref", "refs/pull/7/head", fork)
    report = night.world.report({"A.One": STEP})
    body = report.body.replace(night.commits[FILED * 4], fork)
    night.world.github.add_issues(REPO, [replace(report, body=body, author="demo-stranger")])
    assert "from a fork" in " ".join(spend(night).reasons.values()) and not night.runs
