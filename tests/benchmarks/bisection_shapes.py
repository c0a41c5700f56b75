"""Histories that are not one lasting step, each with its right answer."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from perftriage.core.commits.messages import weigh_rewrites
from perftriage.core.lab.search.findings import Conclusion, Found
from perftriage.core.model.commit import Commit
from tests.benchmarks.bisection_machines import Lab, Noise, gaussian

LAST = 38


@dataclass
class Trial:
    lab: Lab
    culprits: set[int]
    spread: tuple[int, int] | None = None

    def is_right(self, conclusion: Conclusion) -> bool:
        blamed = {culprit.span[1] for culprit in conclusion.culprits}
        hang = self.lab.hangs_from
        return (
            blamed == self.culprits
            and conclusion.span_of(Found.TIMEOUTS) == (hang and (hang - 1, hang))
            and conclusion.narrowed == conclusion.span_of(Found.TIMEOUTS)
            and self._finds_spread(conclusion.span_of(Found.SPREAD))
        )

    def _finds_spread(self, found: tuple[int, int] | None) -> bool:
        """The commits named must be at least two thirds of the true ones, and half be true."""
        if not (found and self.spread):
            return found == self.spread
        shared = min(found[1], self.spread[1]) - max(found[0], self.spread[0])
        return 3 * shared >= 2 * (self.spread[1] - self.spread[0]) and (
            2 * shared >= found[1] - found[0]
        )


Shape = Callable[[random.Random], Trial]


def cold(noise: Noise, *, warms_up: bool) -> Shape:
    def make(rng):
        at = rng.randint(1, LAST)
        return Trial(Lab(LAST, {at: 0.3}, noise, rng, cold=0.35, warms_up=warms_up), {at})

    return make


def undone(noise: Noise, size: float, *, reverted: bool, again: float | None = None) -> Shape:
    """A step, its undoing and another step. Three other commits touch the first one's file."""

    def make(rng):
        touching = rng.sample(range(1, LAST + 1), 6)
        first, undoing, culprit = sorted(touching[:3])
        steps = {first: size, undoing: 1 / (1 + size) - 1, culprit: again or size}
        files = {str(at): {"file": (f"before {at}", f"after {at}")} for at in touching}
        if reverted:
            files[str(undoing)] = {"file": ("", f"before {first}")}
        commits = [Commit(str(at), "") for at in range(1, LAST + 1)]
        rewrites = {
            at: {int(sha): w for sha, w in weigh_rewrites(commits, files, str(at)).items()}
            for at in touching
        }
        return Trial(Lab(LAST, steps, noise, rng, rewrites=rewrites), {culprit})

    return make


def gradual(noise: Noise, commits: int, step: float = 0.0) -> Shape:
    """30% over this many commits in a row, and perhaps one real step."""

    def make(rng):
        start = rng.randint(0, LAST - commits)
        steps = dict.fromkeys(range(start + 1, start + commits + 1), 1.3 ** (1 / commits) - 1)
        real = {rng.randint(1, LAST): step} if step else {}
        return Trial(Lab(LAST, steps | real, noise, rng), set(real), (start, start + commits))

    return make


def hanging(rng: random.Random) -> Trial:
    return Trial(Lab(LAST, {}, gaussian(0.02), rng, hangs_from=rng.randint(1, LAST)), set())


def hanging_again(rng: random.Random) -> Trial:
    first, revert, again = sorted(rng.sample(range(1, LAST + 1), 3))
    hangs = {"hangs_from": again, "hung": range(first, revert), "rewrites": {first: {revert: 1.0}}}
    return Trial(Lab(LAST, {}, gaussian(0.02), rng, **hangs), set())


def gradual_after_a_revert(rng: random.Random) -> Trial:
    first, revert, start = sorted(rng.sample(range(1, LAST - 11), 3))
    creep = dict.fromkeys(range(start + 1, start + 13), 1.3 ** (1 / 12) - 1)
    steps = {first: 0.3, revert: 1 / 1.3 - 1} | creep
    lab = Lab(LAST, steps, gaussian(0.02), rng, rewrites={first: {revert: 1.0}})
    return Trial(lab, set(), (start, start + 12))


SHAPES: dict[str, Shape] = {
    "30%, sd 2%, first launch +35%, warmed up": cold(gaussian(0.02), warms_up=True),
    "30%, sd 2%, first launch +35% even so": cold(gaussian(0.02), warms_up=False),
    "30%, reverted, 30% again, sd 2%": undone(gaussian(0.02), 0.3, reverted=True),
    "10%, reverted, 10% again, sd 3%": undone(gaussian(0.03), 0.1, reverted=True),
    "30%, repaired by hand, 30% again, sd 2%": undone(gaussian(0.02), 0.3, reverted=False),
    "100%, repaired by hand, then 15%, sd 2%": undone(
        gaussian(0.02), 1, reverted=False, again=0.15
    ),
    "30% spread over all commits, sd 1%": gradual(gaussian(0.01), LAST),
    "30% spread over all commits, sd 4%": gradual(gaussian(0.04), LAST),
    "30% spread over 12 commits, sd 2%": gradual(gaussian(0.02), 12),
    "30% spread over all commits and a step of 30%, sd 2%": gradual(gaussian(0.02), LAST, 0.3),
    "30%, reverted, then 30% spread over 12 commits, sd 2%": gradual_after_a_revert,
    "runs time out from one commit on, sd 2%": hanging,
    "runs time out, reverted, and time out again, sd 2%": hanging_again,
}
