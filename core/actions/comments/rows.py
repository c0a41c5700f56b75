"""A test in a comment: its name with its links, its sparkline, and its change."""

import re
from collections.abc import Sequence
from math import isclose
from statistics import median_low
from urllib.parse import urlsplit

from perftriage.core.actions.comments.sizes import bounds, interval
from perftriage.core.markdown import code, link, plain
from perftriage.core.model.assessment import LASTING, Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, MeasuredLevels
from perftriage.core.model.judgement import Effect
from perftriage.core.settings import Settings
from perftriage.core.text import counted
from perftriage.core.units import format_percent, format_value, percent_change

_BLOCKS = "▁▂▃▄▅▆▇█"
_CELLS = 5  # on each side of the filed point
_ROUNDING = 0.5  # in points of percent
_ALIKE = 0.25  # of a change
_NAMESPACE = re.compile(r"^(?:\w+\.)+(?=\w+(?:<[^()]*>)?\.[^\W\d]\w*(?:[(\[< ]|$))")


class TestRows:
    __test__ = False

    def __init__(self, issue: Assessment, settings: Settings) -> None:
        self._issue, self._settings = issue, settings

    def name(self, test: TestAssessment) -> str:
        """Its full name, as a link to its history."""
        return link(code(test.filed.id), self._history(test))

    def row(self, test: TestAssessment, measured: Evidence | None = None) -> str:
        """A list's item of a few short lines. Real names would push a table off a phone."""
        source = self._source(test, measured)
        label = link(self._label(test), self._history(test))
        size, *rest = change_of(test, measured)
        lines = (
            f"{label} ({link('source', source)})" if source else label,
            f"{sparkline(test)} {size}".strip(),
            *rest,
        )
        return "\n  ".join(lines)

    def _label(self, test: TestAssessment) -> str:
        """Without the namespace, unless that tells it from another test."""
        short = _NAMESPACE.sub("", test.filed.id)
        alike = sum(other.filed.id.endswith(short) for other in self._issue.tests)
        return code(short if alike == 1 else test.filed.id)

    def _history(self, test: TestAssessment) -> str:
        """An address comes from the issue, so only one on a site of the settings is repeated."""
        return _within(test.filed.history_url, self._settings.history.origins)

    def _source(self, test: TestAssessment, measured: Evidence | None) -> str:
        settings, site = self._settings, urlsplit(self._issue.url)
        here = f"{site.scheme}://{site.netloc}"
        repos = filter(None, (settings.code.benchmarks, settings.github.code_repo))
        homes = [f"{host}/{repo}/blob" for repo in repos for host in (here, "https://github.com")]
        if filed := _within(test.filed.source_url.replace("\\", "/"), homes):
            return filed
        found = measured.benchmark if measured and not measured.stand_in else ""
        return found and _within(f"{here}/{found}", homes)


def _within(address: str, homes: Sequence[str]) -> str:
    is_known = any(address.lower().startswith(f"{home.lower().rstrip('/')}/") for home in homes)
    return address if is_known and not re.search(r"/(\.|%2e){2}/", address, re.IGNORECASE) else ""


def sparkline(test: TestAssessment) -> str:
    """The points before the filed one; then that one, and the latest."""
    before, after = test.spark.before[-_CELLS:], test.spark.after
    sides = [side for side in (before, after[:1] + after[1:][1 - _CELLS :]) if side]
    if not sides or test.verdict in LASTING and len(set(map(median_low, sides))) == 1:
        return ""  # an outlier has flattened the step, and a flat line would gainsay it
    floor = min(map(min, sides))
    return code("│".join("".join(_BLOCKS[height - floor] for height in side) for side in sides))


def change_of(test: TestAssessment, measured: Evidence | None) -> list[str]:
    """A line or two: what was measured, or else what its history or its report says."""
    if measured and not measured.stand_in and (measured.effect or measured.levels):
        effect, both = measured.effect, measured.levels
        lines = [f"**{format_percent(effect.percent)}** {bounds(effect)}"] if effect else []
        return [*lines, f"{_levels(both, effect)}, {_runs(both)}"] if both else lines
    if step := test.lasting_step:
        return [f"{interval(step)} in its history"]
    if effect := test.measured_effect:
        return [f"{interval(effect)} as measured"]
    return [plain(f"{test.filed.baseline} → {test.filed.compare}, as filed")]


def _levels(both: MeasuredLevels, effect: Effect | None) -> str:
    """The effect allows for drift and for other builds. Bare medians must not gainsay it."""
    good, bad = (format_value(side.median, both.unit) for side in (both.good, both.bad))
    bare = percent_change(both.good.median, both.bad.median)
    if effect and bare is not None:
        is_within = effect.low - _ROUNDING < bare < effect.high + _ROUNDING
        if not (is_within and isclose(bare, effect.percent, rel_tol=_ALIKE, abs_tol=_ROUNDING)):
            return plain(f"from {good}")
    return plain(f"{good} → {bad}")


def _runs(both: MeasuredLevels) -> str:
    if both.good.runs == both.bad.runs:
        return f"{counted(both.bad.runs, 'run')} each"
    return f"{both.good.runs} and {counted(both.bad.runs, 'run')}"
