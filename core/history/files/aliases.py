"""Tests whose name differs from run to run, which only all the files together can show."""

import re
from collections.abc import Iterator

from perftriage.core.history.files.collector import Collector, Measure
from perftriage.core.history.files.formats import go_test
from perftriage.core.model.filing import same_commit

_HASH = re.compile(r"(?<![0-9a-f])[0-9a-f]{7,64}")
_ANY_COMMIT = "{commit}"


def join_aliases(collector: Collector) -> bool:
    """Give each such test one track. Returns whether any changed, and so may be out of order."""
    names = dict(_with_own_commits(collector)) | dict(go_test.misread(collector.tracks))
    for alias, measure in names.items():
        track = collector.tracks.pop(alias)
        if (joined := collector.tracks.setdefault(measure, track)) is not track:
            joined.runs += track.runs
            joined.values += track.values
    return bool(names)


def _with_own_commits(collector: Collector) -> Iterator[tuple[Measure, Measure]]:
    """As in ./builds/b3f0c7f/app. A reference, which other commits ran too, keeps its name."""
    for measure, track in collector.tracks.items():
        commit = collector.runs[track.runs[0]].commit
        if len(commit) < 7 or commit[:7] not in measure.test:
            continue
        if all(collector.runs[run].commit == commit for run in track.runs):
            yield measure, measure._replace(test=_without(commit, measure.test))


def _without(commit: str, name: str) -> str:
    return _HASH.sub(lambda m: _ANY_COMMIT if same_commit(m[0], commit) else m[0], name)
