"""When histories are fetched, and what stands when the site fails."""

import hashlib

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY, HOUR, MINUTE
from perftriage.core.desk import audit
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.desk.sources.history_health import (
    HistoryHealth,
    health_notes,
    history_health,
    sample_path,
)
from perftriage.core.desk.writes import apply, approve
from perftriage.core.history.pages import source
from perftriage.core.model.approval import ApprovalState
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import WriteKind
from tests.support.world import REPO, values

TEST = "Shop.Cart.Add"
MAINTENANCE = "<html>Back soon</html>"


def intercept(world, answer):
    """Lets `answer(request, usual reply)` speak for the history site. Returns its undoing."""
    working = world.transport

    def handle(request):
        usual = working.handler(request)
        return answer(request, usual) if request.url.path.startswith("/reports/") else usual

    world.transport = httpx.MockTransport(handle)
    return lambda: setattr(world, "transport", working)


def break_pages(world):
    world.pages = dict.fromkeys(world.pages, MAINTENANCE)


def health(world):
    return history_health(world.desk(), REPO)


@pytest.mark.parametrize(
    ("status", "reply", "not_understood"),
    [
        (200, {"html": MAINTENANCE}, 1),
        (200, {}, 1),
        (403, {}, 0),
        (404, {}, 0),
        (503, {}, 0),
        (302, {"headers": {"Location": "https://sign-in.invalid/"}}, 0),
    ],
)
def test_a_bad_page_keeps_the_series_and_says_its_age(world, status, reply, not_understood):
    ref = world.file({TEST: values("step", later=20)})
    world.sync()
    mend = intercept(world, lambda *_: httpx.Response(status, **reply))
    for _ in range(2):
        world.clock.sleep(DAY)
        world.sync()

    assessment = assessment_of(world.desk(), str(ref))
    assert assessment.verdict is Verdict.REGRESSION
    assert "2d old" in assessment.notes[0]
    assert (health(world).pages_not_understood, health(world).series_kept) == (not_understood, 1)

    mend()
    world.clock.sleep(7 * HOUR)
    world.sync()

    assert assessment_of(world.desk(), str(ref)).notes == ()
    assert health(world) == HistoryHealth()


@pytest.mark.parametrize("remnant", [values("step", later=1), (0.0,) * 90])
def test_a_page_that_has_lost_its_runs_keeps_the_series(world, remnant):
    ref = world.file({TEST: values("step", later=20)})
    world.sync()
    world.publish(TEST, remnant)
    world.clock.sleep(DAY)
    world.sync()

    assert world.rows()[ref.number].verdict is Verdict.REGRESSION
    assert health_notes(health(world)) == ["1 history unread: points lost"]


def test_a_series_is_not_kept_for_a_row_that_now_links_elsewhere(world):
    ref = world.file({TEST: values("spike")})
    world.sync()
    world.clock.sleep(HOUR)
    world.github.edit(ref, body=world.report({TEST: MAINTENANCE}, arch="arm64").body)

    world.sync(full=True)

    assert world.rows()[ref.number].verdict is Verdict.UNCLEAR


def test_a_page_that_stays_unreadable_is_asked_for_ever_less_often(world):
    world.file({TEST: MAINTENANCE})
    asked = []
    for _ in range(10):
        asked.append(world.sync().assessed)
        world.clock.sleep(10 * MINUTE)

    assert asked == [1, 1, 1, 0, 1, 0, 0, 0, 1, 0]


def test_sync_report_and_doctor_tell_of_pages_that_are_not_understood(served_world, cli):
    world = served_world
    ref = world.file({TEST: values("step"), "Shop.Cart.Drop": values("step")})
    world.file({TEST: values("step")})
    assert "not understood" not in cli("sync").err
    assert "ok       history: read 90 points" in cli("doctor").out
    break_pages(world)

    sync, doctor = cli("sync", "--full", "--json"), cli("doctor")

    sample = sample_path(world.desk())
    assert "2 history pages were not understood" in sync.err and str(sample) in sync.err
    assert sync.json["pagesNotUnderstood"] == 2
    assert sample.read_text() == MAINTENANCE
    assert "2 histories kept from" in cli("report", ref.number).out
    assert doctor.status == 1
    assert "FAILED   history: In a sample of 2 new reports: 1 history page was not" in doctor.out


