"""The work of a bulk close, counted, and that postponing some of it lets nothing through."""

from collections import Counter

import pytest

from perftriage.core.analysis.events.group import MOST_SIBLINGS
from perftriage.core.derive import group, row
from perftriage.core.desk import audit
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.writes.apply import apply
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.filing import Config
from tests.support.growth import approve_closes, confirm_culprit, file_apart, file_event
from tests.support.world import values

TEST = "Shop.Cart.Add"
DONE, SKIPPED = ApprovalState.DONE, ApprovalState.SKIPPED


def apply_all(world, on_progress=lambda status: None):
    return [one.state for one in apply(world.desk(), on_progress).approvals]


def count_work(world, monkeypatch, refs):
    """How often closing them groups the queue, and publishes an issue."""
    counts = Counter()

    def count(name):
        real = getattr(group, name)
        monkeypatch.setattr(group, name, lambda *a, **k: counts.update([name]) or real(*a, **k))

    approve_closes(world, refs)
    count("group")
    count("digest")
    assert apply_all(world) == [DONE] * len(refs)
    return counts


def test_slow_closes_share_their_regrouping_and_leave_other_issues_alone(world, monkeypatch):
    config = world.home.config
    config.write_text(config.read_text().replace("minute = 60000", "minute = 1"))
    others = file_apart(world, 10, "step", "Stays")
    refs = file_apart(world, 6, "spike", "Goes")
    world.sync()
    published = []
    real = row.to_row
    monkeypatch.setattr(row, "to_row", lambda one, *a: published.append(one.ref) or real(one, *a))

    assert count_work(world, monkeypatch, refs)["group"] <= 2

    assert published and not set(others) & set(published)


@pytest.mark.parametrize("shape", ["spike", "step"])
def test_closing_an_event_publishes_each_issue_a_few_times(world, monkeypatch, shape):
    refs = file_event(world, 30, shape)
    world.sync()
    if shape == "step":
        confirm_culprit(world, refs.pop(0))

    counts = count_work(world, monkeypatch, refs)

    assert counts["group"] <= 2  # the last plan's recheck, and its close
    assert counts["digest"] <= 10 * len(refs)


def test_the_lead_has_moved_on_when_the_run_ends(world):
    lead, heir = file_event(world, 2, "spike")
    world.sync()
    approve_closes(world, [lead])

    apply_all(world)

    assert assessment_of(world.desk(), str(heir)).event.lead == str(heir)


def test_a_run_that_goes_offline_leaves_its_regrouping_to_the_next_sync(world):
    refs = file_event(world, 3, "spike")
    world.sync()
    approve_closes(world, refs)
    apply_all(world, lambda status: setattr(world, "offline", status.done > 0))
    world.offline = False

    world.sync()

    assert assessment_of(world.desk(), str(refs[2])).event.lead == str(refs[1])


def test_closing_a_lead_that_lends_its_culprit_regroups_at_once(world, monkeypatch):
    lead, other = map(str, file_event(world, 2, "step"))
    world.sync()
    confirm_culprit(world, lead)
    desk = world.desk()
    assert assessment_of(desk, other).event.lead_culprits
    monkeypatch.setattr(audit, "has_more_to_run", lambda desk: True)

    inputs.amend_issue(desk, lead, is_open=False)
    refresh(desk)

    assert not assessment_of(desk, other).event.lead_culprits


def test_a_step_in_a_sibling_too_far_down_to_be_listed_still_stops_later_closes(world):
    *refs, unlisted = file_event(world, MOST_SIBLINGS + 3, "spike")
    world.sync()
    approve_closes(world, refs[:4])
    world.publish(TEST, values("step"), Config("ubuntu 22.04", f"cpu{len(refs)}", "DemoQueue"))

    assert apply_all(world) == [DONE, DONE, SKIPPED, SKIPPED]

    event = assessment_of(world.desk(), str(refs[3])).event
    assert [key for _, key in event.contradictions] == [str(unlisted)]
