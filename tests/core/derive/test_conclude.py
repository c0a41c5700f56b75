import random

import pytest

from perftriage.core.model.evidence import Evidence, Finding, Level, Override
from perftriage.core.model.filing import Filing
from perftriage.core.model.issue import Comment, Issue
from perftriage.core.model.judgement import Effect, Verdict
from perftriage.core.model.series import NoHistory, Series
from perftriage.core.model.suspects import Shortlist, Suspect
from tests.support.records import NAME, assess, blamed, commits, date, filed, sha

ISSUE = Issue("lab/reports#1", "A title", "", repo="lab/reports", number=1)
TEST = filed(between=(79, 80))


def series(levels):
    noise = random.Random(1)
    places = range(len(levels))
    values = tuple(level + noise.gauss(0, 0.5) for level in levels)
    return Series(values, "ns", tuple(map(date, places)), tuple(map(sha, places)))


STEP = series([100] * 80 + [130] * 20)
SPIKE = series([100] * 80 + [130] + [100] * 19)
NONE = NoHistory("The page is gone.")


def only_test(history, *evidence, **options):
    return assess(ISSUE, Filing((TEST,)), {NAME: history}, evidence=evidence, **options).tests[0]


def named(test):
    return [(record.commit.sha, record.level) for record in test.culprits]


def shortlist(stands_out=True):
    return Shortlist(TEST.range, (NAME,), 9, (Suspect(sha(3), "A suspect", 0.9),), stands_out)


def measured(finding, **fields):
    return Evidence(Level.MEASURED, finding, NAME, **fields)


def test_the_worst_test_gives_the_verdict_and_the_order_stays():
    tests = tuple(filed(name, (79, 80)) for name in ("b", "a", "c"))
    result = assess(ISSUE, Filing(tests), {"b": SPIKE, "a": STEP})
    assert [(t.filed.name, t.verdict) for t in result.tests] == [
        ("b", "noise"),
        ("a", "regression"),
        ("c", "unclear"),
    ]
    assert result.verdict is Verdict.REGRESSION


def test_an_issue_without_tests_is_unclear():
    result = assess(ISSUE, Filing(()), {})
    assert (result.verdict, result.closable) == (Verdict.UNCLEAR, False)


@pytest.mark.parametrize(
    ("issue", "filing", "words"),
    [
        (ISSUE, Filing((TEST,), announced=2), "announces 2 tests"),
        (ISSUE, Filing((TEST,), problems=("Row 2 is broken.",)), "Row 2"),
        (
            Issue("k", "", "", comment_count=3, comments=(Comment(7, "a", ""),)),
            Filing((TEST,)),
            "2 of 3 comments",
        ),
    ],
)
def test_anything_unread_blocks_a_close(issue, filing, words):
    result = assess(issue, filing, {NAME: SPIKE})
    assert result.verdict is Verdict.NOISE
    assert not result.closable
    assert words in result.problems[0]


def test_only_a_shortlist_that_stands_out_is_a_guess():
    assert named(only_test(STEP, shortlists=[shortlist()])) == [(sha(3), Level.GUESSED)]
    assert named(only_test(STEP, shortlists=[shortlist(False)])) == []
    assert named(only_test(SPIKE, shortlists=[shortlist()])) == []


def test_a_measured_culprit_leaves_no_trace_of_a_wrong_guess():
    test = only_test(STEP, blamed(5), shortlists=[shortlist()])
    assert [record.commit.sha for record in test.evidence] == [sha(5)]


def test_a_person_outranks_a_later_measurement():
    test = only_test(STEP, blamed(4, Level.CONFIRMED), blamed(5))
    assert named(test) == [(sha(4), Level.CONFIRMED)]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([blamed(4, job=1), blamed(5, job=2)], [5]),
        ([blamed(4, job=1), blamed(5, job=1)], [4, 5]),
        ([blamed(4, job=1, share=0.5), blamed(5, job=2, share=0.4)], [4, 5]),
        ([blamed(4), blamed(4, finding=Finding.CLEARED)], []),
        ([blamed(4), blamed(5, finding=Finding.CLEARED)], [4]),
        ([blamed(4, Level.CONFIRMED, Finding.CLEARED), blamed(4)], []),
        ([blamed(4), measured(Finding.NOT_REPRODUCED)], []),
        ([blamed(4), measured(Finding.INCONCLUSIVE)], [4]),
        ([blamed(4), Evidence(Level.CONFIRMED, Finding.OUTSIDE_CAUSE)], []),
    ],
)
def test_which_culprits_stand(records, expected):
    assert [found for found, _ in named(only_test(STEP, *records))] == list(map(sha, expected))


def test_an_answer_replaces_an_inconclusive_try():
    test = only_test(STEP, measured(Finding.INCONCLUSIVE, job=1), blamed(job=2))
    assert [record.finding for record in test.evidence] == [Finding.CULPRIT]


def test_a_cleared_suspect_is_no_longer_guessed():
    assert not only_test(
        STEP, blamed(3, finding=Finding.CLEARED), shortlists=[shortlist()]
    ).culprits


@pytest.mark.parametrize(
    ("history", "record", "verdict"),
    [
        (NONE, measured(Finding.REPRODUCED), "regression"),
        (SPIKE, measured(Finding.REPRODUCED), "regression"),
        (NONE, measured(Finding.REPRODUCED, effect=Effect(-9, -12, -6)), "improvement"),
        (NONE, blamed(level=Level.CONFIRMED), "regression"),
        (SPIKE, blamed(level=Level.CONFIRMED), "noise"),
        (SPIKE, blamed(level=Level.CONFIRMED, test=NAME), "unclear"),
        (STEP, measured(Finding.NOT_REPRODUCED), "regression"),
        (NONE, measured(Finding.NOT_REPRODUCED), "unclear"),
    ],
)
def test_evidence_never_makes_a_test_closable(history, record, verdict):
    assert only_test(history, record).verdict == verdict


def test_an_override_wins_and_takes_the_issues_culprit_with_it():
    test = only_test(STEP, blamed(), overrides={NAME: Override(Verdict.NOISE, "Alignment.")})
    assert (test.verdict, test.judgement.verdict, test.culprits) == ("noise", "regression", ())
    assert "Alignment." in test.reason


def test_a_picked_range_beats_a_measured_one_and_both_retire_the_guess():
    narrowed = measured(Finding.NARROWED, range=commits(5, 7))
    test = only_test(NONE, narrowed, shortlists=[shortlist()])
    assert (test.range, test.culprits) == (commits(5, 7), ())
    assert only_test(NONE, narrowed, picked=commits(1, 2)).range == commits(1, 2)


@pytest.mark.parametrize(
    ("history", "records", "scores"),
    [
        (NONE, [], (1, 3)),
        (series([100] * 80 + [130]), [], (2, 3)),
        (SPIKE, [], (4, 1)),
        (STEP, [], (4, 4)),
        (STEP, [measured(Finding.NOT_REPRODUCED)], (3, 3)),
        (STEP, [measured(Finding.REPRODUCED)], (4, 5)),
        (STEP, [blamed()], (5, 5)),
    ],
)
def test_the_rubric_which_a_guess_never_moves(history, records, scores):
    for shortlists in ([], [shortlist()]):
        test = only_test(history, *records, shortlists=shortlists)
        assert (test.finding_confidence, test.regression_confidence) == scores
