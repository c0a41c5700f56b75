"""Findings put into an outcome and a sentence."""

from collections.abc import Sequence

from msgspec.structs import replace

from perftriage.core.lab.search.findings import (
    ODDS_TO_SEARCH,
    Z_TO_CLEAR,
    ComparisonState,
    Findings,
)
from perftriage.core.lab.search.model import Conclusion, CulpritPosition, Problem
from perftriage.core.lab.search.rank_test import Span
from perftriage.core.lab.search.spread import SpreadChange, find_spread, stands_out
from perftriage.core.lab.search.undone import plan_lasting_check
from perftriage.core.model.job import Culprit, JobKind, Outcome
from perftriage.core.model.judgement import Effect
from perftriage.core.units import format_percent

_NARROWED_SHARE = 0.7  # of the change, which a range must have been measured to hold


def fail(problem: Problem) -> Conclusion:
    if problem.kind is JobKind.VERIFY:
        return Conclusion(Outcome.FAILED, "One or both of the commits could not be measured.")
    return Conclusion(Outcome.FAILED, "Fewer than two commits of the range could be measured.")


def conclude(findings: Findings) -> Conclusion:
    """Concludes a search that has nothing more to measure."""
    change = _describe(_effect(findings, findings.ends))
    if findings.overall is ComparisonState.NO_WORSE:
        return _not_reproduced(findings)
    if findings.overall is ComparisonState.TOO_NOISY:
        sentence = f"The measurements are too noisy to tell: the ends differ by {change}."
        return _conclusion(findings, Outcome.INCONCLUSIVE, sentence)
    if findings.problem.kind is JobKind.VERIFY:
        return _conclusion(findings, Outcome.CONFIRMED, f"The change reproduced: {change}.")
    if spread := find_spread(findings):
        return _with_spread(findings, spread)
    if findings.steps:
        return _with_steps(findings, findings.steps)
    sentence = f"The ends differ by {change}, but no single commit could be shown to cause it."
    return _conclusion(findings, Outcome.INCONCLUSIVE, sentence)


def conclude_early(findings: Findings, shortage: str) -> Conclusion:
    """Concludes a search that has run out of runs, builds or time."""
    return replace(_so_far(findings, f"The budget of {shortage} ran out"), out_of_budget=True)


def _so_far(findings: Findings, ran_out: str) -> Conclusion:
    if findings.overall is not ComparisonState.WORSE:
        sentence = f"{ran_out} before the ends could be told apart or shown to be alike."
        return _conclusion(findings, Outcome.INCONCLUSIVE, sentence)
    if findings.problem.kind is JobKind.VERIFY:
        return conclude(findings)
    if lasting := [step for step in findings.steps if not plan_lasting_check(findings, step)]:
        found = _with_steps(findings, lasting)
        sentence = f"{found.sentence} {ran_out} before the rest of the range was checked."
        return replace(found, sentence=sentence)
    if findings.steps:
        sentence = f"{ran_out} before a step that was found could be shown to last to the bad end."
        return _conclusion(findings, Outcome.INCONCLUSIVE, sentence)
    if spread := find_spread(findings):
        return _with_spread(findings, spread)
    span = _narrowest_shown(findings)
    if span is None:
        change = _describe(_effect(findings, findings.ends))
        sentence = f"{ran_out} before the change of {change} could be narrowed down."
        return _conclusion(findings, Outcome.INCONCLUSIVE, sentence)
    count = span[1] - span[0]
    where = "one commit, not yet confirmed" if count == 1 else f"{count} commits"
    sentence = (
        f"{ran_out} with the change narrowed to {where}: "
        f"that range measured {_describe(_effect(findings, span))}."
    )
    return replace(_conclusion(findings, Outcome.NARROWED, sentence), narrowed=span)


def _narrowest_shown(findings: Findings) -> Span | None:
    """The smallest part of the range whose own comparison shows most of the change.

    Like a culprit's, its step must not be suspected of having been undone.
    """
    least = _NARROWED_SHARE * findings.comparisons[findings.ends].rise
    since = max(findings.undone.values(), default=0)
    shown = [
        span
        for span, comparison in findings.comparisons.items()
        if span != findings.ends and span[0] >= since
        if comparison.odds >= ODDS_TO_SEARCH and comparison.rise >= least
        if not plan_lasting_check(findings, span)
    ]
    return min(shown, key=lambda span: span[1] - span[0], default=None)


def with_timeouts(
    problem: Problem, onset: Span, earlier: Conclusion | None, *, out_of_budget: bool = False
) -> Conclusion:
    """`earlier` concludes the search of the commits whose runs finish."""
    if problem.kind is JobKind.VERIFY:
        sentence = "The bad commit's runs time out, and the good commit's finish."
        return Conclusion(Outcome.CONFIRMED, sentence, timeouts=onset)
    if earlier and earlier.culprits:
        return replace(earlier, timeouts=onset)
    sentence = "Runs begin to time out within the range."
    if out_of_budget:
        sentence += " The budget ran out before that could be narrowed further."
    elif earlier and (earlier.spread or earlier.narrowed):
        sentence += f" The commits before that slow down too. {earlier.sentence}"
    return Conclusion(
        Outcome.NARROWED,
        sentence,
        narrowed=onset,
        out_of_budget=out_of_budget or bool(earlier and earlier.out_of_budget),
        spread=earlier.spread if earlier else None,
        timeouts=onset,
    )


