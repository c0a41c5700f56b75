"""The earlier agent's rule: one point against the mean and deviation of all prior runs."""

import math
from collections.abc import Sequence

from perftriage.core.model.judgement import ClassicFigures

_FLOOR_PERCENT = ClassicFigures().threshold_percent


def classic_figures(prior: Sequence[float], compare: float) -> ClassicFigures:
    """`compare` must be in the unit of `prior`."""
    count = len(prior)
    if count < 2:
        return ClassicFigures(mean=prior[0] if prior else None, count=count)
    mean = sum(prior) / count if min(prior) < max(prior) else prior[0]
    deviation = math.hypot(*[value - mean for value in prior]) / math.sqrt(count - 1)
    z = (compare - mean) / deviation if deviation else None
    threshold = max(_FLOOR_PERCENT, deviation / abs(mean) * 200 if mean else 0)
    if not math.isfinite(deviation + threshold + (z or 0)):
        return ClassicFigures(count=count)
    return ClassicFigures(mean, deviation, count, z, threshold)
