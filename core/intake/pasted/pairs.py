"""Which of a test's results is compared with which. What nothing shows is a problem."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from perftriage.core.intake.markup import escape, excerpt
from perftriage.core.intake.pasted.captions import Caption, ranks_of
from perftriage.core.intake.rows import DEFAULT_COUNTER, ResultRow
from perftriage.core.intake.sections import ReportSection

_ASSUMED = "The table marks no baseline, so {} is taken for it."
_UNTOLD = (
    "The results of {} were not compared: nothing says which is the baseline of which. "
    "Label them Before and After."
)


class PastedResult(NamedTuple):
    value: str
    caption: Caption  # of its job, or else of its table
    is_baseline: bool = False  # by the table's ratios
    is_table: bool = False  # so its place is a person's choice, and not the tool's sorting


class _Pair(NamedTuple):
    baseline: PastedResult
    compare: PastedResult
    label: str = ""  # tells it from the test's other pairs


def compared(results: Mapping[str, Sequence[PastedResult]], facts: dict[str, str]) -> ReportSection:
    group = ReportSection(facts)
    for test, own in results.items():
        if len(own) == 1:
            group.rows.append(result_row(test, own[0].value, ""))  # reported as unreadable
            continue
        pairs = list(_pairs(own))
        if not pairs or any(_are_unlike(pair.baseline, pair.compare) for pair in pairs):
            group.problems.append(untold(test))
            continue
        for baseline, compare, label in pairs:
            name = f"{test} [{label}]" if label and len(pairs) > 1 else test
            group.rows.append(result_row(name, baseline.value, compare.value))
            group.note = _note(baseline, compare) or group.note
    return group


def untold(test: str) -> str:
    return _UNTOLD.format(excerpt(test))


def result_row(name: str, baseline: str, compare: str) -> ResultRow:
    return ResultRow(f"{escape(name)} - {DEFAULT_COUNTER}", baseline, compare)


def _pairs(results: Sequence[PastedResult]) -> Iterator[_Pair]:
    ranks = _ranks(results)
    if ranks is None:
        return
    lowest = min(ranks)
    olds = [result for result, rank in zip(results, ranks, strict=True) if rank == lowest]
    news = [result for result, rank in zip(results, ranks, strict=True) if rank != lowest]
    shared = set.intersection(*(set(result.caption.context) for result in results))

    def context(result: PastedResult) -> str:
        return ", ".join(part for part in result.caption.context if part not in shared)

    by_context = {context(old): old for old in olds}
    if len(olds) == 1:
        yield from (_Pair(olds[0], new, new.caption.text) for new in news)
    elif len(by_context) == len(olds) and by_context.keys() == set(map(context, news)):
        for new in news:
            label = (
                context(new) if len(news) == len(olds) else f"{context(new)}, {new.caption.text}"
            )
            yield _Pair(by_context[context(new)], new, label)
    elif results[0].is_table and ranks[0] != ranks[1] and ranks == ranks[:2] * len(olds):
        for old, new, first in zip(olds, news, results[::2], strict=True):
            yield _Pair(old, new, context(first))


def _ranks(results: Sequence[PastedResult]) -> list[int] | None:
    if any(result.is_baseline for result in results):
        return [not result.is_baseline for result in results]
    ranks = ranks_of([result.caption for result in results])
    if ranks is None and len(results) == 2 and results[0].is_table:
        # People put before above after, unless a caption that was not understood says otherwise.
        first, second = (result.caption for result in results)
        is_usual = first.hint < second.hint or first.hint <= 0 and not second.text
        return [0, 1] if is_usual else None
    return ranks


def _are_unlike(one: PastedResult, two: PastedResult) -> bool:
    ours, theirs = one.caption.platform, two.caption.platform
    return not (ours <= theirs or theirs <= ours)


def _note(baseline: PastedResult, compare: PastedResult) -> str:
    ranks = ranks_of([baseline.caption, compare.caption])
    name = excerpt(baseline.caption.text)
    if baseline.is_baseline:
        return f"The ratios mark {name} as the baseline, though it looks newer." * (ranks == [1, 0])
    return _ASSUMED.format(name if ranks and baseline.caption.text else "each test's first result")
