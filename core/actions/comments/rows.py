"""A test in a comment: its name with its links, its sparkline, and its row in a table."""

import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from perftriage.core.actions.comments.sizes import bounds
from perftriage.core.markdown import code, link, plain
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, MeasuredLevels
from perftriage.core.model.judgement import Effect
from perftriage.core.settings import Settings
from perftriage.core.text import counted
from perftriage.core.units import format_percent, format_value, percent_change

_BLOCKS = "▁▂▃▄▅▆▇█"
_CELLS = 5  # on each side of the filed point
_ROUNDING = 0.5  # in points of percent
# The namespace, the class, and the method with its parameters. A dot in brackets parts nothing.
_DOTTED = re.compile(r"((?:\w+\.)*?)(\w+(?:<[^()]*>)?\.)([^\W\d]\w*(?:[(\[< ].*)?)", re.DOTALL)


class TestRows:
    __test__ = False

    def __init__(self, issue: Assessment, settings: Settings) -> None:
        self._issue, self._settings = issue, settings

    def name(self, test: TestAssessment) -> str:
        """Its full name, as a link to its history."""
        return link(code(test.filed.id), self._history(test))

    def row(self, test: TestAssessment, measured: Evidence | None = None) -> tuple[str, str]:
        """Two cells, so that both fit a phone: the test, and its change."""
        source = self._source(test, measured)
        below = " ".join(filter(None, (sparkline(test), source and link("source", source))))
        label = link(self._label(test), self._history(test))
        return "<br>".join(filter(None, (label, below))), "<br>".join(change_of(test, measured))

    def _label(self, test: TestAssessment) -> str:
        """Without the namespace and the class, unless they tell it from another test."""
        names = [_DOTTED.fullmatch(one.filed.id) for one in self._issue.tests]
        if (own := _DOTTED.fullmatch(test.filed.id)) is None:
            return code(test.filed.id)
        if all(name and name.group(1, 2) == own.group(1, 2) for name in names):
            return code(own[3])
        has_namesake = any(name and name[2] == own[2] and name[1] != own[1] for name in names)
        return f"{code(own[1] * has_namesake + own[2][:-1])}<br>{code(own[3])}"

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
    sides = (before, after[:1] + after[1:][1 - _CELLS :])
    drawn = "│".join("".join(_BLOCKS[height] for height in side) for side in sides if side)
    return drawn and code(drawn)


def change_of(test: TestAssessment, measured: Evidence | None) -> list[str]:
    """A few short lines: what was measured, or else what its history or its report says."""
    if measured and not measured.stand_in and (measured.effect or measured.levels):
        effect, both = measured.effect, measured.levels
        lines = [f"**{format_percent(effect.percent)}** {bounds(effect)}"] if effect else []
        return [*lines, _levels(both, effect), _runs(both)] if both else lines
    if step := test.lasting_step:
        return [f"{format_percent(step.percent)} {bounds(step)}", "in its history"]
    if effect := test.measured_effect:
        return [f"{format_percent(effect.percent)} {bounds(effect)}", "over its range"]
    return [plain(f"{test.filed.baseline} → {test.filed.compare}"), "as filed"]


def _levels(both: MeasuredLevels, effect: Effect | None) -> str:
    """The effect allows for drift and for other builds. Bare medians must not gainsay it."""
    good, bad = (format_value(side.median, both.unit) for side in (both.good, both.bad))
    bare = percent_change(both.good.median, both.bad.median)
    if effect and bare is not None and not -_ROUNDING + effect.low < bare < effect.high + _ROUNDING:
        return plain(f"from {good}")
    return plain(f"{good} → {bad}")


def _runs(both: MeasuredLevels) -> str:
    if both.good.runs == both.bad.runs:
        return f"{counted(both.bad.runs, 'run')} each"
    return f"{both.good.runs} and {counted(both.bad.runs, 'run')}"
