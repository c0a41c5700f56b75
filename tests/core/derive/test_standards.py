"""What one measurement may decide about one test."""

import pytest
from msgspec.structs import replace

from perftriage.core.derive.standards import admit, with_lab_results
from perftriage.core.model.evidence import Attempt, Blame, Evidence, Finding, Level, OuterCheck
from perftriage.core.model.judgement import Effect, Extent
from tests.support.records import LAB, NAME, blamed, commits, judged, sha

NEWEST, WEAKEST = OuterCheck.NEWEST, OuterCheck.WEAKEST


def measured(low, high, finding=Finding.NOT_REPRODUCED, check=None):
    fields = {
        "effect": Effect((low + high) / 2, low, high),
        "attempt": Attempt("verify", "", check),
    }
    return Evidence(Level.MEASURED, finding, NAME, range=commits(10, 20), host="local", **fields)


def later(check, percent):
    return measured(percent - 1, percent + 1, Finding.STILL_THERE, check)


@pytest.mark.parametrize(
    ("records", "is_ruled_out"),
    [
        ([measured(-2, 3)], True),
        ([measured(-4, -1)], True),
        ([measured(0.1, 0.7)], True),
        ([measured(6, 7)], False),
        ([measured(-25, -20)], False),
        ([measured(1, 40, Finding.INCONCLUSIVE), measured(-2, 3)], False),
    ],
)
def test_what_the_lab_saw_change_is_never_ruled_out(records, is_ruled_out):
    assert bool(with_lab_results(judged("unclear"), records, LAB).ruled_out) is is_ruled_out


def doubted(chance=0.5):
    extent = Extent(sha(30), (0.0, 0.0), is_sharp=False, weakest=commits(8, 25))
    return judged("unclear", judgement={"extent": extent, "chance": chance})


def culprit(percent):
    effect = Effect(percent, percent - 2, percent + 2)
    return blamed(test=NAME, host="local", effect=effect, attempt=Attempt("bisect"))


@pytest.mark.parametrize(
    ("checks", "finding", "awaited"),
    [
        ([], Finding.SUSPECT, NEWEST),
        ([later(NEWEST, 55)], Finding.SUSPECT, WEAKEST),
        ([later(NEWEST, 55), later(WEAKEST, 50)], Finding.CULPRIT, None),
        ([later(NEWEST, 55), later(WEAKEST, 2)], Finding.SUSPECT, None),
        ([later(NEWEST, 2)], Finding.SUSPECT, None),
    ],
)
def test_against_its_history_a_blame_needs_the_later_builds(checks, finding, awaited):
    test, records = admit(doubted(), [culprit(60), *checks], LAB)
    assert (records[0].finding, test.awaits_check) == (finding, awaited)


def test_a_history_that_denies_the_change_leaves_a_suspect():
    checks = later(NEWEST, 55), later(WEAKEST, 50)
    _, (record, *_) = admit(doubted(chance=0.03), [culprit(60), *checks], LAB)
    assert record.finding is Finding.SUSPECT and "nothing has lasted" in record.note


@pytest.mark.parametrize(("left", "finding"), [(30, Finding.SUSPECT), (50, Finding.CULPRIT)])
def test_two_culprits_cannot_both_claim_what_is_left(left, finding):
    second = replace(culprit(30), commit=Blame(sha(17)))
    checks = later(NEWEST, left), later(WEAKEST, left)
    _, records = admit(doubted(), [culprit(50), second, *checks], LAB)
    assert [record.finding for record in records[:2]] == [finding] * 2


def test_a_commit_that_explains_under_half_is_a_suspect_with_a_note():
    found = blamed(test=NAME, host="local", effect=Effect(4, 3, 5), attempt=Attempt("bisect"))
    _, (record, *_) = admit(judged("regression"), [found] * 20, LAB)
    assert record.finding is Finding.SUSPECT and "under half" in record.note