def _with_spread(findings: Findings, spread: SpreadChange) -> Conclusion:
    """Only a commit that stands out from the spread is blamed."""
    steps = [
        step
        for step in findings.steps
        if stands_out(findings, step) or not spread.span[0] <= step[0] < spread.span[1]
    ]
    if steps:
        return replace(_with_steps(findings, steps), spread=spread.span)
    sentence = (
        f"The ends differ by {_describe(_effect(findings, findings.ends))}, "
        "but no single commit is the cause."
    )
    return replace(_conclusion(findings, Outcome.INCONCLUSIVE, sentence), spread=spread.span)


def _with_steps(findings: Findings, steps: list[Span]) -> Conclusion:
    blamed = [span for span in steps if span[1] - span[0] == 1]
    gap = next((span for span in steps if span not in blamed), None)
    culprits = tuple(
        CulpritPosition(span[1], _effect(findings, span), _share(findings, span)) for span in blamed
    )
    sentences = [describe_culprits(culprits, is_filed=bool(findings.filed))] if culprits else []
    if gap:
        sentences.append(
            f"A step of {_describe(_effect(findings, gap))} lies within {gap[1] - gap[0]} commits"
            " that cannot be told apart, because all but the last could not be measured."
        )
    outcome = Outcome.CULPRIT if culprits else Outcome.NARROWED
    conclusion = _conclusion(findings, outcome, " ".join(sentences))
    return replace(conclusion, culprits=culprits, narrowed=gap)


def describe_culprits(culprits: Sequence[CulpritPosition | Culprit], *, is_filed: bool) -> str:
    steps = " and ".join(_describe(culprit.effect) for culprit in culprits)
    share = sum(culprit.share or 0.0 for culprit in culprits)
    whole = "the filed change" if is_filed else "the change between the ends"
    if len(culprits) == 1:
        return f"One commit differs from its parent by {steps}, which is {share:.0%} of {whole}."
    count = len(culprits)
    return f"{count} commits differ from their parents by {steps}, together {share:.0%} of {whole}."


def _not_reproduced(findings: Findings) -> Conclusion:
    effect = _effect(findings, findings.ends)
    if findings.ends != (0, findings.problem.last):
        sentence = (
            "The commits that could be measured show no regression, but an end of the range"
            " could not be measured, so the change may lie there."
        )
        return _conclusion(findings, Outcome.INCONCLUSIVE, sentence)
    comparison = findings.comparisons[findings.ends]
    low, high = comparison.interval(Z_TO_CLEAR)
    seen = findings.samples.percent(min(max(high, (high - low) / 2), comparison.ceiling), since=0)
    detectable = None if seen is None else abs(seen)
    noun = "improvement" if findings.problem.of_improvement else "regression"
    if effect is None:
        detail = f"the later end is no {'better' if findings.problem.of_improvement else 'worse'}"
    elif high < 0 and findings.problem.of_improvement:
        detail = f"the later end is worse by {_describe(effect)}"
    elif high < 0:
        better = "higher" if findings.problem.higher_is_better else "lower"
        detail = f"the later end is better, at {_describe(effect)}, if {better} is better"
    elif low > 0:
        detail = f"the ends differ by only {_describe(effect)}"
    else:
        size = f"a change of {format_percent(detectable).lstrip('+')}" if seen else "any change"
        detail = f"the ends differ by {_describe(effect)}, and {size} would have shown"
    sentence = f"The {noun} did not reproduce: {detail}."
    conclusion = _conclusion(findings, Outcome.NOT_REPRODUCED, sentence)
    return replace(conclusion, detectable_percent=detectable)


def _conclusion(findings: Findings, outcome: Outcome, sentence: str) -> Conclusion:
    measured = findings.ends in findings.comparisons
    return Conclusion(
        outcome,
        sentence,
        effect=_effect(findings, findings.ends) if measured else None,
        share=_share(findings, findings.ends) if measured and findings.filed else None,
        cleared=tuple(
            bad for good, bad in findings.having(ComparisonState.NO_WORSE) if bad - good == 1
        ),
        undone=tuple(
            (bad, gone) for (good, bad), gone in findings.undone.items() if bad - good == 1
        ),
    )


def _effect(findings: Findings, span: Span) -> Effect | None:
    comparison = findings.comparisons[span]
    percent, one, other = (
        findings.samples.percent(rise, since=span[0])
        for rise in (comparison.rise, *comparison.interval())
    )
    if percent is None or one is None or other is None:
        return None
    return Effect(percent, min(one, other), max(one, other))


def _share(findings: Findings, span: Span) -> float:
    """Taken on the scale of levels, so that the shares of successive steps add up."""
    return findings.comparisons[span].rise / (
        findings.filed or findings.comparisons[findings.ends].rise
    )


def _describe(effect: Effect | None) -> str:
    if effect is None:
        return "a move away from zero"
    percent, low, high = map(format_percent, (effect.percent, effect.low, effect.high))
    return percent if low == high else f"{percent} ({low} to {high})"
