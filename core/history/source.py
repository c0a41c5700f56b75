"""The one interface to histories, whatever holds them."""

from collections.abc import Sequence
from typing import Protocol

from perftriage.core.model.filing import FiledTest
from perftriage.core.model.series import Failure, History, NoHistory

_NO_SOURCE = NoHistory("No source of history is set up. See [history] in docs/settings.md.")


class HistorySource(Protocol):
    def fetch(self, tests: Sequence[FiledTest]) -> list[History]:
        """One answer a test, in order. An expected failure is a NoHistory, never an exception."""


def fetch_histories(sources: Sequence[HistorySource], tests: Sequence[FiledTest]) -> list[History]:
    """The first source that has a test's series wins; later ones are asked only for the rest."""
    found: dict[int, History] = {}
    failures: dict[int, list[NoHistory]] = {index: [] for index in range(len(tests))}
    for source in sources:
        if not failures:
            break
        waiting = list(failures)
        answers = source.fetch([tests[index] for index in waiting])
        for index, answer in zip(waiting, answers, strict=True):
            if isinstance(answer, NoHistory):
                failures[index].append(answer)
            else:
                found[index] = answer
                del failures[index]
    found |= {index: _combined(reasons) for index, reasons in failures.items()}
    return [found[index] for index in range(len(tests))]


def _combined(failures: list[NoHistory]) -> NoHistory:
    if not failures:
        return _NO_SOURCE
    reasons = dict.fromkeys(failure.reason for failure in failures)
    return NoHistory(
        " ".join(reasons),
        transient=any(failure.transient for failure in failures),
        failure=max((failure.failure for failure in failures), key=list(Failure).index),
        page=next((failure.page for failure in failures if failure.page), ""),
        brief=next((failure.brief for failure in failures if failure.brief), ""),
    )
