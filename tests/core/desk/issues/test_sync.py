import pytest

from perftriage.core.clock import DAY, HOUR
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.queue import remember_view, sync_status
from perftriage.core.desk.issues.stored import assessment_of, history_of, issue_of
from perftriage.core.desk.writes import apply, approve
from perftriage.core.errors import OfflineError
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.model.series import Series
from perftriage.core.model.view import ViewState
from tests.support.world import CODE, REPO, values


def file_many(world, count):
    reports = [world.report({f"Shop.Case{n}.Run": values("spike", seed=n)}) for n in range(count)]
    return world.github.add_issues(REPO, reports)


def test_each_report_is_judged_and_other_issues_are_left_out(world):
    step = world.file({"Shop.Cart.Add": values("step")})
    spike = world.file({"Zoo.Keeper.Feed": values("spike")}, labels=())
    chat = world.github.add_issue(REPO, "A question", "How does this work?")

    result = world.sync()

    verdicts = {number: row.verdict for number, row in world.rows().items()}
    assert verdicts == {step.number: Verdict.REGRESSION, spike.number: Verdict.NOISE}
    assert result.skipped == (f"#{chat.number}",)
    assert world.github.writes() == []


@pytest.mark.parametrize("count", [3, 130])
def test_nothing_new_costs_three_requests_and_no_history(world, count):
    file_many(world, count)
    world.sync()
    requests, pages = len(world.github.requests()), len(world.page_requests)
    world.clock.sleep(HOUR)

    assert world.sync().assessed == 0

    assert len(world.github.requests()) - requests <= 3
    assert len(world.page_requests) == pages == count


@pytest.mark.parametrize("count", [4, 130])
def test_closed_transferred_and_deleted_issues_leave_the_queue(world, count):
    closed, moved, deleted, *rest = file_many(world, count)
    world.sync()
    world.clock.sleep(HOUR)
    world.github.edit(closed, is_open=False)
    world.github.transfer(moved, CODE)
    world.github.delete(deleted)

    world.sync()

    assert set(world.rows()) == {ref.number for ref in rest}


@pytest.mark.parametrize("ignored", [["sort"], ["sort", "since"]])
def test_a_change_deep_in_a_burst_is_seen_by_any_server(world, ignored):
    oldest, *_ = file_many(world, 130)
    answer = world.github.handle

    def carelessly(request):
        for name in ignored:
            request.url = request.url.copy_remove_param(name)
        return answer(request)

    world.github.handle = carelessly
    world.clock.sleep(HOUR)
    world.sync()
    world.github.add_comment(oldest, "demo-reader", "Looks real to me.")

    world.sync()

    assert len(issue_of(world.desk(), str(oldest)).comments) == 1


def test_a_history_is_judged_again_when_it_is_due(world):
    ref = world.file({"Shop.Cart.Add": values("step", later=1)})
    world.sync()
    world.publish("Shop.Cart.Add", values("step"))
    world.sync()
    assert world.rows()[ref.number].verdict is Verdict.UNCLEAR

    world.clock.sleep(7 * HOUR)
    world.sync()

    assert world.rows()[ref.number].verdict is Verdict.REGRESSION


def test_a_page_that_is_not_understood_is_never_an_empty_history(world):
    ref = world.file({"Shop.Cart.Add": "<html>Moved</html>", "Shop.Cart.Drop": values("spike")})
    world.sync()

    assessment = assessment_of(world.desk(), str(ref))

    assert [test.verdict for test in assessment.tests] == [Verdict.UNCLEAR, Verdict.NOISE]
    assert "not understood" in assessment.tests[0].history_problem
    assert not assessment.closable


