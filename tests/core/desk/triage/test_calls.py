"""Calls by eye and resolutions, and what the watch makes of them later."""

import pytest
from msgspec.structs import replace

from perftriage.core.actions import manual
from perftriage.core.actions.resolutions import noise_by_eye, offered, read_typed, resolve
from perftriage.core.clock import DAY
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.issues.reports import markdown_report
from perftriage.core.desk.summary.markdown import full_summary
from perftriage.core.desk.triage.calls import EyeCall, call_issue, call_tests, take_back_issue
from perftriage.core.desk.triage.decisions import override_verdict, record_outside_cause
from perftriage.core.desk.writes import apply, approve
from perftriage.core.desk.writes.stage import stage
from perftriage.core.errors import InputError, SettingsError
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.store.facts import STAGED
from tests.support.world import REPO, values

KEY, TEST = f"{REPO}#1", "Shop.Cart.Add"
STEP, YOUNG = values("step"), values("step", later=1)


def filed(world, history, name=TEST):
    world.file({name: history})
    world.sync()
    desk = world.desk()
    return desk, fresh_assessment(desk, KEY)


def later(world, history):
    """The issue's rule a week on, or None if it is not in the queue."""
    world.publish(TEST, history)
    world.clock.moment += 7 * DAY
    world.sync()
    return world.rows()[1].rule if world.rows() else None


@pytest.mark.parametrize(
    ("name", "then", "returns"),
    [
        ("fixed", values("step", later=42), True),
        ("fixed", values("step", later=34), False),  # too soon to say
        ("fixed", STEP + values("spike")[:12], False),
        ("noise", values("step", later=34), False),
        ("noise", values("step", later=42), True),
        ("by_design", values("step", later=42), False),
    ],
)
def test_later_points_check_a_close(world, name, then, returns):
    desk, issue = filed(world, STEP)
    plan = resolve(None, issue, desk.settings, offered(desk.settings)[name], "demo/code#9")
    approve.approve(desk, [plan])
    apply.apply(desk)
    assert not world.github.issue(issue.ref).is_open

    assert later(world, then) is (Rule.REOPEN if returns else None)


def test_a_close_by_eye_comes_back_when_its_step_lasts(world):
    desk, issue = filed(world, YOUNG)
    call_issue(desk, issue, TEST, EyeCall.NOISE)
    approve.approve(desk, [STAGED.get(desk.journal, KEY)])
    apply.apply(desk)

    assert later(world, STEP) is Rule.REOPEN


def test_a_close_by_eye_cites_no_history_that_was_missing(world):
    desk, issue = filed(world, YOUNG)
    [test] = issue.tests
    blind = replace(test, judgement=replace(test.judgement, filed_index=None))
    for tests, cites in [((test,), True), ((blind,), False), ((), False)]:
        plan = noise_by_eye(None, replace(issue, tests=tests), desk.settings, "me")
        assert ("from the history of" in plan.steps[0].text) is cites


def test_typed_links_stay_links_and_a_tests_name_stays_disarmed(world):
    desk, issue = filed(world, STEP, "Shop.Ping(@everyone)")
    by_design = offered(desk.settings)["by_design"]
    text = resolve(None, issue, desk.settings, by_design, "See a/b#12, @demo-dev.").steps[0].text
    assert text.startswith("This is by design") and text.endswith("See a/b#12, @demo-dev.")
    assert "Shop.Ping" in text and "@everyone" not in text

    fixed = resolve(None, issue, desk.settings, *read_typed(desk.settings, "fixed by a/b#12"))
    assert (fixed.steps[0].text, fixed.steps[-1].close_reason) == ("Fixed by a/b#12", "completed")
    own = resolve(fixed, issue, desk.settings, *read_typed(desk.settings, "We {spoke}."))
    assert [write.text for write in own.steps if write.text] == ["We {spoke}."]


def test_a_typed_reason_gets_its_watch_and_a_fix_its_repository(world):
    desk, issue = filed(world, STEP)
    settings = desk.settings
    fixed = offered(settings)["fixed"]
    for reason, text, watch in [
        (read_typed(settings, "Fixed by #12, thanks"), "Fixed by demo/code#12, thanks", "fix"),
        (read_typed(settings, "Fixed in a/b#12"), "Fixed in a/b#12", "fix"),
        (read_typed(settings, "Fixed with PR 12"), "Fixed with demo/code#12", "fix"),
        ((fixed, "Fixed by #12"), "Fixed by demo/code#12", "fix"),
        ((fixed, "2 reverts"), "Fixed by 2 reverts", "fix"),
        (read_typed(settings, "This looks like noise."), "This looks like noise.", "noise"),
        (read_typed(settings, "Fixed size buffers, see #3"), "Fixed size buffers, see #3", None),
    ]:
        plan = resolve(None, issue, settings, *reason)
        assert (plan.steps[0].text, plan.watch and plan.watch.kind) == (text, watch)


