"""The summary as Markdown, in which nothing is cut."""

import re
from collections.abc import Iterable, Sequence

from perftriage.core.clock import format_time
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs.status import list_jobs
from perftriage.core.desk.summary.entries import TOPICS, Entry, entries
from perftriage.core.desk.summary.overview import OverviewPart, noise_part, notes_part, overview
from perftriage.core.markdown import bullets, paragraphs, plain
from perftriage.core.model.issue import IssueRef
from perftriage.core.privacy import without_private_names

_ALWAYS_SHOWN = ("running", "waiting", "transferred", "closed")


def short_summary(desk: Desk, since: float) -> str:
    """The overview: what was done is counted, and what is left is listed."""
    parts = overview(desk, since)
    blocks = (_block(part, desk.settings.github.issues) for part in parts)
    text = paragraphs(*blocks, "`perftriage summary --all` lists what was done, too.")
    return _guarded(desk, text.removeprefix("#"), parts)


def full_summary(desk: Desk, since: float) -> str:
    """Issue by issue."""
    found, repo = entries(desk, since), desk.settings.github.issues
    notes, noise = notes_part(desk, since), noise_part(desk, since)
    sections = [_block(notes, repo)]
    for topic, title in TOPICS.items():
        if own := [entry for entry in found if entry.topic == topic]:
            sections.append(bullets(f"## {title} ({len(own)})", _items(own, repo)))
        elif topic in _ALWAYS_SHOWN:
            sections.append(f"## {title}\n\nNothing.")
    period = f"From {format_time(since)} to {format_time(desk.clock.now())} UTC."
    text = paragraphs(f"# Summary: {repo}", period, *sections, _block(noise, repo))
    return _guarded(desk, text, [noise])


def _guarded(desk: Desk, text: str, parts: Iterable[OverviewPart]) -> str:
    hosts = (job.request.host for job in list_jobs(desk))
    names = (_whole(item.quoted) for part in parts for item in part.items)
    return without_private_names(text, desk.settings, hosts, names)


def _block(part: OverviewPart, repo: str) -> str:
    items = (
        f"{'  ' * item.is_nested}- {item.text}{_whole(item.quoted)}{_prose(item.prose, repo)}"
        for item in part.items
    )
    return "\n".join([f"## {part.title}", *items])


def _items(found: Sequence[Entry], repo: str) -> list[str]:
    """Issues with the same story share a line, since a week holds hundreds that are noise."""
    stories: dict[str, list[str]] = {}
    is_a_team = len({entry.by for entry in found}) > 1
    for entry in found:
        subject = entry.issue if IssueRef.of_key(entry.issue) else plain(entry.issue)
        subject += f" → {entry.became}" if entry.became else ""
        story = f"{entry.text} ({entry.by})" if is_a_team and entry.by else entry.text
        stories.setdefault(story, []).append(subject)
    return [
        ": ".join(filter(None, (", ".join(filter(None, subjects)), _prose(text, repo))))
        for text, subjects in stories.items()
    ]


def _prose(text: str, repo: str) -> str:
    """Only references to issues of the queue's owner stay links."""
    owner = re.escape(repo.partition("/")[0])
    parts = re.split(rf"(?<!\S)({owner}/[\w.-]+#\d+)", text)
    return "".join(part if index % 2 else _whole(part) for index, part in enumerate(parts))


def _whole(text: str) -> str:
    return plain(text, len(text))
