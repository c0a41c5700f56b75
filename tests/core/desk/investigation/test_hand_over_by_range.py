"""When a regression goes with only its range, and what becomes of it afterwards."""

import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.writes.apply import apply
from perftriage.core.desk.writes.approve import approve
from perftriage.core.desk.writes.undo import undo_plan
from perftriage.core.errors import LabError
from perftriage.core.lab.protocols import MissingTestError
from perftriage.core.model.filing import Config
from perftriage.core.model.job import Build, JobKind, Run
from perftriage.core.model.plan import Rule, WriteKind
from tests.support.night import FIRST, STEP, TableHost, issue_of, measure, plan_of, spend
from tests.support.world import CODE, FILED, REPO, values

ONE_BOX = 'platforms = ["Linux/x64"]'


@pytest.fixture(autouse=True)
def signed_in(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")


def send(night, *refs):
    desk = night.world.desk()
    assert len(approve(desk, [plan_of(night, ref) for ref in refs]).approved) == len(refs)
    apply(desk)
    night.world.clock.sleep(DAY)
    night.world.sync()


@pytest.fixture
def sent(night):
    """An issue of a machine that we lack, in the code repository."""
    night.configure(more=ONE_BOX)
    ref = night.world.file({"A.One": STEP}, arch="arm64")
    spend(night)
    send(night, ref)
    return night.world.github.issues(CODE)[0].ref


@pytest.mark.parametrize("arch", ["x64", "arm64"])
def test_what_the_lab_reproduced_is_searched_before_it_goes(night, arch):
    night.configure(more=ONE_BOX)
    night.culprits = {"A.One": FIRST}
    ref = night.world.file({"A.One": STEP}, arch=arch)
    night.world.sync()
    measure(night, ref, JobKind.VERIFY)
    assert not plan_of(night, ref).has(WriteKind.TRANSFER)


def test_a_search_that_the_budget_cut_short_sends_nothing(night):
    night.culprits = {"A.One": FIRST}
    ref = night.world.file({"A.One": STEP})
    spend(night, max_runs=16)
    assert night.runs and not plan_of(night, ref).has(WriteKind.TRANSFER)
    spend(night)
    assert plan_of(night, ref).culprits == (night.commits[FIRST],)


@pytest.mark.parametrize("is_mended", [True, False])
def test_a_search_that_failed_builds_cut_short_has_a_second_night(night, monkeypatch, is_mended):
    broken, run = {night.commits[FIRST]}, TableHost.measure

    def measure_what_builds(host, recipe, round_):
        for commit in broken & {commit for _, commit in round_.launches}:
            host.observer.built(Build(commit, 0.0, "The disk is full."))
        launches = tuple(one for one in round_.launches if one[1] not in broken)
        run(host, recipe, replace(round_, launches=launches))

    monkeypatch.setattr(TableHost, "measure", measure_what_builds)
    night.culprits = {"A.One": FIRST}
    ref = night.world.file({"A.One": STEP})
    spend(night)
    assert not plan_of(night, ref).steps
    if is_mended:
        broken.clear()
    spend(night)
    assert plan_of(night, ref).rule is (Rule.KNOWN_REGRESSION if is_mended else Rule.BY_RANGE)


def test_a_host_that_is_declared_later_has_its_turn(night):
    night.configure(more="")
    night.culprits, ref = {}, night.world.file({"A.One": STEP})
    spend(night)
    night.configure(more=f"[hosts.rack]\n{ONE_BOX}")
    night.world.sync()
    assert not plan_of(night, ref).has(WriteKind.TRANSFER)
    night.culprits, night.runs = {"A.One": FIRST}, []
    spend(night)
    assert {host for host, _ in night.runs} == {"rack"}
    assert plan_of(night, ref).culprits == (night.commits[FIRST],)


def test_searches_for_an_issue_that_will_be_closed_leave_its_sibling_a_turn(night):
    night.configure(more=ONE_BOX)
    night.culprits = {"A.One": FIRST}
    night.world.file(dict.fromkeys(("A.One", "B.Two", "C.Three"), STEP))
    spend(night)
    other = night.world.file({"B.Two": STEP, "D.Four": STEP}, arch="arm64")
    spend(night)
    assert plan_of(night, other).rule is Rule.BY_RANGE


def test_a_sibling_with_a_clear_step_outside_the_range_goes_separately(night):
    night.configure(more=ONE_BOX)
    later = (*STEP[:FILED], 108, *values("step", later=23, seed=1, before=6))
    first = night.world.file(dict.fromkeys(("A.One", "A.Two", "A.Three"), STEP), arch="arm64")
    second = night.world.file({"A.One": STEP, "B.Other": later}, arch="x86")
    spend(night)
    assert issue_of(night, first).event.id == issue_of(night, second).event.id
    assert {plan_of(night, ref).rule for ref in (first, second)} == {Rule.BY_RANGE}
    send(night, first, second)
    assert not any(plan_of(night, one.ref).steps for one in night.world.github.issues(CODE))


@pytest.mark.parametrize(("later", "closes"), [(15, False), (30, True)])
def test_long_noise_closes_once_its_siblings_step_is_handed_over(night, later, closes):
    night.configure(more=ONE_BOX)
    step = night.world.file({"A.One": STEP}, arch="arm64")
    noise = night.world.file({"A.One": values("spike", later)}, arch="x86")
    spend(night)
    assert not plan_of(night, noise).has(WriteKind.CLOSE)
    send(night, step)
    assert plan_of(night, noise).has(WriteKind.CLOSE) == closes


@pytest.mark.parametrize("percent", range(10, 60, 7))
def test_a_clean_step_of_any_size_is_clear(night, percent):
    night.configure(more=ONE_BOX)
    history = (*STEP[:FILED], *(one * (100 + percent) / 130 for one in STEP[FILED : FILED + 10]))
    ref = night.world.file({"A.One": history}, arch="arm64")
    spend(night)
    assert plan_of(night, ref).rule is Rule.BY_RANGE


@pytest.mark.parametrize(("machines", "is_sent"), [(["arm64"], False), (["arm64", "x86"], True)])
def test_a_young_large_step_goes_once_two_machines_show_it(night, machines, is_sent):
    night.configure(more=ONE_BOX)
    history = (*STEP[:FILED], *(one * 139 / 130 for one in STEP[FILED : FILED + 6]))
    refs = [night.world.file({"A.One": history}, arch=arch) for arch in machines]
    spend(night)
    assert any(plan_of(night, ref).rule is Rule.BY_RANGE for ref in refs) == is_sent


def test_a_new_host_finds_the_culprit_and_it_follows_as_a_comment(night, sent):
    assert spend(night).jobs == {}
    night.configure(more=f'{ONE_BOX}\n[hosts.arm]\nplatforms = ["Linux/arm64"]')
    night.culprits = {"A.One": FIRST}
    spend(night)
    plan = plan_of(night, sent)
    assert plan.culprits == (night.commits[FIRST],) and not plan.has(WriteKind.TRANSFER)
    assert str(sent) in load_queue(night.world.desk(), REPO).rows


def test_a_late_sibling_is_no_second_transfer_whatever_its_lead_has_done_since(night, sent):
    night.world.publish(
        "A.One", STEP[:75] + STEP[:15], Config("ubuntu 22.04", "arm64", "DemoQueue")
    )
    night.world.clock.sleep(3 * DAY)
    late = night.world.file({"A.One": STEP}, arch="arm")
    night.world.sync()
    plan = plan_of(night, late)
    assert (plan.rule, plan.waits_for) == (Rule.SAME_RANGE, str(sent))


def test_once_undone_it_is_not_sent_again(night, sent):
    desk = night.world.desk()
    approve(desk, [undo_plan(desk, str(sent)).plan])
    apply(desk)
    night.world.sync()
    assert not (night.world.github.issue(sent).comments or plan_of(night, sent).steps)


def test_it_stays_the_lead_once_the_cache_is_deleted(night, sent):
    late = night.world.file({"A.One": STEP}, arch="arm")
    for file in night.world.home.cache_dir.glob("cache.sqlite*"):
        file.unlink()
    night.world.sync()
    assert plan_of(night, late).waits_for == str(sent)


def test_it_is_followed_where_the_queue_is_the_code_repository(night):
    night.configure(more=ONE_BOX)
    config = night.world.home.config
    config.write_text(config.read_text().replace(f'code = "{CODE}"', f'code = "{REPO}"'))
    ref = night.world.file({"A.One": STEP}, arch="arm64")
    spend(night)
    send(night, ref)
    assert list(load_queue(night.world.desk(), REPO).followed) == [str(ref)]


def fail_to_build(host, recipe, round_):
    for commit in round_.commits:
        host.observer.built(Build(commit, 0.0, "the feed is down"))


def fail_to_run(host, recipe, round_):
    for position, commit in round_.launches:
        host.observer.ran(Run(round_.number, position, commit, problem="it needs arm64"))


def raising(error):
    def measure_nothing(*_):
        raise error

    return measure_nothing


@pytest.mark.parametrize(
    ("fault", "is_sent"),
    [
        (fail_to_build, False),
        (raising(LabError("The harness crashed.")), False),
        (fail_to_run, True),
        (raising(MissingTestError("There is no such test.")), True),
    ],
)
def test_a_failure_sends_it_only_if_the_test_itself_cannot_run(night, monkeypatch, fault, is_sent):
    monkeypatch.setattr(TableHost, "measure", fault)
    night.configure(more=ONE_BOX)
    ref = night.world.file({"A.One": STEP}, arch="arm64")
    record, plan = spend(night), plan_of(night, ref)
    assert plan.has(WriteKind.TRANSFER) == is_sent
    assert ("goes with its range" in record.reasons[str(ref)]) == is_sent
    assert is_sent or plan.reason.endswith("A measurement failed. The next night tries again.")


def test_mended_commands_find_the_culprit_of_what_has_gone(night, sent):
    night.configure(run="true", more=ONE_BOX)
    night.culprits = {"A.One": FIRST}
    spend(night)
    assert plan_of(night, sent).culprits == (night.commits[FIRST],)


@pytest.mark.parametrize("is_shown", [True, False])
def test_a_late_sibling_that_a_host_covers_has_its_night_before_it_closes(night, sent, is_shown):
    night.configure(more="")
    night.culprits = {"A.One": FIRST} if is_shown else {}
    late = night.world.file({"A.One": STEP})
    night.world.sync()
    assert plan_of(night, late).rule is Rule.NEEDS_MEASUREMENT
    spend(night)
    assert plan_of(night, late).rule is (Rule.DUPLICATE if is_shown else Rule.SAME_RANGE)


def test_an_events_second_try_goes_to_another_test(night):
    night.configure(more=ONE_BOX)
    night.culprits = {"A.One": FIRST}
    large = tuple(2 * value if value > 115 else value for value in STEP)
    ref = night.world.file({"A.One": STEP, "B.Two": large}, arch="arm64")
    night.world.file({"B.Two": large}, arch="x86")
    spend(night)
    assert plan_of(night, ref).culprits == (night.commits[FIRST],)