def test_going_offline_keeps_the_queue_and_its_series(world):
    ref = world.file({"Shop.Cart.Add": values("step")})
    world.sync()
    world.offline = True
    world.clock.sleep(DAY)

    with pytest.raises(OfflineError):
        world.sync()

    assert world.rows()[ref.number].verdict is Verdict.REGRESSION
    assert isinstance(history_of(world.desk(), str(ref), "Shop.Cart.Add"), Series)
    assert sync_status(world.desk(), REPO).error


def test_a_new_comment_is_fetched_and_its_history_is_not(world):
    ref = world.file({"Shop.Cart.Add": values("spike")})
    world.sync()
    world.clock.sleep(HOUR)
    world.github.add_comment(ref, "demo-reader", "Looks real to me.")

    world.sync()

    assert [c.body for c in issue_of(world.desk(), str(ref)).comments] == ["Looks real to me."]
    assert len(world.page_requests) == 1


def test_an_interrupted_sync_goes_on_where_it_stopped(world):
    refs = file_many(world, 40)

    def hang_up(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        world.sync(progress=hang_up)
    assert any(row.pending and not row.closable for row in world.rows().values())

    world.sync()

    assert [row.verdict for row in world.rows().values()] == [Verdict.NOISE] * len(refs)


def test_issues_in_view_are_fetched_first(world):
    world.home.config.write_text(
        world.home.config.read_text().replace("[history]", "[history]\nconnections = 1")
    )
    refs = file_many(world, 9)
    remember_view(world.desk(), REPO, ViewState(), [str(refs[4])])

    world.sync()

    assert "Case4" in world.page_requests[0].url.path


def test_a_transferred_report_joins_its_event_but_not_the_queue(world):
    here = world.file({"Shop.Cart.Add": values("step")})
    moved = world.file(
        {"Shop.Cart.Add": values("step", seed=1)},
        CODE,
        arch="arm64",
        labels=("tenet-performance-benchmarks",),
    )

    world.sync()

    assert len(world.rows()) == 1
    assert assessment_of(world.desk(), str(here)).event.lead == str(moved)


@pytest.mark.parametrize("lose_the_cache", [False, True])
def test_noise_that_turns_out_to_last_comes_back_to_be_reopened(world, lose_the_cache):
    ref = world.file({"Shop.Cart.Add": values("spike", later=14)})
    world.sync()
    desk = world.desk()
    approve.approve(desk, [propose(desk, assessment_of(desk, str(ref)))])
    apply.apply(desk)
    assert world.rows() == {}
    world.publish("Shop.Cart.Add", values("step", later=60))
    world.clock.sleep(3 * DAY)
    if lose_the_cache:
        desk.cache.rebuild()

    world.sync()

    assert world.rows()[ref.number].rule is Rule.REOPEN


def test_noise_that_someone_reopened_is_not_proposed_for_closing_again(world):
    ref = world.file({"Shop.Cart.Add": values("spike")})
    world.sync()
    desk = world.desk()
    approve.approve(desk, [propose(desk, assessment_of(desk, str(ref)))])
    apply.apply(desk)
    world.clock.sleep(HOUR)
    world.github.edit(ref, is_open=True)

    world.sync()

    assert world.rows()[ref.number].rule is Rule.WAIT
    assert "reopened" in propose(desk, assessment_of(desk, str(ref))).reason


def test_a_changed_risk_changes_the_verdicts_at_the_next_sync(world):
    ref = world.file({"Shop.Cart.Add": values("spike")})
    world.sync()
    assert world.rows()[ref.number].verdict.closable

    world.configure("[actions]\nclosable_chance = 0\n")
    world.sync()

    assert not world.rows()[ref.number].verdict.closable


def test_changed_settings_change_the_proposals_at_the_next_sync(world):
    ref = world.file({"Shop.Cart.Add": values("step")})
    world.sync()
    assert world.rows()[ref.number].rule is Rule.WAIT

    world.configure('run = "./bench"\n[code]\nclone = "code"\n')
    world.sync()

    assert world.rows()[ref.number].rule is Rule.NEEDS_MEASUREMENT
