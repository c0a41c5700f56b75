"""What one night leaves for the next, or for a person."""

import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk.investigation import control
from perftriage.core.desk.writes.apply import apply
from perftriage.core.desk.writes.approve import approve
from perftriage.core.lab.requirements import current_setup
from perftriage.core.model.evidence import Attempt, Finding
from perftriage.core.model.investigation import IssueState
from perftriage.core.model.job import JobKind
from perftriage.core.model.plan import Rule
from perftriage.core.store.facts import add_evidence
from tests.support.console import console
from tests.support.night import FIRST, STEP, Night, issue_of, measure, plan_of, spend
from tests.support.world import CODE, values


def test_a_build_script_that_was_mended_in_place_builds_afresh(world, lab, monkeypatch):
    monkeypatch.setattr(control, "spawn", lambda *_, **__: None)
    night, script = Night(world, lab, monkeypatch), lab.folder / "build.sh"
    night.culprits = {"A.One": FIRST, "B.Two": FIRST}
    run = night.script().replace("<speed", "<binary")
    night.configure(run, f'platforms = ["*"]\nbuild = "sh {script}"')
    refs = [world.file({name: STEP}) for name in night.culprits]
    world.sync()
    script.write_text("echo 0 >binary")
    assert {measure(night, ref, JobKind.VERIFY).status for ref in refs} == {"not_reproduced"}
    script.write_text("cp speed binary")
    assert measure(night, refs[0], JobKind.VERIFY).status == "confirmed"


def test_a_recipe_with_another_interpreter_is_another_setup(world):
    def setup(more):
        world.home.config.write_text(f'[lab]\nrecipe = "asv"\n{more}')
        return current_setup(world.desk().settings)

    assert setup("") == setup("max_runs = 50") != setup('[lab.python]\ninterpreter = "pypy"')


def test_a_wider_search_that_was_cut_short_closes_nothing(night):
    ref = night.world.file({"A.One": STEP})
    spend(night)
    (test,) = issue_of(night, ref).tests
    cut_short = tuple(replace(one, was_cut_short=True) for one in test.tried)
    assert not test.may_lie_elsewhere and replace(test, tried=cut_short).may_lie_elsewhere


@pytest.mark.anyio
async def test_a_regression_that_the_lab_searched_in_vain_names_its_ways_out(night):
    night.configure(more="")
    ref = night.world.file({"A.One": tuple(107 if v > 115 else v for v in values("step", 9))})
    spend(night)
    assert "Name its culprit, transfer it, or close it." in plan_of(night, ref).reason
    async with console(night.world.desk()) as user:
        await user.until("no culprit: t transfers")
        assert "your call" in user.cursor_line


def test_a_commit_that_is_only_a_suspect_is_named_as_one(night):
    night.time_of = lambda test, commit: 110 if night.commits.index(commit) >= FIRST else 100
    ref = night.world.file({"A.One": values("step", later=9)})
    spend(night)
    said = f"{night.commits[FIRST][:7]} changes it by +10%, but is only a suspect."
    assert said in plan_of(night, ref).reason


def accept(night, *refs):
    desk = night.world.desk()
    assert len(approve(desk, [plan_of(night, ref) for ref in refs]).approved) == len(refs)
    apply(desk)
    night.world.clock.sleep(DAY)


def test_a_close_is_measured_again_once_the_commands_change(night, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")
    ref = night.world.file({"A.One": STEP})
    spend(night)
    accept(night, ref)
    assert not spend(night).jobs
    night.configure(run="true")
    night.culprits = {"A.One": FIRST}
    assert spend(night).issues == {str(ref): IssueState.MEASURED}
    assert plan_of(night, ref).rule is Rule.REOPEN


def test_what_went_by_range_in_doubt_gets_its_culprit_once_the_host_shows_one(night, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")
    night.configure(more="")
    refs = [night.world.file({name: STEP}) for name in ("A.One", "B.Two")]
    spend(night)
    accept(night, *refs)
    night.culprits = dict.fromkeys(("A.One", "B.Two", "C.Three"), FIRST)
    night.world.file({"C.Three": STEP})
    spend(night)
    gone = night.world.github.issues(CODE)
    assert [issue_of(night, one.ref).firm_culprit_hashes for one in gone] == [
        [night.commits[FIRST]]
    ] * 2


def test_a_slight_difference_on_a_host_in_doubt_is_not_its_last_word(night):
    ref, _ = (night.world.file({name: STEP}) for name in ("A.One", "B.Two"))
    spend(night)
    (record,) = (one for one in issue_of(night, ref).tests[0].evidence if one.job_token)
    slight = replace(record, finding=Finding.INCONCLUSIVE, attempt=Attempt("bisect"), job_token="x")
    add_evidence(night.world.desk().journal, str(ref), slight)
    assert not issue_of(night, ref).tests[0].tried
