"""The .NET team's comparisons of two releases: its tables, and its checklists."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from urllib.parse import unquote

from perftriage.core.intake.markup import (
    escape,
    excerpt,
    is_rule,
    own_lines,
    split_cells,
    split_link,
)
from perftriage.core.intake.pasted.captions import of_job, version_ranks
from perftriage.core.intake.rows import ResultRow, result_row
from perftriage.core.intake.runs import COMPARISON_LINK
from perftriage.core.intake.sections import ReportSection
from perftriage.core.text import counted

_NAMES = ("test name", "test", "benchmark", "name")
_BRANCHES = ("main", "master")  # ahead of every release
_RELEASE = re.compile(r"(?:\.NET ?|net|release/)\d[\w. -]{0,30}", re.IGNORECASE)
_UNIT = re.compile(r" ?\((\w{1,2})\)$")
# .../refs/heads/main_x64_ubuntu 22.04_RunKind=micro/ViperUbuntu/NAME.html
_PAGE = re.compile(
    r"/refs/heads/(?:release/)?[^/]{0,60}?_(x64|x86|arm64|arm)_([^/_]{1,60})[^/]{0,400}/"
    r"(?:(\w{1,60})/)?",
    re.IGNORECASE,
)
_ITEM = re.compile(r"[-*+] (?:\[[ xX]\] )?")
_VALUE = r"(\d[\d.,]{0,30}(?:[eE][-+]?\d+)?(?: ?[nuμµm]?s\b)?)"
_CHANGE = re.compile(rf"(?<![\w.,]){_VALUE} ?(?:→|->|-&gt;|\?) ?{_VALUE}(?![\w%])")
_LINK_END = re.compile(r"\.html(?:\?[^()>]{0,200})?>?\)")
_QUEUE = re.compile(r"\W{1,5} `([\w.-]{1,80})`")

_Row = tuple[ResultRow, str]  # with its queue


def opens_comparison(line: str) -> bool:
    return bool(_releases(split_cells(line)) or _ITEM.match(line))


def read_comparisons(text: str) -> list[ReportSection]:
    """Each heading's part of the text may have a range of its own."""
    groups: dict[object, ReportSection] = {}
    seen: set[tuple[ResultRow, str]] = set()
    lines = list(own_lines(text))
    starts = [at for at, line in enumerate(lines) if line.startswith("#")]
    for part in (lines[start:stop] for start, stop in pairwise([0, *starts, len(lines)])):
        links = {link for line in part for link in COMPARISON_LINK.findall(line)}
        diff = links.pop() if len(links) == 1 else ""
        listed = filter(None, map(_checklist_row, part))
        # A checklist's links are about single items.
        for span, rows in ((diff, _table_rows(part)), ("", listed)):
            for row, queue in rows:
                if (row, span) not in seen:  # a test is listed under each change that moved it
                    seen.add((row, span))
                    facts = _configuration(row.history_url, queue) | {"diff": span}
                    folder = _PAGE.search(unquote(row.history_url))
                    key = (*facts.values(), folder and folder[0])
                    groups.setdefault(key, ReportSection(facts)).rows.append(row)
    if not groups:
        return []
    return [*groups.values(), *_unread_items(lines)]


def _configuration(page: str, queue: str) -> dict[str, str]:
    found = _PAGE.search(unquote(page))
    arch, system, folder = found.groups("") if found else ("", "", "")
    return {"architecture": escape(arch), "os": escape(system), "queue": escape(queue or folder)}


def _releases(header: Sequence[str]) -> list[int]:
    """The columns of values, the oldest release first. Empty unless this is such a table."""
    names = [_UNIT.sub("", cell.strip("*` ")) for cell in header]
    if not names or names[0].lower() not in _NAMES:
        return []
    columns = [at for at, name in enumerate(names) if _RELEASE.fullmatch(name)]
    ranks = version_ranks([of_job(names[at].replace("release/", "v")) for at in columns[:20]])
    ordered = [at for _, at in sorted(zip(ranks, columns, strict=False))] if ranks else columns[:1]
    ordered += [at for at, name in enumerate(names) if name.lower() in _BRANCHES]
    return ordered if len(ordered) > 1 else []


def _table_rows(lines: Sequence[str]) -> Iterator[_Row]:
    header: list[str] = []
    releases: list[int] = []
    for line in lines:
        cells = split_cells(line.removesuffix("|"))
        if found := _releases(cells):
            header, releases = cells, found
        elif len(cells) < 2:
            header = []
        elif header and any(cells) and not is_rule(line):
            # A name may hold pipes that nobody escaped.
            surplus = max(len(cells) - len(header), 0)
            written = line.removeprefix("|").rsplit("|", len(header) - (not line.endswith("|")))[0]
            first = written.strip() if surplus else cells[0]
            cells = [first, *cells[surplus + 1 :], *[""] * (len(header) - len(cells))]
            name, page = split_link(first) if first.startswith(("[", "<a ")) else (first, "")
            pages = (
                split_link(cells[at])[1] for at, h in enumerate(header) if h.startswith("Link")
            )
            page = page or next(filter(None, pages), "")
            for old, new in pairwise(releases):
                label = f" [{header[new]}]" if len(releases) > 2 else ""
                values = (_with_unit(cells[at], _UNIT.search(header[at])) for at in (old, new))
                yield _row(name, label, page, *values), ""


def _checklist_row(line: str) -> _Row | None:
    if not (item := _ITEM.match(line)) or not line.startswith("[", item.end()):
        return None
    end = _LINK_END.search(line)
    rest = line[end.end() :] if end else ""
    if not (change := _CHANGE.search(rest[:1000])):
        return None
    name, page = split_link(line[item.end() : -len(rest)])
    queue = _QUEUE.match(rest)
    values = (_with_unit(value, None) for value in change.groups())
    return _row(name, "", page, *values), queue[1] if queue else ""


def _row(name: str, label: str, page: str, baseline: str, compare: str) -> ResultRow:
    return result_row(name.replace("\\|", "|").strip("` ") + label, baseline, compare, page)


def _with_unit(cell: str, stated: re.Match[str] | None) -> str:
    """The lab's durations are in ns, which these reports leave unsaid."""
    return f"{cell} {stated[1] if stated else 'ns'}" if cell[-1:].isdigit() else cell


def _unread_items(lines: Sequence[str]) -> Iterator[ReportSection]:
    unread = [
        line
        for line in lines
        if _ITEM.match(line) and "/refs/heads/" in line and not _checklist_row(line)
    ]
    if unread:
        problem = (
            f"{counted(len(unread), 'item')} with a chart but no values could not be read, "
            f"such as {excerpt(unread[0])}."
        )
        yield ReportSection({}, problems=[problem])
