"""Which events go to the code repository with only their range, as no host can explain them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.events.causes import related_issue
from perftriage.core.analysis.events.digests import (
    ChangeWindow,
    Clarity,
    Digest,
    LabState,
    TestDigest,
    former_keys,
)
from perftriage.core.model.event import Event, RangeCause
from perftriage.core.model.judgement import Verdict

_MOST_RELATED = 50
_Steps = list[tuple[Digest, list[TestDigest]]]


def with_range_causes(
    digests: Sequence[Digest], events: Mapping[str, Event], issues_repo: str
) -> dict[str, Event]:
    result, by_event = dict(events), defaultdict[str, _Steps](list)
    former = former_keys(digests, issues_repo.lower())
    for one in digests:
        is_present = one.is_open or one.is_transferred(issues_repo)
        if one.key not in former and (steps := _unexplained_steps(one, events[one.key])):
            by_event[events[one.key].id].append((one, steps if is_present else []))
    for members in by_event.values():
        present = [(one, steps) for one, steps in members if steps and one.ref]
        if not (present and _is_due(present)):
            continue
        states = {test.lab for one, _ in members for test in one.tests}
        has_gone = any(one.was_handed_over_by_range for one, _ in present)
        if has_gone and LabState.TRIED_ON_ITS_HOST not in states:
            present = [member for member in present if not _may_give_the_culprit(*member)]
        present.sort(key=lambda member: _lead_first(member[0], member[1], issues_repo))
        for key, cause in _range_causes(present):
            result[key] = replace(result[key], by_range=cause)
    return result


def _may_give_the_culprit(one: Digest, steps: Sequence[TestDigest]) -> bool:
    """A late sibling that a host covers has its night before it closes."""
    waits = any(test.lab is LabState.WAITS_FOR_ITS_HOST for test in steps)
    return waits and not one.was_handed_over_by_range


def _range_causes(members: _Steps) -> Iterator[tuple[str, RangeCause]]:
    """The first member leads. So does one with a clear step outside the ranges of earlier leads."""
    (lead, its_steps), *others = members
    windows = [lead.windows[test.window] for test in its_steps]
    shared = {test.id for test in its_steps if test.clarity or lead.was_handed_over_by_range}
    alike, apart = [], []
    for one, steps in others:
        outside = [test for test in steps if not _lies_with(one, test, windows)]
        if any(test.clarity is Clarity.CLEAR or one.was_handed_over_by_range for test in outside):
            apart.append((one, steps))
        elif not outside and any(test.clarity or test.id in shared for test in steps):
            alike.append((one, tuple(test.id for test in steps)))
    related = (related_issue(one, one.ref, ids) for one, ids in alike[:_MOST_RELATED])
    yield lead.key, RangeCause(tuple(test.id for test in its_steps), None, tuple(related))
    yield from ((one.key, RangeCause(tests, lead.ref)) for one, tests in alike)
    # Other hosts get a few tries for the whole event, so only its own host is waited for.
    states = {test.lab for _, steps in apart for test in steps}
    if apart and (LabState.WAITS_FOR_ITS_HOST not in states or _is_due(apart)):
        yield from _range_causes(apart)


def _unexplained_steps(one: Digest, event: Event) -> list[TestDigest]:
    """None of an issue that hands a culprit over, as its readers will see all its tests."""
    if any(not cause.lead for cause in event.causes):
        return []
    explained = {test for cause in event.causes for test in cause.tests}
    backed = {test for test, _ in event.corroborations}
    steps = [
        test
        for test in one.tests
        if (test.leaning if test.id in backed else test.verdict) is Verdict.REGRESSION
        if not (test.ruled_out or test.too_small or test.id in explained)
    ]
    if one.was_handed_over_by_range and one.is_open and not steps:
        # It stands for its event whatever its own history has done since.
        return [test for test in one.tests if not (test.filed_better or test.id in explained)]
    return steps


def _is_due(members: _Steps) -> bool:
    """Whether the step is sure enough for a transfer, and the lab has had its turn."""
    if any(one.was_handed_over_by_range for one, _ in members):
        return True
    steps = [test for _, own in members for test in own]
    likely = defaultdict(set)
    for one, own in members:
        for test in (test for test in own if test.clarity >= Clarity.LIKELY):
            likely[test.id].add(one.key)
    is_sure = any(test.clarity is Clarity.CLEAR for test in steps)
    states = {test.lab for test in steps}
    if LabState.WAITS_FOR_ITS_HOST in states:
        has_tried = LabState.TRIED_ON_ITS_HOST in states
    else:
        has_tried = max(states) is not LabState.WAITS_FOR_ANY_HOST
    return has_tried and (is_sure or any(len(keys) > 1 for keys in likely.values()))


def _lead_first(one: Digest, steps: Sequence[TestDigest], repo: str) -> tuple[object, ...]:
    """An issue with tests that are still unclear loses least by leading, as nothing closes them."""
    claims = (
        one.is_transferred(repo),
        one.was_handed_over_by_range,
        one.will_hand_over,
        one.has_remarks,
    )
    surest = max(test.clarity for test in steps)
    unclear = sum(test.verdict is Verdict.UNCLEAR for test in one.tests)
    return *(not claim for claim in claims), not surest, -len(steps) - unclear, -one.size, one.key


def _lies_with(one: Digest, test: TestDigest, others: Sequence[ChangeWindow]) -> bool:
    window = one.windows[test.window]
    # The history knows better than the bot where a clear step is.
    filed = None if test.clarity is Clarity.CLEAR and window.span else window.filed_span
    mine = [span for span in (window.span, filed) if span]

    def overlaps(other: ChangeWindow) -> bool:
        theirs = [span for span in (other.span, other.filed_span) if span]
        if not (mine and theirs):
            return window.filed == other.filed
        return any(a[0] < b[1] and b[0] < a[1] for a in mine for b in theirs)

    return any(map(overlaps, others))
