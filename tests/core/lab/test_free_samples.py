"""One launch that reports many tests settles the issue's others too."""

import random

from msgspec.structs import replace

from perftriage.core.lab.free_samples import free_results
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.filing import CommitRange, Config, FiledTest
from perftriage.core.model.job import (
    Culprit,
    JobCommits,
    JobKind,
    Outcome,
    Request,
    Result,
    Revision,
    Run,
)
from perftriage.core.model.judgement import Judgement, Shape, Verdict
from perftriage.core.model.reading import Reading
from perftriage.core.units import Quantity

SHAS = [letter * 40 for letter in "abcd"]
RANGE = CommitRange(SHAS[0], SHAS[3])
# The job's own test steps at the third commit.
LEVELS = {
    "own": (100, 100, 130, 130),
    "alike": (50, 50, 65, 65),
    "flat": (50, 50, 50, 50),
    "earlier": (50, 65, 65, 65),
}


def assessed(name, span=RANGE, filed=(50, 65), unit="ns", **more):
    test = FiledTest(name, *(Quantity(value, unit) for value in filed), span, **more)
    judgement = Judgement(Verdict.UNCLEAR, Shape.STEP, "")
    return TestAssessment(test, judgement, Verdict.UNCLEAR, "", span)


def settled(*tests, pairs=14):
    noise, runs = random.Random(1), []
    for number, span in enumerate([(0, 3), (1, 2)]):
        for position, at in enumerate(span * pairs):
            readings = tuple(
                Reading(name, levels[at] * noise.gauss(1, 0.01), "ns")
                for name, levels in LEVELS.items()
            )
            run = Run(number, position, SHAS[at], readings[0].value, "ns")
            runs.append(replace(run, readings=readings))
    request = Request(JobKind.BISECT, RANGE, test="own", test_id="own")
    result = Result(Outcome.CULPRIT, "", (Culprit(SHAS[2]),))
    found = free_results(request, JobCommits(tuple(map(Revision, SHAS))), result, runs, tests)
    return [
        (asked.test_id, asked.of_suspect, answer.outcome, [c.sha for c in answer.culprits])
        for asked, answer, _ in found
    ]


def test_each_test_is_judged_by_its_own_values():
    assert settled(*map(assessed, LEVELS)) == [
        ("alike", False, Outcome.CULPRIT, [SHAS[2]]),
        ("flat", False, Outcome.NOT_REPRODUCED, []),
        ("earlier", False, Outcome.CONFIRMED, []),
        ("earlier", True, Outcome.NOT_REPRODUCED, []),
    ]


def test_a_test_filed_as_a_rate_is_settled_by_its_times():
    rate = assessed("alike", filed=(20, 15.4), unit="ops/s", higher_is_better=True)
    assert settled(rate) == [("alike", False, Outcome.CULPRIT, [SHAS[2]])]


def test_a_step_under_half_of_what_was_filed_blames_nobody():
    assert not any(blamed for *_, blamed in settled(assessed("alike", filed=(50, 150))))


def test_too_few_runs_settle_nothing():
    assert settled(assessed("alike"), assessed("flat"), pairs=1) == []


def test_the_ends_say_nothing_of_a_range_beyond_them():
    beyond = assessed("flat", CommitRange(SHAS[0], "e" * 40))
    assert settled(beyond) == [("flat", True, Outcome.NOT_REPRODUCED, [])]


def test_other_configurations_and_absent_tests_get_nothing():
    assert settled(assessed("alike", config=Config(arch="arm64")), assessed("absent")) == []
