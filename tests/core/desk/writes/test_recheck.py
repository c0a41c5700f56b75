"""What happens between an approval and its execution."""

import httpx
import pytest

from perftriage.core.clock import MINUTE
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.resolve import fetch_assessment
from perftriage.core.desk.writes import apply
from perftriage.core.desk.writes.approve import approve
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.filing import Config
from tests.support.world import values

TEST = "Shop.Cart.Add"


def approve_proposals(world, *refs):
    desk = world.desk()
    plans = [propose(desk, fetch_assessment(desk, str(ref))) for ref in refs]
    assert len(approve(desk, plans).approved) == len(refs)
    world.clock.sleep(MINUTE)


def assert_skipped(world, why):
    [approval] = apply.apply(world.desk()).approvals
    assert approval.state is ApprovalState.SKIPPED
    assert why in approval.note
    assert world.github.writes() == []


def test_new_points_stop_a_close_before_the_history_is_due(world):
    approve_proposals(world, world.file({TEST: values("spike")}))
    world.publish(TEST, values("step"))

    assert_skipped(world, "its verdict is regression")


@pytest.mark.parametrize("synced", [True, False])
def test_a_sibling_that_was_never_seen_stops_a_close(world, synced):
    ref = world.file({TEST: values("spike")})
    if synced:
        world.sync()
    approve_proposals(world, ref)
    sibling = world.file({TEST: values("step")}, arch="arm64")

    assert_skipped(world, f"{sibling} shows a lasting step")


def test_a_sibling_that_an_interrupted_sync_left_unjudged_stops_a_close(world):
    ref = world.file({TEST: values("spike")})
    approve_proposals(world, ref)
    sibling = world.file({TEST: values("step")}, arch="arm64")

    def hang_up(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        world.sync(progress=hang_up)

    assert_skipped(world, f"{sibling} shows a lasting step")


def test_new_points_in_an_unclear_sibling_stop_a_close(world):
    ref = world.file({TEST: values("spike")})
    sibling = world.file({TEST: values("step", later=1)}, arch="arm64")
    world.sync()
    approve_proposals(world, ref)
    world.publish(TEST, values("step"), Config("ubuntu 22.04", "arm64", "DemoQueue"))

    assert_skipped(world, f"{sibling} shows a lasting step")


def test_a_row_that_was_edited_in_stops_a_close(world):
    ref = world.file({TEST: values("spike")})
    world.sync()
    approve_proposals(world, ref)
    longer = world.report({TEST: values("spike"), "Shop.Cart.Drop": values("step")})
    world.github.edit(ref, title=longer.title, body=longer.body)

    assert_skipped(world, "body was edited")


def test_a_bulk_close_reads_the_queue_and_each_history_once(world):
    refs = [world.file({TEST: values("spike")}, arch=arch) for arch in ("x64", "arm64", "x86")]
    world.file({"Zoo.Keeper.Feed": values("step")})
    world.sync()
    approve_proposals(world, *refs)
    pages, requests = len(world.page_requests), len(world.github.requests())

    outcome = apply.apply(world.desk())

    assert [one.state for one in outcome.approvals] == [ApprovalState.DONE] * 3
    assert len(world.page_requests) - pages == 3
    assert sum("/issues?" in str(call) for call in world.github.requests()[requests:]) <= 3


@pytest.mark.parametrize("down", ["/reports/all", "/issues?"])
def test_a_close_needs_new_histories_and_the_queue(world, down):
    ref = world.file({TEST: values("spike")})
    approve_proposals(world, ref)
    working = world.transport
    world.transport = httpx.MockTransport(
        lambda request: (
            httpx.Response(502) if down in str(request.url) else working.handler(request)
        )
    )

    apply.apply(world.desk())

    assert not world.github.writes()
