"""Replies on a culprit's pull request are news."""

import httpx
import pytest

from perftriage.core.clock import DAY, format_iso
from perftriage.core.desk.issues.followed import acknowledge
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import load_queue
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.writes import apply, approve
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.sandbox.github.state import TRIAGER
from perftriage.core.store.facts import add_evidence
from tests.support.world import CODE, REPO, sha, values


def hand_over(world, count):
    pulls = [world.github.add_pull(CODE, 500 + 10 * n) for n in range(count)]
    refs = [world.file({f"Suite{n}.Tests.Run": values("step")}) for n in range(count)]
    for pull in pulls:
        world.github.add_comment(pull, "demo-reviewer", "Looks good.")
    world.sync()
    desk = world.desk()
    world.clock.sleep(60)
    for ref, pull in zip(refs, pulls, strict=True):
        blame = Blame(sha(pull.number), "Rework", pull.number, ("demo-dev",))
        add_evidence(desk.journal, str(ref), Evidence(Level.CONFIRMED, Finding.CULPRIT, "", blame))
    approve.approve(desk, [propose(desk, fresh_assessment(desk, str(ref))) for ref in refs])
    assert apply.apply(desk).complete
    return pulls


def news(world, after=600):
    world.clock.sleep(after)
    assert not world.sync().errors
    followed = load_queue(world.desk(), REPO).followed
    told = (row.hand_over.describe(world.clock.now()) for row in followed.values())
    return list(filter(None, told))


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")


def test_a_reply_is_news_until_it_is_answered_or_acknowledged(world):
    (pull,) = hand_over(world, 1)
    world.github.add_comment(pull, "helper[bot]", "Tagging subscribers.")
    assert news(world) == []

    world.github.add_comment(pull, "demo-dev", "Not mine.")
    assert news(world) == ["on the PR, demo-dev: Not mine."]
    world.github.add_comment(pull, TRIAGER, "Looking.")
    assert news(world) == []

    world.github.add_comment(pull, "demo-dev", "Thanks.")
    assert news(world, 5 * DAY) == ["on the PR, demo-dev: Thanks."]
    desk = world.desk()
    acknowledge(desk, {key: row.hand_over for key, row in load_queue(desk, REPO).followed.items()})
    assert news(world) == []


def test_many_pull_requests_cost_one_request_of_each_kind(world):
    pulls = hand_over(world, 4)
    assert news(world) == []
    world.github.add_comment(pulls[2], "demo-dev", "Not mine.")
    before = len(world.github.requests())

    assert news(world) == ["on the PR, demo-dev: Not mine."]

    paths = [request.path for request in world.github.requests()[before:]]
    assert len([path for path in paths if CODE in path and "comments" in path]) == 2


@pytest.mark.parametrize("after", [600, 5 * DAY])
def test_a_comment_on_the_diff_is_a_reply_though_its_id_is_lower(world, after):
    (pull,) = hand_over(world, 1)
    world.github.add_comment(pull, "demo-dev", "Looking.")
    assert news(world) == ["on the PR, demo-dev: Looking."]
    desk = world.desk()
    acknowledge(desk, {key: row.hand_over for key, row in load_queue(desk, REPO).followed.items()})
    inline = {
        "id": 1,
        "user": {"login": "demo-dev"},
        "body": "This line.",
        "created_at": format_iso(world.clock.now()),
        "pull_request_url": f"{world.origin}/repos/{CODE}/pulls/{pull.number}",
    }
    path = f"/repos/{CODE}/pulls/{f'{pull.number}/' * (after > DAY)}comments"
    rest = world.transport.handler
    world.transport.handler = lambda request: (
        httpx.Response(200, json=[inline]) if request.url.path == path else rest(request)
    )

    assert news(world, after) == ["on the PR, demo-dev: This line."]
    world.github.add_comment(pull, TRIAGER, "Thanks.")
    assert news(world) == []
