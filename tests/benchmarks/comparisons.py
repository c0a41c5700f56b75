"""What the shift test adds to ranks, in comparing the two ends of a filed change of 10%."""

import random
from collections import Counter
from contextlib import nullcontext
from unittest.mock import patch

from perftriage.core.lab.search.model import NextRound, Problem, Sample
from perftriage.core.lab.search.next_round import decide
from perftriage.core.lab.search.rank_test import Comparison
from perftriage.core.model.job import JobKind, Outcome

TRIALS = 200
PROBLEM = Problem(JobKind.VERIFY, 1, filed_percent=10.0)


def modes(deviation, *levels):
    return lambda rng: rng.choice(levels) * rng.gauss(1, deviation)


NOISES = {
    "sd 2%": modes(0.02, 1),
    "sd 8%": modes(0.08, 1),
    "two modes 25% apart": modes(0.015, 1, 1.25),
    "two modes 10% apart": modes(0.015, 1, 1.1),
    "three modes 20% apart": modes(0.015, 0.8, 1, 1.2),
}


def trial(before, after, seed):
    rng, samples = random.Random(seed), []
    while isinstance(step := decide(PROBLEM, samples), NextRound):
        samples += [
            Sample(at, (after if at else before)(rng), step.number) for at in step.positions
        ]
    return step.outcome, len(samples)


def cell(before, after):
    results = [trial(before, after, seed) for seed in range(TRIALS)]
    outcomes = Counter(outcome for outcome, _ in results)
    shares = (outcomes[one] / TRIALS for one in (Outcome.CONFIRMED, Outcome.NOT_REPRODUCED))
    runs = sum(runs for _, runs in results) / TRIALS
    return " / ".join(f"{share:.1%}" for share in shares) + f", {runs:.0f}"


def main():
    rows = {}
    for name, noise in NOISES.items():
        rows[f"None; {name}"] = noise, noise
        rows[f"10%; {name}"] = noise, lambda rng, noise=noise: 1.1 * noise(rng)
    rows["A mode 25% slower takes 75% of runs, not 25%"] = (
        modes(0.015, 1, 1, 1, 1.25),
        modes(0.015, 1, 1.25, 1.25, 1.25),
    )
    print("| True change; noise | Ranks alone | With the shift test |\n|---|---|---|")
    for name, sides in rows.items():
        cells = []
        for method in (patch.object(Comparison, "expect"), nullcontext()):
            with method:
                cells.append(cell(*sides))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
