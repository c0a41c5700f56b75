"""From what happened to a verdict, whichever way is better."""

from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct, structs

from perftriage.core.analysis.changepoints.classify import FEWEST_AT_LEVEL, Classifier
from perftriage.core.analysis.changepoints.newest_point import stands_out, usual_runs
from perftriage.core.analysis.changepoints.patterns import Pattern, PatternMatch
from perftriage.core.analysis.changepoints.segments import find_segments, unitless
from perftriage.core.model.judgement import EVEN_CHANCE, RISK, Segment, Verdict

_FOR_THE_BETTER = {Verdict.REGRESSION: Verdict.IMPROVEMENT, Verdict.RECOVERED: Verdict.NOISE}
# Scores fall in thirds: closable or better, unclear, regression.
_SCORE_BANDS = {Verdict.UNCLEAR: 1, Verdict.REGRESSION: 2}


class PointVerdict(Struct, frozen=True):
    verdict: Verdict
    score: float
    chance: float
    finding: PatternMatch
    rose: bool  # whether the finding is about a rise of the values
    scatter: float  # this and the next are as in `Judgement`
    held: Verdict | None = None


@lru_cache(maxsize=1024)
def _segments(values: bytes) -> list[Segment]:
    """A scan fits a series once to find its steps, and again for the draft of each."""
    return find_segments(array("d", values).tolist())


class FittedSeries:
    """A series of finite values with its levels, ready for questions about any of its points."""

    def __init__(self, values: Sequence[float], higher_is_better: bool, risk: float = RISK) -> None:
        """A test is closable when its chance of a lasting change is under `risk`."""
        self._risk = risk
        self.values = unitless(values)
        self._peak = max(map(abs, values), default=0.0)
        self.segments = list(_segments(array("d", self.values).tobytes()))
        self.higher_is_better = higher_is_better

    def rule(self, first: int, filed: int, rose: bool) -> PointVerdict:
        """The runs from `first` to `filed` are said to hold a rise, or a fall."""
        ruling = self._inquire(first, filed, rose)
        if ruling.finding.step is None and any(
            first <= new.start <= filed and (new.level > old.level) != rose
            for old, new in pairwise(self.segments)
        ):
            contrary = self._inquire(first, filed, not rose)
            if contrary.finding.case is Pattern.STEP:
                return contrary
        return ruling

    def held_for_newest(self, ruling: PointVerdict, filed: int) -> PointVerdict:
        """The ruling, made unclear if it could close an issue while the newest run stands out."""
        verdict, finding = ruling.verdict, ruling.finding
        for_the_better = ruling.rose == self.higher_is_better
        # An issue as a whole can close over these, though they are unclear.
        nearly_back = finding.step is None and ruling.chance < EVEN_CHANCE
        may_close = verdict.closable or for_the_better or nearly_back
        if not may_close or len(self.values) - filed < FEWEST_AT_LEVEL:
            return ruling
        values = [-value for value in self.values] if self.higher_is_better else self.values
        usual = usual_runs(values, finding, filed, gained=verdict is Verdict.IMPROVEMENT)
        if not stands_out(values[-1], usual):
            return ruling
        score = _score(Verdict.UNCLEAR, 0.0 if for_the_better else ruling.chance)
        return structs.replace(ruling, verdict=Verdict.UNCLEAR, score=score, held=verdict)

    def steps(self, finding: PatternMatch | None = None) -> list[int]:
        """The first index of each new level, with a step that only the finding could see."""
        steps = {segment.start for segment in self.segments[1:]}
        if finding and finding.step is not None:
            steps.add(finding.step)
        return sorted(steps)

    def _inquire(self, first: int, filed: int, rose: bool) -> PointVerdict:
        values: Sequence[float] = self.values
        segments: Sequence[Segment] = self.segments
        if not rose:
            values = [-value for value in values]
            segments = [structs.replace(segment, level=-segment.level) for segment in segments]
        inquiry = Classifier(values, segments, first, filed)
        finding = inquiry.finding(self._risk)
        if finding.divide is not None:
            divide = finding.divide * (self._peak if rose else -self._peak)
            finding = structs.replace(finding, divide=divide)
        verdict = finding.case.verdict
        chance = round(inquiry.chance, 4)
        score = _score(verdict, chance)
        if rose == self.higher_is_better:
            verdict, score = _FOR_THE_BETTER.get(verdict, verdict), 0.0
        return PointVerdict(verdict, score, chance, finding, rose, round(inquiry.scatter, 4))


def _score(verdict: Verdict, chance: float) -> float:
    return round((_SCORE_BANDS.get(verdict, 0) + chance) / 3, 4)
