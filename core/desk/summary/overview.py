"""The summary's overview: the totals, the largest events, and what needs a person."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from perftriage.core.clock import format_date
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.queue import Queue, queue_and_drafts
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.summary.entries import Entry, entries
from perftriage.core.desk.summary.noisy_tests import counted_since, noisy_tests
from perftriage.core.desk.summary.notes import notes_since
from perftriage.core.desk.writes import outbox
from perftriage.core.model.hand_over import News
from perftriage.core.model.issue import IssueRef, IssueSource, short_key
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.model.row import Row
from perftriage.core.model.view import View
from perftriage.core.queue.views import largest, view_of
from perftriage.core.text import counted, one_line
from perftriage.core.units import format_percent

_MARGIN = 5  # columns beside an item
_STATE_WIDTH = len("#12345 ready:")
_ITEMS = 15  # of the totals, the notes, the events and the needs together, in 24 lines
_FEWEST_EVENTS = 3
_WAITS = ("reopen", "outbox", "running", "skipped", "ready", "waiting", "snoozed")


class Bullet(NamedTuple):
    text: str
    quoted: str = ""  # an outside name, which follows it
    prose: str = ""  # sentences that may hold outside text, which come last
    is_nested: bool = False


_NO_NOTES = Bullet("None.")


class OverviewPart(NamedTuple):
    title: str
    items: list[Bullet]


def overview(desk: Desk, since: float, columns: int | None = None) -> list[OverviewPart]:
    """For a screen of `columns`, the events and the needs are cut to end on its first page."""
    repo, now = desk.settings.github.issues, desk.clock.now()
    queue = queue_and_drafts(desk)
    by_topic: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries(desk, since):
        by_topic[entry.topic].append(entry)
    sending, width = _being_sent(desk), columns - _MARGIN if columns else sys.maxsize
    needs = list(_needs(desk, queue, by_topic, sending, width)) or [Bullet("Nothing.")]
    totals, notes = _totals(desk, queue, by_topic, len(sending)), notes_part(desk, since)
    has_notes = notes.items != [_NO_NOTES]
    taken = len(totals) + len(needs) + has_notes * (2 + len(notes.items))
    room = max(_ITEMS - taken, _FEWEST_EVENTS) if columns else sys.maxsize
    return [
        OverviewPart(f"Summary: {repo}, {format_date(since)} to {format_date(now)}", totals),
        *([notes] if has_notes or not columns else []),
        _events(desk, queue, since, room, width),
        OverviewPart("Needs a person", needs),
        _waits(repo, by_topic),
        noise_part(desk, since),
    ]


def notes_part(desk: Desk, since: float) -> OverviewPart:
    notes = notes_since(desk, since)
    items = [Bullet(f"{format_date(at)}, ", by, f": {text}") for by, at, text in notes]
    return OverviewPart("Notes", items or [_NO_NOTES])


def noise_part(desk: Desk, since: float) -> OverviewPart:
    items = []
    for configuration, tests in groupby(noisy_tests(desk, since), lambda one: one.configuration):
        items.append(Bullet("", prose=configuration or "No configuration"))
        items += (Bullet(f"{one.closes:,} times: ", one.test, is_nested=True) for one in tests)
    title = f"Most often closed as noise, since {format_date(counted_since(desk, since))}"
    return OverviewPart(title, items or [Bullet("No test was closed as noise twice.")])


def _waits(repo: str, by_topic: dict[str, list[Entry]]) -> OverviewPart:
    """Issues with the same story share a line."""
    stories: dict[str, list[str]] = defaultdict(list)
    told = set()
    for entry in (entry for topic in _WAITS for entry in by_topic[topic]):
        is_draft = IssueSource.of_key(entry.issue) is IssueSource.DRAFT
        if entry.issue not in told and (IssueRef.of_key(entry.issue) or is_draft):
            told.add(entry.issue)
            stories[entry.text].append(short_key(entry.issue, repo))
    items = [Bullet(f"{', '.join(names)}: ", prose=text) for text, names in stories.items()]
    return OverviewPart("Why each issue waits", items or [Bullet("None is left.")])


def _totals(
    desk: Desk, queue: Queue, by_topic: dict[str, list[Entry]], sending: int
) -> list[Bullet]:
    count = Counter({topic: len(found) for topic, found in by_topic.items()})
    done = [f"{count[topic]:,} {topic}" for topic in ("closed", "transferred")]
    done += (f"{count[topic]:,} {topic}" for topic in ("filed", "reopened") if count[topic])
    verdicts = Counter(row.verdict for row in queue.rows.values())
    worse, unclear = verdicts[Verdict.REGRESSION], verdicts[Verdict.UNCLEAR]
    rest = f"{len(queue.rows) - worse - unclear:,} noise, recovered or improved"
    aside = {
        "being sent": sending,
        "with colleagues": sum(bool(row.claimant) for row in queue.rows.values()),
        "waiting for points": sum(bool(row.awaited) for row in queue.rows.values()),
        "snoozed": count["snoozed"],
        "followed": len(queue.followed),
    }
    jobs = f"{counted(count['measured'], 'job')} done, {count['running']} running"
    deeds = ("closed", "transferred", "filed", "reopened")
    people = Counter(entry.by for topic in deeds for entry in by_topic[topic])
    shares = ", ".join(f"{by} {number:,}" for by, number in sorted(people.items()))
    return [
        Bullet(f"Done: {', '.join(done)}"),
        *([Bullet("By: ", shares)] if people and desk.settings.team.record else []),
        Bullet(f"Left: {counted(worse, 'regression')}, {unclear:,} unclear, {rest}"),
        Bullet(
            "; ".join([jobs, *(f"{number:,} {what}" for what, number in aside.items() if number)])
        ),
    ]


def _events(desk: Desk, queue: Queue, since: float, room: int, width: int) -> OverviewPart:
    """The regressions that were handed over in the period, or are still open, largest first."""
    events: dict[str, list[Row]] = defaultdict(list)
    for row in queue.followed.values():
        if row.hand_over and row.hand_over.at >= since:
            events[row.event].append(row)
    handed_over = len(events)
    for row in queue.rows.values():
        if row.verdict is Verdict.REGRESSION:
            events[row.event].append(row)
    ordered = sorted(events.values(), key=lambda rows: -max(row.impact for row in rows))
    shown = ordered if len(ordered) <= room else ordered[: room - 1]
    duplicates = _duplicates(desk, since)
    cells = [_event(desk, rows, duplicates) for rows in shown]
    # A hand-over's address is long, so it does not widen the column for the rest.
    widths = [*(max((len(row[at]) for row in cells), default=0) for at in (0, 1)), _STATE_WIDTH]
    items = [
        _item("".join(f"{cell:<{n}} " for cell, n in zip(row, widths, strict=True)), name, width)
        for *row, name in cells
    ]
    if len(shown) < len(ordered):
        items.append(Bullet(f"and {len(ordered) - len(shown):,} smaller"))
    title = f"Events: {handed_over:,} handed over, {len(events) - handed_over:,} open"
    return OverviewPart(title, items)


def _duplicates(desk: Desk, since: float) -> Counter[str]:
    """How many issues the team closed as duplicates of each, by its present key."""
    deeds = audit.deeds_since(desk, since)
    moved = {deed.issue: str(deed.became) for deed in deeds if WriteKind.TRANSFER in deed.did}
    originals = (str(deed.duplicate_of) for deed in deeds if deed.duplicate_of)
    return Counter(moved.get(key, key) for key in originals)


def _event(desk: Desk, rows: Sequence[Row], duplicates: Counter[str]) -> tuple[str, str, str, str]:
    """Its change, its size, how it stands, and its name."""
    lead = min(rows, key=lambda row: (row.hand_over is None, not row.is_lead))
    issues = counted(len(rows) + duplicates[lead.key], "issue")
    if lead.hand_over:
        state = " ".join(["→", lead.key, *(sha[:7] for sha in lead.hand_over.culprits[:1])])
    elif lead.claimant:
        state = f"{lead.label} with {lead.claimant}"
    else:
        state = f"{lead.label} {'ready' if view_of(lead, {}) is View.READY else 'open'}"
    return f"{format_percent(largest(rows).change)},", f"{issues},", f"{state}:", _name(desk, lead)


def _name(desk: Desk, lead: Row) -> str:
    """The culprit's whole title, which the queue's name for the event may have cut."""
    issue = assessment_of(desk, lead.key)
    culprits = (one.commit for test in (issue.tests if issue else ()) for one in test.firm_culprits)
    return next((commit.title for commit in culprits if commit and commit.title), lead.event_name)


def _needs(
    desk: Desk, queue: Queue, by_topic: dict[str, list[Entry]], sending: set[str], width: int
) -> Iterator[Bullet]:
    """A line for each kind of need, with its first issues."""
    repo, now = desk.settings.github.issues, desk.clock.now()
    news = {key: row.hand_over.news(now) for key, row in queue.followed.items() if row.hand_over}
    replied = [key for key, kinds in news.items() if News.REPLY in kinds]
    other = [f"{key} {kinds[0]}" for key, kinds in news.items() if kinds and key not in replied]
    keys = {topic: [entry.issue for entry in found] for topic, found in by_topic.items()}
    undecided = (queue.rows.get(key) for key in (*keys.get("ready", ()), *keys.get("waiting", ())))
    rows = [row for row in undecided if row and not row.claimant and row.key not in queue.staged]
    lacks_plan = (Rule.WAIT, Rule.NEEDS_MEASUREMENT)
    waiting = [row for row in rows if row.rule in lacks_plan and not row.awaited]
    held = [key for key in keys.get("outbox", ()) if key not in sending]
    needs = {
        "Replies after a hand-over": replied,
        "Other news of hand-overs": other,
        "To reopen": keys.get("reopen", []),
        "In the outbox, or skipped": [*held, *keys.get("skipped", ())],
        "Staged, not approved": [key for key in queue.staged if key in queue.rows],
        "Proposals to accept": [row.key for row in rows if row.rule not in lacks_plan],
        "Someone has had a say": [row.key for row in waiting if row.remark],
        "To measure or judge by eye": [row.key for row in waiting if not row.remark],
    }
    for title, found in needs.items():
        if found:
            names = [short_key(name, repo) for name in found]
            yield _listed(f"{title} ({len(found):,}): ", names, width)


def _being_sent(desk: Desk) -> set[str]:
    """The issues whose writes the outbox is working through, with no person's help."""
    running = outbox.status(desk).running
    return {key for key, state in audit.states(desk).items() if running and state.active}


def _listed(opening: str, names: Sequence[str], width: int) -> Bullet:
    text = opening + names[0]
    for name in names[1:]:
        if len(f"{text}, {name}, …") > width:
            return Bullet(f"{text}, …")
        text += f", {name}"
    return Bullet(text)


def _item(text: str, quoted: str, width: int) -> Bullet:
    room, quoted = max(width - len(text), 1), one_line(quoted)
    return Bullet(text, quoted if len(quoted) <= room else f"{quoted[: room - 1]}…")
