"""Which way is worse for a job's runs, and how their percentages read for the filed test.

A test may be filed as a rate and measured as a time, or the reverse. Each is the other's inverse.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.model.job import Culprit, Request, Result, Run
from perftriage.core.model.judgement import Effect
from perftriage.core.units import is_duration, is_rate


def higher_is_better(request: Request, runs: Sequence[Run]) -> bool:
    """As the tool says, or else as the unit does. A bare number is taken to be the filed kind."""
    unit = next((run.unit for run in runs if run.value is not None), None)
    stated = next((run.readings[0].higher_is_better for run in runs if run.readings), None)
    if request.prints_score or stated or stated is None and is_rate(unit):
        return True
    is_other_kind = bool(request.test_id) and unit != request.filed_unit
    return request.higher_is_better and not (
        is_other_kind and (stated is False or is_duration(unit))
    )


def is_inverse(request: Request, runs: Sequence[Run]) -> bool:
    """Whether the runs rise where the filed test falls."""
    return bool(request.test_id) and higher_is_better(request, runs) != request.higher_is_better


def inverted(percent: float) -> float:
    """A fall of 20% in a rate is a rise of 25% in the time."""
    return 100 * (1 / max(1 + percent / 100, 1e-9) - 1)


def in_own_terms(request: Request, runs: Sequence[Run]) -> Request:
    """The request as if the test had been filed in the runs' unit."""
    filed = request.filed_percent
    return replace(
        request,
        higher_is_better=higher_is_better(request, runs),
        filed_percent=inverted(filed) if filed and is_inverse(request, runs) else filed,
    )


def in_filed_terms(result: Result, request: Request, runs: Sequence[Run]) -> Result:
    """Its sizes as the filed test would show them. Its words stay those of the runs."""
    if not is_inverse(request, runs):
        return result

    def turned(effect: Effect | None) -> Effect | None:
        return effect and Effect(*map(inverted, (effect.percent, effect.high, effect.low)))

    def each(steps: tuple[Culprit, ...]) -> tuple[Culprit, ...]:
        return tuple(replace(one, effect=turned(one.effect)) for one in steps)

    seen, worse = result.detectable_percent, 1 if (request.filed_percent or 0) < 0 else -1
    return replace(
        result,
        effect=turned(result.effect),
        culprits=each(result.culprits),
        suspects=each(result.suspects),
        detectable_percent=seen and abs(inverted(worse * seen)),
    )
