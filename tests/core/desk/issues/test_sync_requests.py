"""What a sync asks of GitHub's hourly allowance."""

import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY, HOUR
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of, issue_of
from perftriage.core.desk.writes import apply, approve
from perftriage.core.desk.writes.apply import connect_outbox
from perftriage.core.errors import RateLimitError
from perftriage.core.github.threads import with_comments
from perftriage.core.model.issue import Comment, Issue
from perftriage.core.sandbox.github.api import FILER
from perftriage.core.store import issues
from tests.support.github import Fault, RateLimits
from tests.support.world import CODE, REPO, values


def note(at=None):
    return Comment(0, FILER, "Noted.", at)


def file_commented(world, count):
    report = replace(world.report({"Shop.Cart.Add": values("spike")}), comments=(note(),))
    return world.github.add_issues(REPO, [report] * count)


def file_questions(world, count):
    return world.github.add_issues(REPO, [Issue("", f"Question {n}", "") for n in range(count)])


def cost(world, work):
    before = len(world.github.requests())
    work()
    return len(world.github.requests()) - before


def bodies(world, ref):
    return [comment.body for comment in issue_of(world.desk(), str(ref)).comments]


def open_count(world):
    return len(issues.open_keys(world.desk().cache, REPO))


@pytest.mark.parametrize(
    ("open_times", "closed_times", "most"),
    [
        ((0, 1000), [(-9000, -1)], 12),
        ((0, 1000), [(1001, 9000)], 12),
        ((0, 1000), [(-9000, -1), (1001, 9000)], 15),
        ((0, 0), [(0, 0)], 12),
        ((0, 1000), [(0, 1000)], 30),  # mixed evenly, every page is needed
    ],
)
def test_comments_are_read_in_bulk_past_those_of_closed_issues(
    world, open_times, closed_times, most
):
    dice, start = random.Random(1), world.clock.now() - DAY

    def notes(span, count):
        return tuple(note(start + dice.randint(*span)) for _ in range(count))

    closed = [Issue("", "Old", "", is_open=False, comments=notes(s, 2000)) for s in closed_times]
    ancient = Issue("", "Ancient", "", created_at=1e6, comments=(note(1e6), note(start)))
    recent = [Issue("", "New", "", comments=notes(open_times, 1 + n % 2)) for n in range(300)]
    world.github.add_issues(REPO, [*closed, ancient, *recent])
    github, read = world.desk().github, []
    listed = [issue for page in github.issue_pages(REPO) for issue in page]

    spent = cost(world, lambda: read.extend(sum(with_comments(github, listed), [])))

    assert spent <= most
    truth = {issue.key: issue.comments for issue in world.github.issues(REPO) if issue.is_open}
    assert {issue.key: issue.comments for issue in read} == truth


@pytest.mark.parametrize("fault", [Fault.FORBIDDEN, Fault.BAD_GATEWAY, Fault.LOST_REQUEST])
def test_a_server_whose_list_of_comments_fails_is_asked_issue_by_issue(world, fault):
    refs = file_commented(world, 8)
    world.github.fail(fault, "issues/comments", times=99)

    assert world.sync().errors == ()

    assert [bodies(world, ref) for ref in refs] == [["Noted."]] * 8


def test_later_syncs_are_cheap_and_notice_edited_and_deleted_comments(world):
    edited, emptied, *_ = file_commented(world, 20)
    file_questions(world, 100)
    assert cost(world, world.sync) <= 7
    assert all(row.closable for row in world.rows().values())
    world.clock.sleep(HOUR)
    assert cost(world, world.sync) <= 4
    world.github.edit_comment(world.github.issue(edited).comments[0].id, "This is real.")
    doomed = world.github.issue(emptied).comments[0].id
    connect_outbox(world.desk())[1].delete_comment(REPO, doomed)

    assert cost(world, world.sync) <= 5

    assert (bodies(world, edited), bodies(world, emptied)) == (["This is real."], [])


def test_the_second_sync_does_not_list_what_was_closed_before_the_first(world):
    file_questions(world, 101)
    world.clock.sleep(HOUR)
    world.github.add_issues(REPO, [Issue("", "Old", "", is_open=False)] * 300)
    world.clock.sleep(HOUR)
    world.sync()

    assert cost(world, world.sync) <= 3


def test_a_comment_that_continues_the_report_has_its_histories_fetched(world):
    ref = world.file({"Shop.Cart.Add": values("spike")})
    world.sync()
    world.clock.sleep(HOUR)
    world.github.add_comment(ref, FILER, world.report({"Shop.Cart.Drop": values("step")}).body)

    world.sync()

    tests = assessment_of(world.desk(), str(ref)).tests
    assert [test.verdict.value for test in tests] == ["noise", "regression"]


def test_a_sync_leaves_enough_of_the_allowance_to_approve_and_apply(world):
    ref = world.file({"Shop.Cart.Add": values("spike")})
    world.github.set_limits(RateLimits(requests_per_hour=100))
    spender = world.desk().github.sparing()
    with pytest.raises(RateLimitError, match="kept for approving"):
        for _ in range(100):
            spender.repository(REPO)
    assert "kept for approving" in world.sync().errors[0]
    desk, started = world.desk(), world.clock.now()

    approve.approve(desk, [propose(desk, assessment_of(desk, str(ref)))])

    assert apply.apply(desk).complete
    assert not world.github.issue(ref).is_open
    assert world.clock.now() - started < 60


def test_without_a_token_the_listing_comes_first_and_is_resumed(world, monkeypatch):
    monkeypatch.setattr("perftriage.core.github.http.find_token", lambda api_url: None)
    file_questions(world, 450)
    reports = file_commented(world, 3)
    world.github.set_limits(RateLimits(requests_per_hour=2))
    counts = []
    for hour in range(3):
        with suppress(RateLimitError):
            world.sync()
        counts.append(open_count(world))
        world.clock.sleep(HOUR)
        if hour == 0:
            world.github.edit(reports[0], is_open=False)
    assert counts == [200, 400, 453]
    assert not any("comments" in r.path and r.status == 200 for r in world.github.requests())

    world.github.set_limits(RateLimits(requests_per_hour=60))
    assert world.sync().errors == ()

    assert {row.number for row in world.rows().values() if row.closable} == {
        ref.number for ref in reports[1:]
    }


def test_a_listing_whose_next_page_is_refused_starts_again(world):
    file_questions(world, 150)
    world.github.fail(Fault.FORBIDDEN, "GET .*reports/issues$", skip=2, times=2)
    assert world.sync().errors

    assert world.sync().errors == ()

    assert open_count(world) == 150


@pytest.mark.parametrize("way", ["old and labelled", "recent"])
def test_a_transfer_does_not_cost_a_listing_of_every_open_issue(world, way):
    labels = ("tenet-performance-benchmarks",)
    old = world.file({"Shop.Cart.Add": values("step")}, labels=labels)
    recent = file_questions(world, 600)[-3]
    world.clock.sleep(HOUR)
    world.sync()
    world.clock.sleep(HOUR)
    gone = recent if way == "recent" else old
    world.github.transfer(gone, CODE)

    assert cost(world, world.sync) <= 6

    assert open_count(world) == 600
    assert not issue_of(world.desk(), str(gone)).is_open
    assert cost(world, world.sync) <= 3