@pytest.mark.parametrize(
    ("validator", "condition"), [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")]
)
def test_an_unchanged_page_is_not_downloaded_again(world, validator, condition):
    statuses = []

    def conditionally(request, usual):
        version = hashlib.sha1(usual.content).hexdigest()
        usual.headers[validator] = version
        reply = httpx.Response(304) if request.headers.get(condition) == version else usual
        statuses.append(reply.status_code)
        return reply

    intercept(world, conditionally)
    ref = world.file({TEST: values("step", later=1)})
    world.sync()
    world.clock.sleep(7 * HOUR)
    world.sync()
    series = history_of(world.desk(), str(ref), TEST)
    assert (series.values, series.fetched_at) == (values("step", later=1), world.clock.now())

    world.publish(TEST, values("step"))
    world.clock.sleep(7 * HOUR)
    world.sync()

    assert statuses == [200, 304, 200]
    assert world.rows()[ref.number].verdict is Verdict.REGRESSION


@pytest.mark.parametrize("in_memory", [512, 0])
def test_a_page_that_issues_share_is_fetched_once(world, monkeypatch, in_memory):
    monkeypatch.setattr(source, "_ANSWERS_IN_MEMORY", in_memory)
    for _ in range(5):
        world.file({TEST: values("step")})
    if not in_memory:  # as in a large queue, where the first issue was stored long before
        settings = world.home.config.read_text()
        world.home.config.write_text(settings.replace("[history]", "[history]\nconnections = 1"))

    world.sync()

    assert [row.verdict for row in world.rows().values()] == [Verdict.REGRESSION] * 5
    # Without memory, the second issue may start before the first is stored.
    assert len(world.page_requests) <= (1 if in_memory else 2)


@pytest.mark.parametrize(
    ("later", "days_old", "hours"), [(20, 0, 6), (40, 0, 24), (20, 31, 24), (40, 31, 96)]
)
def test_old_and_settled_issues_are_refreshed_less_often(world, later, days_old, hours):
    world.file({TEST: values("step", later=later)})
    world.clock.sleep(days_old * DAY)
    world.sync()

    world.clock.sleep(hours * HOUR - MINUTE)
    assert world.sync().assessed == 0
    world.clock.sleep(2 * MINUTE)
    assert world.sync().assessed == 1


def hang(world):
    def wait_in_vain(request, usual):
        world.clock.sleep(20)
        raise httpx.ReadTimeout("silence")

    world.page_requests.clear()
    intercept(world, wait_in_vain)


def approve_noise(world, count, **changes):
    refs = [world.file({f"Shop.Case{n}.Run": values("spike", seed=n)}) for n in range(count)]
    world.sync()
    desk = world.desk()
    plans = [propose(desk, assessment_of(desk, str(ref))) for ref in refs]
    approve.approve(desk, [replace(plan, **changes) for plan in plans])
    world.clock.sleep(3 * HOUR)


def test_a_sync_waits_once_for_a_host_that_hangs(world):
    settings = world.home.config.read_text()
    world.home.config.write_text(settings.replace("[history]", "[history]\nconnections = 1"))
    for number in range(5):
        world.file({f"Shop.Case{number}.Run": values("spike")})
    hang(world)

    world.sync()

    assert len(world.page_requests) == 1


def test_the_outbox_waits_once_for_a_host_that_hangs(world):
    approve_noise(world, 4)
    world.file({TEST: values("step")})  # the run's own sync meets the host first
    hang(world)

    outcome = apply.apply(world.desk())

    assert [one.state for one in outcome.approvals] == [ApprovalState.SKIPPED] * 4
    assert len(world.page_requests) == 1


def test_a_rule_closes_nothing_whose_page_fails_at_the_recheck(world):
    approve_noise(world, 1)
    mend = intercept(world, lambda *_: httpx.Response(403))

    (approval,) = apply.apply(world.desk()).approvals

    assert approval.state is ApprovalState.SKIPPED and "could not be read" in repr(approval)
    assert all(issue.is_open for issue in world.github.issues(REPO))
    mend()
    world.sync()
    assert [row.closable for row in world.rows().values()] == [True]


@pytest.mark.parametrize("trouble", [hang, break_pages, None])
def test_the_log_says_when_a_persons_close_rested_on_a_stored_series(world, trouble):
    approve_noise(world, 2, override_reason="A known flaky test.")
    if trouble:
        trouble(world)

    apply.apply(world.desk())

    notes = [one.did(WriteKind.CLOSE).note for one in audit.entries(world.desk())]
    said = ["Rested on a stored series" in note and "3h old" in note for note in notes]
    assert said == [bool(trouble)] * 2
