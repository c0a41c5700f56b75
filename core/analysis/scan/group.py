"""The lasting steps of a scan, grouped as the filing bot would file them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.series import Series
from perftriage.core.privacy import public_config, public_test
from perftriage.core.text import counted
from perftriage.core.units import Quantity, format_value, is_duration, percent_change

_HASH = re.compile(r"[0-9a-f]{4,64}")
_FEWEST_WITNESSES = 2
_SAME_WORK = 0.2  # of the step in time: how little a rate times the time may change


class ScanHit(Struct, frozen=True, eq=False):
    """One lasting step in one series."""

    name: str
    counter: str
    config: Config
    series: Series
    index: int  # the first point of the new level
    before: float
    after: float
    verdict: Verdict
    measured_at: tuple[float, ...] = ()  # when each point was run, if that is known
    pooled: Config | None = None  # `config` without what tells it from its namesakes
    latest: float | None = None  # the level today, of a regression that was partly repaired
    until: int | None = None  # for a creep, the first point of its final level
    changes: tuple[str, ...] = ()  # what changed at the step besides the code, such as the machine

    @property
    def last(self) -> int:
        return self.index if self.until is None else self.until

    @property
    def size(self) -> float:
        """What is left of the change today, as a log ratio. A step from zero is a doubling."""
        after = self.after if self.latest is None else self.latest
        return abs(math.log(after / self.before)) if after * self.before > 0 else math.log(2)

    @property
    def remark(self) -> str:
        remarks = []
        if self.until is not None:
            way = "up" if self.after > self.before else "down"
            by = "" if self.percent is None else f" by {abs(self.percent):.0f}%"
            remarks.append(f"crept {way}{by} over {counted(self.until - self.index + 1, 'point')}")
        if self.latest is not None:
            level = format_value(self.latest, self.series.unit)
            remarks.append(f"was partly repaired, and is still at {level}")
        return ", ".join(remarks)

    @property
    def test(self) -> str:
        return f"{self.name} - {self.counter}" if self.counter else self.name

    @property
    def percent(self) -> float | None:
        return percent_change(self.before, self.after)

    @property
    def date(self) -> float | None:
        return self.series.dates[self.index] if self.series.dates else None

    @property
    def range(self) -> CommitRange | None:
        commits = self.series.commits
        ends = (commits[self.index - 1], commits[self.last]) if commits else ()
        return CommitRange(*ends) if ends and all(ends) else None

    @property
    def place(self) -> str:
        """Where the step is, in the best terms that its series has."""
        if self.range:
            return f"{self.range.baseline}..{self.range.compare}"
        return f"point {self.index}" if self.date is None else f"date {self.date}"


def without_restatements(findings: Sequence[ScanHit]) -> list[ScanHit]:
    """Leaves out a counter that fell just as its test's time rose, or the reverse: it is a rate."""
    times = defaultdict(list)
    for finding in findings:
        if not finding.counter and is_duration(finding.series.unit):
            times[finding.name, finding.config].append(finding)

    def restates(counter: ScanHit, time: ScanHit) -> bool:
        if counter.before * counter.after <= 0 or abs(counter.index - time.index) > 1:
            return False
        work = math.log(counter.after / counter.before * time.after / time.before)
        return abs(work) < _SAME_WORK * abs(math.log(time.after / time.before))

    return [
        each
        for each in findings
        if not each.counter
        or not (each.series.higher_is_better or each.series.unit is None)
        or not any(restates(each, time) for time in times[each.name, each.config])
    ]


def machine_warnings(findings: Sequence[ScanHit]) -> list[str]:
    changes = Counter((each.range, text) for each in findings for text in each.changes)
    ranges = Counter(each.range for each in findings if each.range and _follows_the_calendar(each))
    return [
        f"In {counted(count, 'step')} at {span}, older commits that were run later show the new "
        "level too. Suspect the machine or its environment before the code."
        for span, count in ranges.items()
    ] + [
        f"In {counted(count, 'step')}{f' at {span}' if span else ''}, {text}. "
        "Suspect that before the code."
        for (span, text), count in changes.items()
    ]


def _follows_the_calendar(finding: ScanHit) -> bool:
    """Whether older commits that were run late show the new level too, which clears the code."""
    values, times = finding.series.values[: finding.index], finding.measured_at
    if not times:
        return False
    old = [
        index
        for index, value in enumerate(values)
        if abs(value - finding.before) <= abs(value - finding.after)
    ]
    if not old:
        return False
    last_seen_old = max(times[index] for index in old)
    witnesses = sum(time > last_seen_old for time in times[: old[-1]])
    return witnesses >= _FEWEST_WITNESSES and times[finding.index] > last_seen_old


def group_findings(findings: Iterable[ScanHit]) -> list[list[ScanHit]]:
    """By range, configuration and verdict: regressions first, then by impact."""
    groups: defaultdict[tuple[str, Config, Verdict], list[ScanHit]] = defaultdict(list)
    for finding in findings:
        groups[finding.place, finding.config, finding.verdict].append(finding)
    ranked = sorted(groups.values(), key=_importance)
    return [sorted(group, key=lambda finding: finding.test) for group in ranked]


def _importance(group: Sequence[ScanHit]) -> tuple[int, float]:
    """Many tests count for more than one, but a crowd of small steps does not hide a large one."""
    return group[0].verdict.rank, -math.hypot(*(finding.size for finding in group))


def as_filing(group: Sequence[ScanHit]) -> Filing:
    """Under the names that may be posted."""
    tests = tuple(map(_as_test, group))
    config = tests[0].config
    named = f"{config.os_family}/{config.arch}" if config.os and config.arch else config.queue
    return Filing(tests, named, group[0].date, len(group), cautions=tuple(machine_warnings(group)))


def _as_test(finding: ScanHit) -> FiledTest:
    series, span = finding.series, finding.range
    before, after = finding.before, finding.after
    if span is None or not (_HASH.fullmatch(span.baseline) and _HASH.fullmatch(span.compare)):
        # Without hashes, only the two values themselves tell a reader which runs are meant.
        span, before, after = None, series.values[finding.index - 1], series.values[finding.last]
    return FiledTest(
        public_test(finding.name),
        Quantity(before, series.unit),
        Quantity(after, series.unit),
        span,
        public_config(finding.config, set(series.machines)),
        counter=finding.counter,
        higher_is_better=series.higher_is_better,
    )
