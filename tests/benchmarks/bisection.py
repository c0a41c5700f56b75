"""How often bisection blames the right commit, and at what cost, beside two baselines.

python -m tests.benchmarks.bisection [DATA] [--trials N] [--rows WORD] [--ours-only]

DATA is a folder that holds series/asv_histories.jsonl.gz; without it those rows are left out.
"""

import argparse
import random
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median

from msgspec.structs import replace

from perftriage.core.lab.search.findings import Conclusion
from perftriage.core.lab.search.model import Problem
from perftriage.core.model.job import JobKind, Outcome
from tests.benchmarks.bisection_baselines import one_sample, pinpoint
from tests.benchmarks.bisection_machines import (
    Lab,
    Noise,
    beyond,
    disturbed,
    drifting,
    gaussian,
    recorded,
    search,
)
from tests.benchmarks.bisection_offsets import CASES, measure_case
from tests.benchmarks.bisection_shapes import LAST, SHAPES, Shape

_LEAST_RIGHT, _MOST_WRONG, _MOST_BUILDS = 0.98, 0.005, 13
_POOL_ROUND = 12


@dataclass(frozen=True)
class Row:
    name: str
    steps: tuple[float, ...]
    noise: Noise
    last: int = 38
    broken: int = 0  # the length of each of two stretches that do not build
    round_sd: float = 0.0
    pooled: bool = False
    guess: str = ""  # a "right" or a "wrong" ranking and hint
    required: bool = False
    most_runs: int | None = None


ROWS = [
    Row("30%, sd 2%", (0.3,), gaussian(0.02), required=True, most_runs=42),
    Row("10%, sd 5%", (0.1,), gaussian(0.05), required=True, most_runs=66),
    Row(
        "10%, sd 3%, 8% slow outliers",
        (0.1,),
        disturbed(0.03, 0.08, 0.1, 0.6),
        required=True,
        most_runs=48,
    ),
    Row(
        "20%, sd 2%, +16% in 30% of launches",
        (0.2,),
        disturbed(0.02, 0.3, 0.16, 0.16),
        required=True,
        most_runs=56,
    ),
    Row("none, sd 5%", (), gaussian(0.05), required=True),
    Row("two of 25%, sd 2%", (0.25, 0.25), gaussian(0.02), required=True),
    Row("10%, sd 3%, wandering 1% a launch", (0.1,), drifting(0.03, wander=0.01)),
    Row("10%, sd 3%, slowing 0.5% a launch", (0.1,), drifting(0.03, trend=0.005)),
    Row("none, sd 3%, slowing 0.5% a launch", (), drifting(0.03, trend=0.005)),
    Row("10%, sd 3%, speed varying 10% by round", (0.1,), gaussian(0.03), round_sd=0.1),
    Row("10%, sd 3%, a new machine each round", (0.1,), gaussian(0.03), round_sd=0.15, pooled=True),
    Row("20%, sd 3%, two unbuildable stretches of 5", (0.2,), gaussian(0.03), broken=5),
    Row("10%, sd 3%, 500 commits", (0.1,), gaussian(0.03), last=500),
    Row("30% and an improvement of 10%, sd 2%", (0.3, -0.1), gaussian(0.02)),
    Row("30%, 15% and 10%, sd 2%", (0.3, 0.15, 0.1), gaussian(0.02)),
    Row("10%, sd 5%, a right guess", (0.1,), gaussian(0.05), guess="right"),
    Row("10%, sd 5%, a wrong guess", (0.1,), gaussian(0.05), guess="wrong"),
    Row("8%, sd 0.4%, 35% slow outliers", (0.08,), disturbed(0.004, 0.35, 0.05, 1.5), last=20),
    Row("3%, sd 2%", (0.03,), gaussian(0.02)),
]


@dataclass
class Tally:
    right: int = 0
    wrong: int = 0
    runs: list[int] = field(default_factory=list)
    builds: list[int] = field(default_factory=list)
    covered: list[bool] = field(default_factory=list)  # by the interval of a rightly blamed step

    def add(self, lab: Lab, blamed: set[int], outcome_fits: bool = True) -> None:
        self.right += blamed == _provable(lab) and outcome_fits
        self.wrong += bool(blamed - _provable(lab))
        self.runs.append(lab.runs)
        self.builds.append(len(lab.built))

    def meets(self, row: Row) -> bool:
        trials = len(self.runs)
        cheap = row.most_runs is None or (
            median(self.runs) <= row.most_runs and median(self.builds) <= _MOST_BUILDS
        )
        return cheap and self.right >= _LEAST_RIGHT * trials and self.wrong <= _MOST_WRONG * trials

    def __str__(self) -> str:
        trials = len(self.runs)
        if not trials:
            return "-"
        shares = f"{self.right / trials:.1%} / {self.wrong / trials:.1%}"
        return f"{shares}, {median(self.runs):g} / {median(self.builds):g}"


