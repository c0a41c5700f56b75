"""Simulated ranges and machines, and a driver that runs the search on them."""

import gzip
import json
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from perftriage.core.lab.search.findings import Conclusion
from perftriage.core.lab.search.model import BudgetLeft, Problem, Sample
from perftriage.core.lab.search.next_round import decide

_DEFAULT_RUNS = 400  # the budget of a job
MARGIN = 4  # the commits that a job may run beyond each end

# A kind of noise makes, for one trial, the source of each launch's factor.
Noise = Callable[[random.Random], Callable[[], float]]


def gaussian(sd: float) -> Noise:
    return lambda rng: lambda: math.exp(rng.gauss(0, sd))


def disturbed(sd: float, share: float, least: float, most: float) -> Noise:
    """A share of the launches is slower by a fraction between `least` and `most`."""

    def launch(rng):
        slowdown = rng.uniform(least, most) if rng.random() < share else 0
        return math.exp(rng.gauss(0, sd)) * (1 + slowdown)

    return lambda rng: lambda: launch(rng)


def heavy_tailed(scale: float) -> Noise:
    """Student's t with three degrees of freedom."""
    return lambda rng: (
        lambda: math.exp(rng.gauss(0, scale) / math.sqrt(rng.gammavariate(1.5, 2) / 3))
    )


def beyond(last: int) -> tuple[int, ...]:
    return (*range(-MARGIN, 0), *range(last + 1, last + MARGIN + 1))


def drifting(sd: float, wander: float = 0.0, trend: float = 0.0) -> Noise:
    """With each launch the machine's speed takes a random step, and a steady one."""

    def start(rng):
        level = 0.0

        def launch():
            nonlocal level
            level += rng.gauss(trend, wander)
            return math.exp(level + rng.gauss(0, sd))

        return launch

    return start


def recorded(path: Path) -> Noise:
    """Replays, in order, one real history divided by its running median of 21 points."""
    residuals = []
    with gzip.open(path, "rt") as lines:
        for line in lines:
            values = np.array(json.loads(line)["values"], dtype=float)
            if len(values) >= 60 and (values > 0).all():
                windows = np.lib.stride_tricks.sliding_window_view(values, 21)
                residuals.append((values[10:-10] / np.median(windows, axis=1)).tolist())

    def start(rng):
        history = rng.choice(residuals)
        at = rng.randrange(len(history))

        def launch():
            nonlocal at
            at += 1
            return history[at % len(history)]

        return launch

    return start


@dataclass
class Lab:
    """One range, and the machine or the pool of machines that measures it."""

    last: int
    steps: dict[int, float]  # position -> change, as a fraction
    noise: Noise
    rng: random.Random
    broken: frozenset[int] = frozenset()
    round_sd: float = 0.0  # of the speed, from one round to the next
    pooled: bool = False  # whether that is because each round has its own machine
    cold: float = 0.0  # a checkout's first launch takes this fraction longer
    warms_up: bool = False  # whether that launch is thrown away, as a job does
    hangs_from: int | None = None  # the first position whose runs time out
    hung: range = range(0)  # earlier positions whose runs time out too
    rewrites: dict[int, dict[int, float]] = field(default_factory=dict)  # what git would say
    offsets: Noise | None = None  # makes each build's own factor, as code layout does
    runs: int = 0
    launched: set[int] = field(default_factory=set)
    built: set[int] = field(default_factory=set)

    def __post_init__(self):
        self._factor = self.noise(self.rng)
        self._speed = 1.0
        offset = self.offsets(self.rng) if self.offsets else lambda: 1.0
        self._offset = {at: offset() for at in range(-MARGIN, self.last + MARGIN + 1)}
        self.machine = "only"

    def start_round(self) -> None:
        self._speed = math.exp(self.rng.gauss(0, self.round_sd))
        if self.pooled:
            self.machine = f"machine-{self.runs}"

    def build(self, position: int) -> bool:
        is_new = position not in self.built
        self.built.add(position)
        if position in self.hanging:
            self.runs += 2 * is_new
            return False
        if is_new and self.warms_up and position not in self.broken:
            self.launch(position)
        return position not in self.broken

    @property
    def hanging(self) -> set[int]:
        return {*self.hung, *range(self.hangs_from, self.last + 1)} if self.hangs_from else set()

    def launch(self, position: int) -> float:
        self.runs += 1
        level = math.prod(1 + step for at, step in self.steps.items() if at <= position)
        if position not in self.launched:
            level *= 1 + self.cold
        self.launched.add(position)
        return 100 * level * self._offset[position] * self._speed * self._factor()


def search(
    lab: Lab, problem: Problem, samples: list[Sample] | None = None, runs: int = _DEFAULT_RUNS
) -> Conclusion:
    """What a job does: asks, builds, launches and asks again. Appends to `samples`."""
    samples = [] if samples is None else samples
    while True:
        budget = BudgetLeft(runs - len(samples), problem.budget.builds_left)
        if budget.builds_left is not None:
            budget = replace(budget, builds_left=budget.builds_left - len(lab.built))
        timed_out = frozenset(lab.built & lab.hanging)
        known = replace(
            problem,
            unmeasurable=timed_out | (lab.built & lab.broken),
            timed_out=timed_out,
            rewrites=lab.rewrites,
            budget=budget,
        )
        answer = decide(known, samples)
        if isinstance(answer, Conclusion):
            return answer
        built = [position for position in answer.positions if lab.build(position)]
        if len(built) == len(answer.positions) or lab.hangs_from:
            lab.start_round()
            samples += [
                Sample(position, lab.launch(position), answer.number, lab.machine)
                for position in built
            ]