def test_a_resolution_cannot_hide_another_by_its_title(world):
    world.configure('[actions.resolutions.flaky]\ntitle = "noise"\ncomment = "Flaky."')
    titles = [one.title for one in offered(world.desk().settings).values()]
    assert (titles[0], titles[-1]) == ("noise", "noise (flaky)")


def test_links_in_an_outside_cause_and_an_override_stay_links(world):
    desk, _ = filed(world, STEP)
    record_outside_cause(desk, [KEY], "New firmware, see a/b#7.")
    assert "see a/b#7." in propose(desk, fresh_assessment(desk, KEY)).steps[0].text

    override_verdict(desk, KEY, [TEST], Verdict.NOISE, "As in a/b#8.")
    assert "As in a/b#8." in propose(desk, fresh_assessment(desk, KEY)).steps[0].text


def test_resolutions_are_settings(world):
    world.configure(
        '[actions.resolutions]\nstale.comment = ""\nby_design.label = "needs-data"\n'
        'pgo = { comment = "The profile data changed.", close_reason = "completed" }'
    )
    desk, issue = filed(world, STEP)
    found = offered(desk.settings)
    assert list(found) == ["noise", "by_design", "fixed", "alignment", "machine", "pgo"]
    labelled = resolve(None, issue, desk.settings, found["by_design"])
    assert ("needs-data",) in [write.names for write in labelled.steps]
    own = resolve(labelled, issue, desk.settings, found["pgo"], "Again.")
    assert own.steps[0].text == "The profile data changed.\n\nAgain." and len(own.steps) == 3


@pytest.mark.parametrize("line", ['pgo.label = "x"', 'stale.comment = "{why}"', 'noise.comment=""'])
def test_a_resolution_without_a_usable_wording_is_refused(world, line):
    world.configure(f"[actions.resolutions]\n{line}")
    with pytest.raises(SettingsError, match=r"actions\.resolutions\.\w+\.comment"):
        offered(world.desk().settings)


@pytest.mark.parametrize("line", ['close_reason = "COMPLETED"', 'lable = "x"', "title = 1"])
def test_an_error_names_the_resolution_that_has_it(world, line):
    world.configure(f'[actions.resolutions]\nfixed.label = "x"\nstale.{line}')
    with pytest.raises(SettingsError, match=rf"actions\.resolutions\.stale\.{line.split()[0]}"):
        offered(world.desk().settings)


def test_a_resolution_with_an_empty_title_is_listed_by_its_name(world):
    world.configure('[actions.resolutions]\nnew_pgo = { title = "", comment = "New data." }')
    assert offered(world.desk().settings)["new_pgo"].title == "new pgo"


def test_taking_a_call_back_restores_what_was_there(world):
    desk, issue = filed(world, YOUNG)
    override_verdict(desk, KEY, [TEST], Verdict.UNCLEAR, "Ask the owner.")
    stage(desk, [KEY], lambda plan, it: manual.comment(plan, it, "Hello."))
    for call in (EyeCall.NOISE, EyeCall.REAL, EyeCall.LATER, EyeCall.NOISE):
        call_issue(desk, fresh_assessment(desk, KEY), TEST, call)

    take_back_issue(desk, KEY)

    assert [write.text for write in STAGED.get(desk.journal, KEY).steps] == ["Hello."]
    assert fresh_assessment(desk, KEY).tests[0].override.note == "Ask the owner."


def test_a_comment_that_the_tile_did_not_show_stops_the_call(world):
    desk, seen = filed(world, YOUNG)
    world.github.add_comment(seen.ref, "demo-owner", "This is real.")
    world.sync()
    with pytest.raises(InputError, match="just changed"):
        call_issue(desk, seen, TEST, EyeCall.NOISE)


def test_a_test_called_noise_gives_way_when_its_step_lasts(world):
    desk, _ = filed(world, YOUNG)
    call_tests(desk, KEY, [TEST], EyeCall.NOISE)
    assert fresh_assessment(desk, KEY).closable

    later(world, STEP)

    assert fresh_assessment(desk, KEY).verdict is Verdict.REGRESSION


def test_markdown_for_pasting_has_no_login_and_no_failed_jobs_words(world):
    desk, issue = filed(world, STEP)
    failed = Evidence(Level.MEASURED, Finding.INCONCLUSIVE, note="No route to zeus.", host="box")
    failed = replace(failed, platform="Linux/x64")  # as when every build fails
    tried = replace(issue, tests=(replace(issue.tests[0], evidence=(failed,)),))
    report = markdown_report(desk, tried)
    assert "could not be measured" in report and "zeus" not in report

    approve.approve(desk, [noise_by_eye(None, issue, desk.settings, "ann7")])
    apply.apply(desk)
    assert "judged by eye." in full_summary(desk, 0) and "ann7" not in full_summary(desk, 0)