def _provable(lab: Lab) -> set[int]:
    """The regressions that can be measured against their parents."""
    return {at for at, step in lab.steps.items() if step > 0 and not {at - 1, at} & lab.broken}


def _lab(row: Row, seed: str) -> Lab:
    rng = random.Random(f"{row.name} {seed}")
    steps = dict(zip(rng.sample(range(1, row.last + 1), len(row.steps)), row.steps, strict=True))
    starts = [rng.randint(1, row.last - row.broken) for _ in range(2)]
    broken = frozenset(start + offset for start in starts for offset in range(row.broken))
    return Lab(row.last, steps, row.noise, rng, broken, row.round_sd, row.pooled)


def _problem(row: Row, lab: Lab) -> Problem:
    """Ours is not told the size of the change."""
    problem = Problem(JobKind.BISECT, row.last, outside=beyond(row.last))
    if not row.guess:
        return replace(problem, min_round=_POOL_ROUND if row.pooled else 1)
    (culprit,) = lab.steps
    suspect = culprit if row.guess == "right" else (culprit + row.last // 2) % row.last + 1
    hint = max(suspect - 4, 0), min(suspect + 4, row.last)
    return replace(problem, prior={suspect: 1.0}, hint=hint)


def _outcome_fits(lab: Lab, conclusion: Conclusion) -> bool:
    """Ours is held to more than blaming nobody: it must also say why."""
    if _provable(lab):
        return True
    if not lab.steps:
        return conclusion.outcome is Outcome.NOT_REPRODUCED
    good, bad = conclusion.narrowed or (0, 0)
    return all(good < at <= bad for at in lab.steps)


def _measure(row: Row, seeds: list[str], baselines: bool) -> tuple[Tally, Tally, Tally]:
    single, chromium, ours = Tally(), Tally(), Tally()
    for seed in seeds:
        lab = _lab(row, seed)
        conclusion = search(lab, _problem(row, lab))
        blamed = {culprit.span[1]: culprit.effect for culprit in conclusion.culprits}
        ours.add(lab, set(blamed), _outcome_fits(lab, conclusion))
        ours.covered += [
            effect.low <= 100 * lab.steps[at] <= effect.high
            for at, effect in blamed.items()
            if at in lab.steps
        ]
        if baselines:
            lab = _lab(row, seed)
            single.add(lab, one_sample(lab))
            lab = _lab(row, seed)
            chromium.add(lab, pinpoint(lab, max(row.steps, default=0.1)))
    return single, chromium, ours


def _measure_shape(name: str, shape: Shape, seeds: list[str]) -> Tally:
    tally = Tally()
    for seed in seeds:
        trial = shape(random.Random(f"{name} {seed}"))
        conclusion = search(trial.lab, Problem(JobKind.BISECT, LAST, outside=beyond(LAST)))
        tally.right += trial.is_right(conclusion)
        tally.wrong += any(found.span[1] not in trial.culprits for found in conclusion.culprits)
        tally.runs.append(trial.lab.runs)
        tally.builds.append(len(trial.lab.built))
    return tally


def _recorded_rows(data: Path) -> list[Row]:
    noise = recorded(data / "series" / "asv_histories.jsonl.gz")
    return [Row("10%, real residuals", (0.1,), noise), Row("none, real residuals", (), noise)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--seed", default="0")
    parser.add_argument("--rows", default="", help="only rows whose name holds this")
    parser.add_argument("--ours-only", action="store_true")
    args = parser.parse_args()
    rows = ROWS + (_recorded_rows(args.data) if args.data else [])
    seeds = [f"{args.seed} {trial}" for trial in range(args.trials)]

    print("Each cell: right / wrong blame, median runs / median builds\n")
    print("| Step, noise | One sample | Pinpoint-style | perftriage |\n|---|---|---|---|")
    missed, covered = [], []
    for row in (row for row in rows if args.rows in row.name):
        # Neither baseline is meant to compare rounds that run at different speeds.
        single, chromium, ours = _measure(
            row, seeds, baselines=not (args.ours_only or row.round_sd)
        )
        print(f"| {row.name} | {single} | {chromium} | {ours} |", flush=True)
        covered += ours.covered
        if row.required and not ours.meets(row):
            missed.append(row.name)
    print("\n| Shape | perftriage |\n|---|---|")
    for name, shape in SHAPES.items():
        if args.rows in name:
            print(f"| {name} | {_measure_shape(name, shape, seeds)} |", flush=True)
    print("\n| Builds with offsets | Culprit | Range | Wrong blame | Wrong range | Runs / builds |")
    print("|---|---|---|---|---|---|")
    for case in (case for case in CASES if args.rows in case.name):
        print(f"| {case.name} | {measure_case(case, seeds)} |", flush=True)
    if covered:
        print(f"\nThe 95% interval held the true step for {fmean(covered):.1%} of the culprits.")
    print(f"CPU time: {time.process_time():.0f} s. Targets missed: {'; '.join(missed) or 'none'}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
