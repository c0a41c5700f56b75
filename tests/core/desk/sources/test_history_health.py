"""What is said, and what may close, when reports or their pages cannot be read."""

import re
import subprocess

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.desk.doctor import checks
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.history_health import (
    HistoryHealth,
    health_notes,
    history_health,
    is_mostly_unread,
)
from perftriage.core.history.pages import source
from perftriage.core.model.assessment import CloseBlocker
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.plan import WriteKind
from tests.support.world import REPO, values

TEST = "Shop.Cart.Add"
PASTED = """| Method | Toolchain | Mean | Ratio |
|---|---|---|---|
| Total | old | 41.2 ns | 1.00 |
| Total | new | 57.9 ns | 1.41 |
"""


def file_with(world, rewrite, shape="spike"):
    report = world.report({TEST: values(shape)})
    return world.github.add_issues(REPO, [replace(report, body=rewrite(report.body))])[0]


def unlinked(body):
    return re.sub("<a [^>]*>|</a>", "", body)


def notes(world):
    return health_notes(history_health(world.desk(), REPO))


def doctor(world):
    return next(check for check in checks(world.desk()) if check.name == "history")


@pytest.mark.parametrize(
    ("rewrite", "note", "words"),
    [
        (unlinked, "1 report without links", "no history link"),
        (lambda body: body.replace("<a href", "<a to"), "1 report with odd names", "a test's"),
        (lambda body: body.replace(" — ", ": "), "1 report with odd names", "a test's"),
        (lambda body: "A table in a new form.", "1 report without links", "no history link"),
        (lambda body: body.replace('="http', '="xttp'), "1 history unread: other site", "origins"),
    ],
)
def test_a_new_layout_is_named_and_closes_nothing(world, rewrite, note, words):
    ref = file_with(world, rewrite)
    check = doctor(world)
    assert not check.ok and words in check.detail

    world.sync()

    assert note in notes(world) and is_mostly_unread(world.desk(), REPO)
    blocker = assessment_of(world.desk(), str(ref)).close_blocker
    assert blocker in (CloseBlocker.UNREAD, CloseBlocker.HISTORY)


def test_reports_that_need_no_link_are_in_good_health(world):
    refs = [
        file_with(world, lambda body: PASTED),
        file_with(world, lambda body: unlinked(body).replace(" ns |", " KB |")),
        file_with(world, lambda body: f"{unlinked(body)}\n<!-- perftriage:{'0' * 16} -->"),
    ]

    world.sync()

    assert history_health(world.desk(), REPO) == HistoryHealth() and doctor(world).ok
    blockers = {assessment_of(world.desk(), str(ref)).close_blocker for ref in refs}
    assert blockers == {CloseBlocker.VERDICT}


def test_a_page_that_is_too_large_is_counted(world, monkeypatch):
    monkeypatch.setattr(source, "LIMIT_MEGABYTES", 0)
    world.file({TEST: values("spike")})
    world.sync()
    assert notes(world) == ["1 history unread: too large"]


def test_what_the_lab_ruled_out_stays_open_while_its_page_is_refused(world):
    ref = world.file({TEST: values("step")})
    working = world.transport.handler
    world.transport = httpx.MockTransport(
        lambda request: httpx.Response(403) if request.url.path in world.pages else working(request)
    )
    world.sync()
    issue = assessment_of(world.desk(), str(ref))
    measured = Evidence(Level.MEASURED, Finding.NOT_REPRODUCED, test=TEST)
    issue = replace(issue, tests=(replace(issue.tests[0], ruled_out=measured),))

    plan = propose(world.desk(), issue)

    assert notes(world) == ["1 history unread: HTTP 403"]
    assert not plan.has(WriteKind.CLOSE) and "could not be read" in plan.reason
    assert replace(issue, tests=(replace(issue.tests[0], history_unread=False),)).not_reproduced


def test_commands_give_the_count_and_cause_and_fail_only_for_most(served_world, cli, tmp_path):
    world = served_world
    for number in range(3):
        world.file({f"Shop.Case{number}.Run": values("spike")})
    for status, lost in enumerate(["1 history", "2 histories"]):
        world.pages.popitem()
        said = f"{lost} could not be read. The history page does not exist (HTTP 404)."

        sync, check = cli("sync", "--full"), cli("doctor")

        assert (sync.status, check.status) == (status, status)
        assert said in sync.err and said in check.out
    subprocess.run(["git", "init", "-q", tmp_path / "clone"], check=True)
    settings = f'{world.home.config.read_text()}[code]\nclone = "{tmp_path}/clone"\n'
    world.home.config.write_text(settings.replace("[lab]", '[lab]\nrun = "true"'))
    assert said in cli("investigate", "--plan").err
