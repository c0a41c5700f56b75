"""Ranges in which each build has a lasting offset of its own, as code layout gives."""

import random
from dataclasses import dataclass, field
from statistics import median

from perftriage.core.lab.search.model import Problem
from perftriage.core.model.job import JobKind
from tests.benchmarks.bisection_machines import (
    Lab,
    Noise,
    beyond,
    disturbed,
    gaussian,
    heavy_tailed,
    search,
)


@dataclass(frozen=True)
class Case:
    name: str
    step: float
    offsets: Noise | None
    sd: float = 0.01  # of a run
    scatter: float | None = None  # of the history, in percent. With one, the size is filed too
    last: int = 15  # 1 verifies a commit against its parent


CASES = [
    Case("25%, offsets 3%", 0.25, gaussian(0.03)),
    Case("25%, offsets 3%, a history", 0.25, gaussian(0.03), scatter=3.2),
    Case("10%, offsets 1%", 0.1, gaussian(0.01)),
    Case("10%, offsets 3%", 0.1, gaussian(0.03)),
    Case("10%, offsets 3%, a history", 0.1, gaussian(0.03), scatter=3.2),
    Case("10%, offsets 3%, a history that hides them", 0.1, gaussian(0.03), scatter=1),
    Case("10%, offsets 3%, sd 3%, 38 commits", 0.1, gaussian(0.03), sd=0.03, last=38),
    Case("5%, offsets 3%", 0.05, gaussian(0.03)),
    Case("25%, offsets 6%", 0.25, gaussian(0.06)),
    Case("none, offsets 3%", 0, gaussian(0.03)),
    Case("none, offsets 3%, a history that hides them", 0, gaussian(0.03), scatter=1),
    Case("15%, heavy-tailed offsets 2%", 0.15, heavy_tailed(0.02)),
    Case("none, heavy-tailed offsets 2%", 0, heavy_tailed(0.02)),
    Case("15%, offsets of 8% in 30% of builds", 0.15, disturbed(0.005, 0.3, 0.08, 0.08)),
    Case("none, offsets of 8% in 30% of builds", 0, disturbed(0.005, 0.3, 0.08, 0.08)),
    Case("verify 25%, no offsets, a history", 0.25, None, scatter=1, last=1),
    Case("verify 10%, no offsets, a history", 0.1, None, sd=0.02, scatter=2, last=1),
    Case("verify 25%, offsets 3%", 0.25, gaussian(0.03), last=1),
    Case("verify none, offsets 3%", 0, gaussian(0.03), last=1),
    Case("verify none, offsets 3%, a history", 0, gaussian(0.03), scatter=3.2, last=1),
]
_FILED_FOR_NONE = 10


@dataclass
class Score:
    culprits: int = 0
    ranges: int = 0
    wrong_blames: int = 0
    wrong_ranges: int = 0
    runs: list[int] = field(default_factory=list)  # with warm-ups
    builds: list[int] = field(default_factory=list)

    def __str__(self) -> str:
        counts = (self.culprits, self.ranges, self.wrong_blames, self.wrong_ranges)
        shares = " | ".join(f"{count / len(self.runs):.1%}" for count in counts)
        return f"{shares} | {median(self.runs):g} / {median(self.builds):g}"


def measure_case(case: Case, seeds: list[str]) -> Score:
    score = Score()
    problem = Problem(
        JobKind.BISECT if case.last > 1 else JobKind.VERIFY,
        case.last,
        filed_percent=case.scatter and (100 * case.step or _FILED_FOR_NONE),
        scatter_percent=case.scatter,
        outside=beyond(case.last),
    )
    for seed in seeds:
        rng = random.Random(f"{case.name} {seed}")
        steps = {rng.randint(1, case.last): case.step} if case.step else {}
        lab = Lab(case.last, steps, gaussian(case.sd), rng, warms_up=True, offsets=case.offsets)
        conclusion = search(lab, problem)
        blamed = {culprit.span[1] for culprit in conclusion.culprits}
        score.culprits += bool(blamed) and blamed == steps.keys()
        score.wrong_blames += bool(blamed - steps.keys())
        if span := conclusion.narrowed:
            holds = any(span[0] < at <= span[1] for at in steps)
            score.ranges += holds
            score.wrong_ranges += not holds
        score.runs.append(lab.runs)
        score.builds.append(len(lab.built))
    return score
