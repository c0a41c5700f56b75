"""How a night uses its hosts and its budget. The hosts answer from a table."""

import threading

import pytest

from perftriage.core.desk import snapshot
from perftriage.core.desk.investigation import control, run
from perftriage.core.desk.investigation.backlog import fetch_forecast
from perftriage.core.desk.investigation.run import investigate
from perftriage.core.desk.investigation.status import deadline, investigation_status
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.errors import InputError, LabError
from perftriage.core.model.investigation import Ending, IssueState, Orders
from tests.support.night import FIRST, STEP, YOUNG, spend
from tests.support.world import REPO

BOXES = '[hosts.one]\nplatforms = ["Linux/x64"]\n[hosts.two]\nplatforms = ["Linux/{}"]'


def test_a_night_keeps_to_its_runs_and_the_next_goes_on_from_there(night):
    night.culprits = {"A.One": FIRST}
    night.world.file({"A.One": STEP})
    assert spend(night, max_runs=16).ending is Ending.OUT_OF_RUNS and 0 < len(night.runs) <= 16
    before = len(night.runs)
    second = spend(night)
    assert (second.ending, list(second.jobs)) == (Ending.DONE, [1])
    assert second.runs == len(night.runs) - before and second.count(IssueState.MEASURED) == 1
    assert spend(night).jobs == {}


def test_a_night_ends_when_its_hours_are_spent(night):
    night.world.file({"A.One": YOUNG})
    night.world.file({"B.Two": YOUNG})
    night.on_open = lambda name: night.world.clock.sleep(3600)
    record = spend(night, hours=0.5)
    assert record.ending is Ending.OUT_OF_TIME and len(record.jobs) == 1


def test_hosts_work_side_by_side_and_an_issue_without_one_costs_nothing(night):
    night.configure(more="platforms = []\n" + BOXES.format("arm64"))
    for name, arch in (("A.One", "x64"), ("B.Two", "arm64"), ("C.Three", "x86")):
        night.world.file({name: YOUNG}, arch=arch)
    both = threading.Barrier(2, timeout=60)
    night.on_open = lambda name: both.wait()
    record = spend(night)
    assert set(night.runs) == {("one", "A.One"), ("two", "B.Two")}
    assert record.issues["demo/reports#3"] is IssueState.NO_HOST
    assert "No host covers Linux/x86" in record.reasons["demo/reports#3"]


def test_a_fleet_takes_several_jobs_at_once(night):
    night.configure(more='platforms = ["*"]\n[hosts.fleet]\nhelix_queue = "Ubuntu.2204.Amd64"')
    for name in ("A.One", "B.Two", "C.Three"):
        night.world.file({name: YOUNG})
    night.world.sync()
    with pytest.raises(InputError, match="Choose from local, fleet"):
        fetch_forecast(night.world.desk(), Orders(hosts=("flet",)))
    together = threading.Barrier(3, timeout=60)
    night.on_open = lambda name: together.wait()
    assert spend(night, hosts=("fleet",)).count(IssueState.MEASURED) == 3
    assert {host for host, _ in night.runs} == {"fleet"}


def test_what_failed_on_one_host_is_tried_on_another(night):
    def refuse(name):
        if name == "one":
            raise LabError("It is switched off.")

    night.configure(more="platforms = []\n" + BOXES.format("x64"))
    night.world.file({"A.One": YOUNG})
    night.on_open = refuse
    record = spend(night)
    assert len(record.jobs) == 2 and record.count(IssueState.MEASURED) == 1


def test_watching_measures_what_arrives_until_it_is_stopped(night, monkeypatch):
    clock, arrived = night.world.clock, []

    def idle(seconds):
        clock.moment += 600
        if not arrived:
            arrived.append(night.world.file({"A.Late": YOUNG}))
        if night.runs:
            control.stop_investigation(night.world.desk())

    monkeypatch.setattr(clock, "sleep", idle)
    record = spend(night, watch=True)
    assert record.ending is Ending.STOPPED and record.count(IssueState.MEASURED) == 1


@pytest.mark.parametrize("reader", ["load_queue", "list_jobs"])
def test_the_console_never_sees_a_night_end_before_its_results(night, monkeypatch, reader):
    night.world.file({"A.One": YOUNG})
    night.world.sync()
    desk, read = night.world.desk(), getattr(snapshot, reader)
    control.start_investigation(desk, Orders(whole_queue=True))

    def overtaken(*arguments):
        found = read(*arguments)
        investigate(desk)
        return found

    monkeypatch.setattr(snapshot, reader, overtaken)
    assert snapshot.load_snapshot(desk, REPO).running_investigation
    after = snapshot.load_snapshot(desk, REPO)
    assert not after.is_busy and after.queue.rows[f"{REPO}#1"].measured_at


def test_a_second_command_counts_its_limits_from_now_and_ends_no_wider_night(night):
    desk = night.world.desk()
    control.start_investigation(desk, Orders(whole_queue=True))
    night.world.clock.sleep(18)
    with pytest.raises(InputError, match="would end it"):
        control.start_investigation(desk, Orders((f"{REPO}#1",), hours=1))
    assert not control.start_investigation(desk, Orders(whole_queue=True, hours=0.001))
    assert deadline(investigation_status(desk).record) == pytest.approx(
        desk.clock.now() + 3.6, abs=0.5
    )


def test_a_stop_does_not_wait_for_the_sync(night, monkeypatch):
    released = threading.Event()

    def hanging(desk, repo):
        control.stop_investigation(desk)
        released.wait()

    monkeypatch.setattr(run, "sync", hanging)
    try:
        assert spend(night).ending is Ending.STOPPED
    finally:
        released.set()


def test_a_host_whose_work_others_did_is_named(night):
    def refuse_one(name):
        if name == "one":
            raise LabError("No route.")

    night.configure(more=f"platforms = []\n{BOXES.format('x64')}")
    night.world.file({"A.One": YOUNG})
    night.world.file({"B.Two": YOUNG})
    night.on_open = refuse_one
    record = spend(night)
    assert record.count(IssueState.MEASURED) == 2
    assert record.problems == ("Every job on the host one failed. No route.",)


def test_a_measurement_keeps_its_level(night):
    ref = night.world.file({"A.One": YOUNG})
    spend(night)
    (test,) = assessment_of(night.world.desk(), str(ref)).tests
    assert str(test.ruled_out.typical) == "100.00 ns"
