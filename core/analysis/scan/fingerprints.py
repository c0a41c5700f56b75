"""Knowing a step again at a later scan, when its series has grown and it has moved a little."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from perftriage.core.analysis.scan.group import ScanHit
from perftriage.core.model.filing import Config, FiledTest, same_commit
from perftriage.core.model.scan import Fingerprint
from perftriage.core.model.series import Series
from perftriage.core.privacy import public_test

_DRIFT_POINTS = 3


def landmark_of(finding: ScanHit) -> Fingerprint:
    commit = finding.series.commits[finding.index] if finding.range else ""
    rose = finding.after > finding.before
    return Fingerprint(finding.test, finding.config, rose, commit, "", finding.date, finding.index)


def filed_landmark(test: FiledTest, config: Config) -> Fingerprint:
    """Where an issue puts a step. Without a range, it matches nothing."""
    commit, since = (test.range.compare, test.range.baseline) if test.range else ("", "")
    return Fingerprint(test.id, config, test.compare.value > test.baseline.value, commit, since)


class Steps:
    """A scan's findings, to be looked up by landmark."""

    def __init__(self, findings: Iterable[ScanHit]) -> None:
        self._by_test: defaultdict[str, list[ScanHit]] = defaultdict(list)
        for finding in findings:
            for name in {finding.test, public_test(finding.test)}:
                self._by_test[name].append(finding)

    def configs_of(self, test: str) -> set[Config]:
        findings = self._by_test.get(test, ())
        return {config for f in findings for config in (f.config, f.pooled) if config}

    def at(self, landmarks: Iterable[Fingerprint]) -> Iterator[ScanHit]:
        """Each landmark stands for the nearest step only, so that it cannot hide a second one."""
        for mark in landmarks:
            # A landmark from before namesakes were told apart stands for each of them.
            by_series = defaultdict(list)
            for f in self._by_test.get(mark.test, ()):
                if _covers(mark.config, f) and (f.after > f.before) == mark.rose:
                    by_series[f.config].append(f)
            for alike in by_series.values():
                if points := _points(mark, alike[0].series):
                    away = {f: max(points[0] - f.last, f.index - points[1], 0) for f in alike}
                    nearest = min(away, key=away.__getitem__)
                    if away[nearest] <= _DRIFT_POINTS:
                        yield nearest


def _covers(config: Config, finding: ScanHit) -> bool:
    """Whether it is the finding's configuration, but for some of what parts it from namesakes."""
    own, pooled = finding.config, finding.pooled or finding.config
    # A column may since have named what only a position told apart.
    options = {o for o in config.options if o[0] != "Position" or own.option("Position")}
    is_same_place = replace(config, options=own.options) == own
    return is_same_place and set(pooled.options) <= options <= set(own.options)


def _points(mark: Fingerprint, series: Series) -> tuple[int, int] | None:
    """The first and last index that the landmark may mean."""
    last, before = _index_of(mark.commit, series), _index_of(mark.since, series)
    if before is not None:
        return before + 1, before + 1 if last is None else last
    if last is None and mark.date is not None and series.dates:
        # Old results may have been dropped, or this run alone.
        if min(series.dates) <= mark.date <= max(series.dates):
            last = sum(date < mark.date for date in series.dates)
    elif last is None and not mark.commit:
        last = mark.index
    return None if last is None else (last, last)


def _index_of(commit: str, series: Series) -> int | None:
    found = (index for index, other in enumerate(series.commits) if same_commit(commit, other))
    return next(found, None) if commit else None
