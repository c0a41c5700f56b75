"""A night's last questions, and how their answers reach the comment. The profiler is a table."""

import pytest
from msgspec.structs import replace

from perftriage.core.desk.investigation import diagnoses
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs.kinds import KINDS
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.errors import LabError
from perftriage.core.lab.diagnosis import diagnose_code, diagnose_profile
from perftriage.core.lab.profiling.conclusion import conclude
from perftriage.core.model.disassembly import (
    CodeChange,
    Disassembly,
    MethodCode,
    MethodDiff,
    Pointer,
)
from perftriage.core.model.investigation import Ending
from perftriage.core.model.job import JobKind, Run
from perftriage.core.model.profile import (
    PROFILE_NOTE,
    Change,
    Flaw,
    Function,
    Profile,
    ProfileCaveat,
    Spread,
)
from tests.support.night import FIRST, SECOND, STEP, spend


def change(good, bad):
    return Change(Spread(good, 1), Spread(bad, 1), noise=5)


def profile(*times, flaw=None):
    functions = [Function(f"f{n}", "shop", change(*pair), not n) for n, pair in enumerate(times)]
    total = change(*map(sum, zip(*times, strict=True)))
    return Profile(5, total, tuple(functions), (ProfileCaveat(flaw, "", ""),) if flaw else ())


@pytest.fixture
def profiled(night, monkeypatch):
    """Two culprits. `night.profile` is what each profile shows, or None for no profiler."""

    def task(desk, job, recipe, host, observer):
        if night.profile is None:
            raise LabError("perf is missing.")
        for position in range(job.budget.runs):
            observer.count(Run(0, position, job.request.range.compare))
        observer.remember(PROFILE_NOTE, night.profile)
        return lambda: conclude(night.profile, same_commit=False)

    traits = replace(KINDS[JobKind.PROFILE], task=task, needs_shell=False)
    monkeypatch.setitem(KINDS, JobKind.PROFILE, traits)
    monkeypatch.setattr(diagnoses, "_LEAST_SECONDS", 0)
    night.culprits = {"A.One": FIRST, "B.Two": SECOND}
    for name in night.culprits:
        night.world.file({name: STEP})
    return night


def kinds(night):
    return [job.request.kind for job in reversed(list_jobs(night.world.desk()))]


def test_each_culprit_is_profiled_once_and_last_and_the_comment_says_why(profiled):
    profiled.profile = profile((10, 34), (90, 96))
    assert spend(profiled).ending is Ending.DONE and spend(profiled).jobs == {}
    assert kinds(profiled)[-2:] == [JobKind.PROFILE] * 2 and kinds(profiled).count("profile") == 2
    desk = profiled.world.desk()
    plan = propose(desk, assessment_of(desk, "demo/reports#1"))
    comment = next(write.text for write in plan.steps if write.text)
    assert "most of the added time in `f0`, which this commit changes" in comment
    assert "100.00 ns → 130.00 ns" in comment and profiled.commits[FIRST - 1] in comment


def test_without_a_profiler_one_try_is_made_and_the_night_is_none_the_worse(profiled):
    profiled.profile = None
    record = spend(profiled)
    assert (record.ending, record.problems) == (Ending.DONE, ())
    assert spend(profiled).jobs == {} and kinds(profiled).count("profile") == 1


def test_profiles_keep_to_the_nights_runs(profiled, monkeypatch):
    profiled.profile = profile((10, 40))
    with monkeypatch.context() as patch:
        patch.setattr(diagnoses, "_LEAST_SECONDS", 0.1)  # a table's launches take no time
        spend(profiled)
    assert "profile" not in kinds(profiled)
    record = spend(profiled, max_runs=20)
    assert (record.ending, record.runs, len(record.jobs)) == (Ending.DONE, 12, 1)


@pytest.mark.parametrize(
    "shown",
    [
        profile((50, 52), (50, 53)),
        profile((0, 50), (50, 0)),
        profile(*[(10, 16)] * 8),
        profile((10, 40), flaw=Flaw.SHORT),
    ],
    ids=["within the noise", "only moved", "spread thin", "too few samples"],
)
def test_an_inconclusive_profile_says_nothing(shown):
    assert diagnose_profile(shown, "abc", "T") is None


def test_only_a_sure_change_to_code_that_matters_is_shown_and_briefly():
    patch = "\n".join(["@@ -1 +1 @@", *[" mov"] * 12, "-add", *["+div"] * 60, *[" ret"] * 12])
    steady, varying = MethodCode("Tier1", 40), MethodCode("Tier1", 60, varies=True)
    sure = MethodDiff("Shop.Sum:Fold()", CodeChange.DIFFERENT, steady, varying, patch)
    unsure = replace(sure, good=varying, pointers=(Pointer.PROFILE,))
    assert diagnose_code(Disassembly((sure, unsure), 2), "abc", "T") is None
    pointed = Disassembly((replace(sure, pointers=(Pointer.DIFF,)),), 1)
    (method,) = diagnose_code(pointed, "abc", "T").methods
    assert method.patch.startswith(" mov\n mov\n mov\n-add") and method.lines_left_out == 27
