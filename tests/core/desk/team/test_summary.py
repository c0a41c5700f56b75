"""What the summary and the console say of the whole team."""

import pytest

from perftriage.core.clock import DAY, HOUR
from perftriage.core.desk.scan.drafts import dismiss, scan_and_draft
from perftriage.core.desk.summary.markdown import full_summary, short_summary
from perftriage.core.desk.summary.noisy_tests import noisy_tests
from perftriage.core.desk.summary.notes import add_note, drop_note, notes_since
from perftriage.core.desk.team.exchange import exchange, fetch_record, push_record
from perftriage.core.desk.team.status import HOLD_SECONDS, has_news_to_share
from perftriage.core.desk.triage import decisions
from perftriage.core.errors import InputError
from perftriage.core.model.evidence import Attempt, Blame, Evidence, Finding, Level
from perftriage.core.model.scan import ScanOptions
from perftriage.core.model.team import Hold
from perftriage.core.store.facts import add_evidence
from tests.support.clock import START
from tests.support.console import console
from tests.support.world import CODE, FILED, REPO, sha, values

ADD, SORT = "Shop.Basket.Add", "Shop.Basket.Sort"


def test_the_summary_counts_everyones_work_and_names_the_noisy_tests(team, world):
    spike = values("spike")
    noise = [world.file({SORT: spike, f"Shop.Once{n}.Run": spike}) for n in range(3)]
    noise += [world.file({SORT: spike}, arch="arm64") for _ in range(2)]
    cause, later = world.file({ADD: values("step")}), world.file({"Mail.Send": values("step", 1)})
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    blame, asked = Blame(sha(FILED), "Rework"), Attempt("bisect")
    found = Evidence(Level.MEASURED, Finding.CULPRIT, ADD, blame, host="box", attempt=asked)
    add_evidence(ann.desk.journal, str(cause), found)
    ann.sync(), bob.sync()
    decisions.snooze(ann.desk, [str(later)], 8)
    add_note(ann.desk, "Ask @demo-dev. " + "The lab is slow. " * 60 + "Sorry!")
    ann.accept(cause, *noise[:3])
    bob.accept(*noise[3:])
    ann.sync(), bob.sync()

    text = short_summary(bob.desk, 0)
    assert "- Done: 5 closed, 1 transferred\n- By: demo-ann 4, demo-bob 2\n" in text
    assert "1 job done" in text and "demo-ann: Ask @\u200bdemo-dev." in text and "Sorry!" in text
    assert f"- #{later.number}: " in text and "Snoozed by demo-ann." in text
    assert f"x64 DemoQueue\n  - 3 times: {SORT}\n- ubuntu 22.04 arm64 DemoQueue\n  - 2 " in text
    assert noisy_tests(ann.desk, 0) == noisy_tests(bob.desk, 0) and "Once" not in text
    assert f"{cause} → {CODE}#1" in full_summary(bob.desk, 0)

    with pytest.raises(InputError, match="no note"):
        drop_note(bob.desk)
    drop_note(ann.desk)
    push_record(ann.desk), fetch_record(bob.desk)
    assert not notes_since(bob.desk, 0)


def test_a_dismissed_draft_stays_dismissed_for_a_colleague(team, tmp_path):
    results = tmp_path / "results.csv"
    rows = (
        f"1.{n} (rc #1),Cart.Total,rack7,{v},ns,{START + n * HOUR:.0f}\n"
        for n, v in enumerate(values("step"))
    )
    results.write_text("commit,test,machine,value,unit,date\n" + "".join(rows))
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    (draft,) = scan_and_draft(ann.desk, [results], ScanOptions())[1]
    assert push_record(ann.desk).sent == 0
    dismiss(ann.desk, draft.claim.key)
    push_record(ann.desk), fetch_record(bob.desk)
    (again,) = scan_and_draft(bob.desk, [results], ScanOptions())[1]
    assert again.claim.fate == "dismissed" and "rack7" not in team.history()


@pytest.mark.anyio
async def test_the_console_says_who_and_when_and_takes_a_note(team, world):
    key = str(world.file({ADD: values("step")}))
    ann, bob = team.member("demo-ann"), team.member("demo-bob")
    ann.sync()
    decisions.pick_point(ann.desk, key, ADD, FILED - 3, as_baseline=True)
    hold = Hold("demo-ann", world.clock.now() + HOLD_SECONDS, (key,))
    exchange(ann.desk, lambda session: session.push("a1", hold))
    bob.sync()

    async with console(bob.desk) as screen:
        assert "demo-ann's investigation is measuring" in screen.text
        await screen.press("enter", "[")
        assert "2026-06-11 09:01  demo-ann picked the range" in screen.text
        await screen.press("S", "n", *"Hi", "enter")
        assert "demo-bob: Hi" in screen.text
        assert "#1: demo-ann's investigation is measuring" in screen.text
        assert has_news_to_share(bob.desk)
        await screen.press("y")
        assert screen.app.clipboard == short_summary(bob.desk, world.clock.now() - 7 * DAY)
        await screen.press("u")
        assert ": Hi" not in screen.text and REPO in screen.lines[0]
