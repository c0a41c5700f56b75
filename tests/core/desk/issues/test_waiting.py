"""What only more points can decide waits by itself, and never for good."""

import pytest

from perftriage.core.clock import DAY, HOUR, format_date
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import Config
from perftriage.core.model.view import View
from perftriage.core.queue.views import view_of
from perftriage.core.store.facts import add_evidence
from tests.support.world import FILED, values

ADD, ARM = "Shop.Basket.Add", Config("ubuntu 22.04", "arm64", "DemoQueue")
GAP = 6 * HOUR


@pytest.fixture
def box(world, tmp_path):
    world.configure(f'run = "true"\nplatforms = ["Linux/x64"]\n[code]\nclone = "{tmp_path}"\n')
    return world


def file(world, points, arch="arm64", silence=HOUR):
    world.began = world.clock.now() - silence - GAP * (len(points) - 1)
    ref = world.file({ADD: points}, arch=arch)
    world.sync()
    return ref


def view(world):
    (row,) = world.rows().values()
    return view_of(row, {})


def reason(world, ref):
    desk = world.desk()
    return propose(desk, assessment_of(desk, str(ref))).reason


def test_it_says_when_its_points_are_due_and_comes_back_decided(box):
    ref = file(box, values("spike", later=2))
    awaited = box.rows()[1].awaited
    assert view(box) is View.WAITING
    assert (awaited.points, awaited.due) == (2, box.clock.now() - HOUR + 2 * GAP)
    assert f"2 more points, due by {format_date(awaited.due)}." in reason(box, ref)
    box.clock.sleep(3 * DAY)
    box.publish(ADD, values("spike", later=14), ARM)
    box.sync()
    assert view(box) is View.CLOSABLE


def test_a_night_comes_first_and_what_it_could_not_decide_waits(box):
    ref = file(box, values("spike", later=2), arch="x64")
    assert view(box) is View.UNCLEAR
    add_evidence(box.desk().journal, str(ref), Evidence(Level.MEASURED, Finding.INCONCLUSIVE, ADD))
    box.sync()
    assert view(box) is View.WAITING


def test_a_clear_step_needs_a_night_and_no_more_points(box):
    file(box, values("step", later=14))
    assert (view(box), box.rows()[1].no_host) == (View.ACT, False)


def test_a_held_test_waits_for_one_point_even_with_a_host(box):
    file(box, (*values("spike", later=35), 170), arch="x64")
    assert (view(box), box.rows()[1].awaited.points) == (View.WAITING, 1)


def test_it_comes_back_when_the_lab_has_stopped(box):
    ref = file(box, values("spike", later=2))
    box.clock.sleep(4 * DAY)
    box.sync()
    assert view(box) is View.UNCLEAR and "no new point since" in reason(box, ref)


def test_what_many_points_have_not_decided_needs_a_person(box):
    wavering = values("spike", later=2) + (101, 116, 106, 111, 104) * 8
    file(box, wavering[: FILED + 20])
    assert view(box) is View.WAITING
    box.clock.sleep(22 * GAP)
    box.publish(ADD, wavering, ARM)
    box.sync()
    assert view(box) in (View.UNCLEAR, View.ACT, View.READY)


def test_a_persons_comment_brings_it_back(box):
    ref = file(box, values("spike", later=2))
    box.clock.sleep(HOUR)
    box.github.add_comment(ref, "demo-colleague", "Is this mine?")
    box.sync()
    assert view(box) is View.UNCLEAR


def test_a_siblings_step_in_a_closable_test_does_not_end_the_wait(box):
    spike, young = values("spike", later=8), values("step", later=8)
    wavering = values("spike", later=2) + (101, 116, 106, 111, 104, 116)
    box.began = box.clock.now() - HOUR - GAP * (len(spike) - 1)
    ref = box.file({ADD: wavering, "Mail.Inbox.Sort": spike}, arch="arm64")
    box.file({"Mail.Inbox.Sort": young}, arch="x86")
    box.sync()
    assert assessment_of(box.desk(), str(ref)).event.contradictions
    assert view_of(box.rows()[1], {}) is View.WAITING
