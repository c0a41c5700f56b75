"""Made-up histories. Shapes are functions of the distance in runs from the filed point."""

import hashlib
import random

from perftriage.core.analysis.judge import judge_test
from perftriage.core.clock import HOUR
from perftriage.core.model.filing import CommitRange, FiledTest
from perftriage.core.model.series import Series
from perftriage.core.units import Quantity

FILED = 80
START = 1_770_000_000.0


def commit(index):
    return hashlib.sha1(str(index).encode()).hexdigest()


def runs(shape, *, later=20, noise=0.5, before=FILED, seed=0):
    """`later` counts the filed run."""
    source = random.Random(seed)
    return [source.gauss(shape(at), noise) for at in range(-before, later)]


def step(at):
    return 120 if at >= 0 else 100


def spike(at):
    return 120 if at == 0 else 100


def hopping(share_before, share_after, *, moved=0):
    source = random.Random(1)

    def shape(at):
        high = at == 0 or source.random() < (share_before if at < 0 else share_after)
        return 100 + 20 * high + (moved if at >= 0 else 0)

    return shape


def history(values, **columns):
    indices = range(len(values))
    usual = {
        "unit": "ns",
        "dates": tuple(START + 6 * HOUR * index for index in indices),
        "commits": tuple(map(commit, indices)),
    }
    return Series(tuple(values), **usual | columns)


def filed(baseline=100, compare=120, *, unit="ns", first=FILED - 1, last=FILED, **fields):
    fields.setdefault("range", CommitRange(commit(first), commit(last)))
    return FiledTest("Suite.Test", Quantity(baseline, unit), Quantity(compare, unit), **fields)


def judged(shape, test=None, **options):
    return judge_test(test or filed(), history(runs(shape, **options)))
