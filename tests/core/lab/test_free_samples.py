"""One launch that reports many tests settles the issue's others too."""

import random

from msgspec.structs import replace

from perftriage.core.lab.free_samples import free_results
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


class Assessed:
    def __init__(self, name, span=RANGE, **more):
        self.filed = FiledTest(name, Quantity(50, "ns"), Quantity(65, "ns"), span, **more)
        self.range = span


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
    assert settled(*map(Assessed, LEVELS)) == [
        ("alike", False, Outcome.CULPRIT, [SHAS[2]]),
        ("flat", False, Outcome.NOT_REPRODUCED, []),
        ("earlier", False, Outcome.CONFIRMED, []),
        ("earlier", True, Outcome.NOT_REPRODUCED, []),
    ]


def test_too_few_runs_settle_nothing():
    assert settled(Assessed("alike"), Assessed("flat"), pairs=1) == []


def test_the_ends_say_nothing_of_a_range_beyond_them():
    beyond = Assessed("flat", CommitRange(SHAS[0], "e" * 40))
    assert settled(beyond) == [("flat", True, Outcome.NOT_REPRODUCED, [])]


def test_other_configurations_and_absent_tests_get_nothing():
    assert settled(Assessed("alike", config=Config(arch="arm64")), Assessed("absent")) == []
