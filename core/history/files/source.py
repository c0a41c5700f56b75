"""Result files as a source of history for issues, such as the drafts that were filed."""

import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.errors import PerftriageError
from perftriage.core.history.files.read import Locate, read_results
from perftriage.core.history.files.series import TestSeries
from perftriage.core.model.filing import Config, FiledTest, is_among
from perftriage.core.model.series import History, NoHistory
from perftriage.core.privacy import alias, public_config, public_test
from perftriage.core.settings.history import FileSettings


class FileSource:
    """Thread-safe. The files are read once, when the first test is asked for."""

    def __init__(
        self,
        paths: Sequence[Path],
        options: FileSettings,
        locate: Locate | None,
        queues: Mapping[str, str],
    ) -> None:
        """`queues` has Helix's name for an issue's queue, which the lab's own files use."""
        self._queues = queues
        self._paths, self._options, self._locate = paths, options, locate
        self._lock = threading.Lock()
        self._by_id: dict[str, list[TestSeries]] | NoHistory | None = None

    def fetch(self, tests: Sequence[FiledTest]) -> list[History]:
        by_id = self._tests()
        if isinstance(by_id, NoHistory):
            return [by_id for _ in tests]
        return [_choose(test, by_id.get(test.id, []), self._queues) for test in tests]

    def close(self) -> None:
        with self._lock:
            self._by_id = None

    def configurations(self, test: FiledTest) -> list[Config]:
        """Those on which the files have the test."""
        by_id = self._tests()
        found = [] if isinstance(by_id, NoHistory) else by_id.get(test.id, [])
        return [one.config for one in found if one.config != Config()]

    def _tests(self) -> dict[str, list[TestSeries]] | NoHistory:
        with self._lock:
            if self._by_id is None:
                self._by_id = self._read()
            return self._by_id

    def _read(self) -> dict[str, list[TestSeries]] | NoHistory:
        try:
            results = read_results(self._paths, self._options, self._locate)
        except PerftriageError as error:
            return NoHistory(str(error), transient=True)
        by_id = defaultdict(list)
        for test in results.tests:
            for name in {test.id, public_test(test.id)}:
                by_id[name].append(test)
        return dict(by_id)


def _choose(test: FiledTest, candidates: list[TestSeries], queues: Mapping[str, str]) -> History:
    if not candidates:
        return NoHistory("The result files do not have this test.")
    exact = [
        each
        for each in candidates
        if test.config in (each.config, public_config(each.config, set(each.series.machines)))
    ]
    names_of_config = (test.config, replace(test.config, queue=queues.get(test.config.queue, "")))
    fitting = exact or [e for e in candidates if any(fits(e.pooled, c) for c in names_of_config)]
    if len(fitting) > 1 and (span := test.range):  # of several branches, the one that it was on
        fitting = [e for e in fitting if is_among(span.compare, e.series.commits)]
    if len(fitting) == 1:
        return fitting[0].series
    names = "; ".join(str(public_config(e.config, e.series.machines)) for e in candidates[:3])
    return NoHistory(f"The result files have this test only for other configurations ({names}).")


def fits(ours: Config, filed: Config) -> bool:
    """Whether the issue bears out all that the files say of their configuration."""
    platform = f"{filed.os_family}/{filed.arch}"
    return (
        ours.os_family.lower() in ("", filed.os_family.lower())
        and ours.arch.lower() in ("", filed.arch.lower())
        and (
            ours.queue.lower() in ("", filed.queue.lower(), platform.lower())
            or alias("machine", ours.queue) == filed.queue
        )
        and (not ours.options or _options(filed) in map(_options, (ours, public_config(ours))))
    )


def _options(config: Config) -> set[tuple[str, str]]:
    return {(name.lower(), value.lower()) for name, value in config.options}
