"""A filed test against its history."""

from itertools import pairwise

from perftriage.core.analysis import caveats, locating
from perftriage.core.analysis.classic import classic_figures
from perftriage.core.analysis.deciding import Case, decide
from perftriage.core.analysis.levels import effect, median
from perftriage.core.analysis.segmenting import find_steps
from perftriage.core.model.filing import CommitRange, FiledTest
from perftriage.core.model.judgement import Caveat, CaveatKind, Judgement, Segment, Shape, Verdict
from perftriage.core.model.series import History, NoHistory

_REASONS = {
    Case.STEP: "The test stepped to a new level and has stayed there.",
    Case.SPIKE: "The filed point stands alone; the test is at its earlier level.",
    Case.WENT_AWAY: "The test stepped to a new level and has come back.",
    Case.UNSETTLED: "The latest runs are neither at the earlier level nor clearly off it.",
    Case.TOO_EARLY: "There are too few runs around the filed point to tell.",
}


def judge_test(test: FiledTest, history: History, picked: CommitRange | None = None) -> Judgement:
    """`picked` is a range that a triager chose in place of the filed one."""
    if isinstance(history, NoHistory) or not history.values:
        return _abstain("There is no history.", "A history for this test, or a measurement.")
    commits = picked or test.range
    series, _ = locating.usable_runs(history, commits)
    place = locating.locate_range(series, commits, test) if commits else None
    place = place or locating.locate_values(series, test)
    if locating.thousandfold(series, test, place):
        text = "The filed values and the history differ by about a power of 1,000."
        return _abstain(text, "Checking the units.", Caveat(CaveatKind.UNIT_MISMATCH, text))
    if place is None:
        return _abstain("The filed point is not in the history.", "A range picked on the chart.")
    values, filed = series.values, place.filed
    rose = test.compare.value >= test.baseline.value
    steps = find_steps(values)
    decision = decide(values if rose else [-value for value in values], steps, filed)
    verdict, step = decision.case.verdict, decision.step
    if rose == (test.higher_is_better or series.higher_is_better):
        better = {Verdict.REGRESSION: Verdict.IMPROVEMENT, Verdict.RECOVERED: Verdict.NOISE}
        verdict = better.get(verdict, verdict)
    edges = pairwise([0, *steps, len(values)])
    segments = tuple(Segment(a, b, median(values[a:b])) for a, b in edges)
    ends = caveats.bounds(series, filed if step is None else step)
    notes = list(caveats.changed_conditions(series, *ends)) if ends else []
    if step is not None:
        notes += caveats.outside_range(series, step, (place.baseline or 0) + 1, filed)
        notes += caveats.seen_before(series, segments, step)
    back = decision.recovery
    return Judgement(
        verdict,
        decision.case.shape,
        _REASONS[decision.case],
        score=decision.score,
        size=effect(values[decision.before], values[decision.after]) if filed else None,
        would_settle="More runs, or a measurement." if verdict is Verdict.UNCLEAR else "",
        classic=classic_figures(values[:filed], test.compare.value),
        segments=segments,
        baseline_index=place.baseline,
        filed_index=filed,
        step_index=step,
        later_points=len(values) - filed,
        range=caveats.range_between(series, *ends) if ends and step else None,
        span=(series.dates[ends[0]], series.dates[ends[1]]) if ends and series.dates else None,
        recovered_at=series.dates[back] if back and series.dates else None,
        recovered_commit=series.commits[back] if back and series.commits else "",
        caveats=tuple(notes),
    )


def _abstain(reason: str, would_settle: str, *notes: Caveat) -> Judgement:
    return Judgement(
        Verdict.UNCLEAR, Shape.TOO_FEW_POINTS, reason, would_settle=would_settle, caveats=notes
    )
