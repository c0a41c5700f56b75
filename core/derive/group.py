"""The second stage: what the issues of one queue say about each other."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.analysis.events.causes import with_causes, with_implausible_causes
from perftriage.core.analysis.events.digests import Digest, digest, former_keys
from perftriage.core.analysis.events.group import Holds, into_events
from perftriage.core.analysis.events.ranges import with_range_causes
from perftriage.core.derive.accusations import has_taken_back, taken_back
from perftriage.core.derive.borrowed import Lenders
from perftriage.core.derive.conclude import weigh
from perftriage.core.derive.controls import doubts
from perftriage.core.lab.investigation.open_tests import Reach
from perftriage.core.lab.platforms import are_run_alike, counts_for
from perftriage.core.model.assessment import Judged
from perftriage.core.model.event import Doubt, Event
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import same_commit
from perftriage.core.model.issue import IssueRef
from perftriage.core.settings import Settings

Load = Callable[[str], Judged | None]


class _FromOthers(NamedTuple):
    borrowed: tuple[Evidence, ...] = ()
    doubts: dict[str, Doubt] = {}


def digest_of(judged: Judged, settings: Settings, others: _FromOthers | None = None) -> Digest:
    return digest(weigh(judged, settings, *others or ()), judged, settings.actions.smallest_change)


def is_urgent(old: Digest | None, new: Digest, event: Event | None) -> bool:
    """Whether the change could stop a close, so that grouping must not wait.

    A close moves no issue to another event and ends no contradiction. It only changes the order
    within its event, which matters when the others' duplicates rest on its culprits.
    """
    if old is None:
        return True
    lends_culprits = bool(event and any(cause.related for cause in event.causes))
    was_closed = old.is_open and not new.is_open and not lends_culprits
    return replace(old, detail=new.detail, is_open=old.is_open and not was_closed) != new


def group(
    digests: Sequence[Digest],
    load: Load,
    settings: Settings,
    repo: str,
    holds: Holds,
    handed_over: Mapping[str, IssueRef],
) -> dict[str, Event]:
    """Each issue's event. Only the few issues that lend or borrow evidence are loaded whole.

    `repo` is the queue's, or "" for files and drafts. `handed_over` has our leads, by culprit.
    """
    lent, informed, load = {}, {one.key: one for one in digests}, cache(load)
    for judged, others in _from_others(digests, load, settings, repo, holds):
        key = judged.assessment.key
        lent[key], informed[key] = others, digest_of(judged, settings, others)
    outside = _leads_outside(informed, handed_over, load, settings)
    for judged, words in taken_back([*informed.values(), *outside.values()], load):
        if (key := judged.assessment.key) in outside:
            continue
        others = lent.get(key, _FromOthers())
        lent[key] = others._replace(borrowed=(*others.borrowed, *words))
        informed[key] = digest_of(judged, settings, lent[key])
    digests = list(informed.values())
    handed_over = {
        sha: ref
        for sha, ref in handed_over.items()
        if not (str(ref) in outside and has_taken_back(outside[str(ref)], sha, load))
    }
    events = with_causes(digests, into_events(digests, repo, holds), repo, handed_over)
    events = with_implausible_causes(digests, events, handed_over)
    events = with_range_causes(digests, events, repo)
    return events | {key: replace(events[key], **others._asdict()) for key, others in lent.items()}


def _leads_outside(
    digests: Mapping[str, Digest],
    handed_over: Mapping[str, IssueRef],
    load: Load,
    settings: Settings,
) -> dict[str, Digest]:
    """The leads of these culprits that are grouped elsewhere, as a filed draft is."""
    blamed = {sha[:7] for one in digests.values() for sha in one.culprits}
    keys = {str(ref) for sha, ref in handed_over.items() if sha[:7] in blamed} - digests.keys()
    return {key: digest_of(judged, settings) for key in sorted(keys) if (judged := load(key))}


def _from_others(
    digests: Sequence[Digest], load: Load, settings: Settings, repo: str, holds: Holds
) -> Iterator[tuple[Judged, _FromOthers]]:
    if not any(one.evidence for one in digests):
        return
    # What is said of a transferred issue is said under its new number.
    former = former_keys(digests, repo.lower())
    present = [one for one in digests if one.key not in former]
    measured = [one for one in present if one.evidence]
    families = {test.family or test.id for one in measured for test in one.tests}
    concerned = (o for o in present if any((t.family or t.id) in families for t in o.tests))
    loaded = {one.key: judged for one in concerned if (judged := load(one.key))}
    in_doubt = doubts(loaded.values(), settings)
    own = {key: weigh(judged, settings, (), in_doubt) for key, judged in loaded.items()}
    reach = Reach(lambda config: (), partial(counts_for, settings), cache(holds))
    lenders = Lenders(list(own.values()), reach, cache(partial(are_run_alike, settings)))
    by_any_key = {j.former_key: j for j in loaded.values()} | loaded
    for key, judged in loaded.items():
        said = [r for r in judged.evidence if r.source and _stands(r, by_any_key.get(r.source))]
        issue = weigh(judged, settings, said, in_doubt) if said else own[key]
        tokens = (record.job_token for record in judged.evidence)
        doubted = {token: in_doubt[token] for token in tokens if token in in_doubt}
        is_split_off = judged.joined_to == ""
        lent = (r for r in lenders.lend_to(issue) if r.source == key or not is_split_off)
        if any(others := _FromOthers((*said, *lent), doubted)):
            yield judged, others


def _stands(confirmed: Evidence, source: Judged | None) -> bool:
    """A culprit named for a whole event falls if it is ruled out where it was named."""
    words = [
        record.finding
        for record in (source.evidence if source else ())
        if record.level is Level.CONFIRMED and record.at >= confirmed.at
        if record.commit
        and confirmed.commit
        and same_commit(record.commit.sha, confirmed.commit.sha)
    ]
    return words[-1:] != [Finding.CLEARED]
