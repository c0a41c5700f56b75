"""Finding each row's full name. Its label has neither type arguments nor parameters."""

import base64
import re
import zlib
from collections import defaultdict, deque
from collections.abc import Callable
from urllib.parse import unquote

from msgspec import Struct

from perftriage.core.intake.markup import unescape
from perftriage.core.intake.rows import DEFAULT_COUNTER, EM_DASH, ResultRow
from perftriage.core.intake.sections import LONGEST_SHARED_NAME, ReportSection

_DASH = " - "
_LONGEST_PAGE_NAME = 200
_LONGEST_QUERY = 16_384
_QUOTED = re.compile(r"@'((?:[^']|'')*+)'")
_MARKUP = re.compile(r"</\w|<\w+ \w+=|\]\($|https?://")


class TestName(Struct):
    short: str  # as the row prints it
    counter: str
    full: str = ""
    is_certain: bool = True


def page_name(name: str) -> str:
    """What the lab calls a test's history page, before percent-encoding."""
    return name.replace("<", "(").replace(">", ")")[:_LONGEST_PAGE_NAME]


def short_name(name: str, group: str) -> str:
    """What a row prints: the method alone, when the heading above names its class."""
    method = name[len(group) + 1 :].partition("(")[0]
    return method if group and method and name.startswith(group + ".") else name


def is_odd(row: ResultRow, name: TestName) -> bool:
    """Whether the label was cut wrongly. Parameters may hold anything, so they do not count."""
    method, bracket, _ = row.label.partition("(")
    words = f"{name.short.partition('(')[0]}\n{name.counter}".lower()
    return bool(_MARKUP.search(method + bracket)) or DEFAULT_COUNTER.lower() in words


def name_rows(group: ReportSection) -> list[TestName]:
    """One name a row, from the most exact source: its query, a heading below, its link."""
    pages = [_page_path(row) for row in group.rows]
    known = {group.name, *group.details}
    names = [
        _split_label(row.label, known, page) for row, page in zip(group.rows, pages, strict=True)
    ]
    methods = {unescape(row.label) for row in group.rows if "." not in row.label}
    headings = [_with_class(heading, group.name, methods) for heading in group.details]
    spare = _match_pages(names, pages, headings)
    for row, name in zip(group.rows, names, strict=True):
        name.full = name.full or _name_in_query(row.query_url, name.short)
    for key in (lambda heading: short_name(heading, group.name), str, _method):
        _match_in_order(names, spare, key)
    for name, page in zip(names, pages, strict=True):
        if not name.full:
            name.full, name.is_certain = _without_heading(name, group.name, page)
    return names


def _with_class(heading: str, group: str, methods: set[str]) -> str:
    """In 2020 a heading could be as bare as its row, which then has no counter either."""
    is_bare = heading.partition("(")[0] in methods and _DASH not in heading
    return f"{group}.{heading}" if is_bare and group not in ("", heading) else heading


def _page_path(row: ResultRow) -> str:
    """Without the query. A name in the path may hold a question mark that nobody encoded."""
    ending = ".html" if row.history_url.endswith(".html") else ".html?"
    return unquote(row.history_url.rpartition(ending)[0])


def _split_label(label: str, known: set[str], page: str) -> TestName:
    """A scenario and its counter may both hold dashes, so look for a name that we know."""
    if label.endswith(_DASH + DEFAULT_COUNTER):
        return TestName(unescape(label.removesuffix(_DASH + DEFAULT_COUNTER)), "")
    short, dash, counter = map(unescape, label.rpartition(EM_DASH))
    if dash:
        return TestName(short, "" if counter == DEFAULT_COUNTER else counter)
    parts = label.split(_DASH, 8)
    splits = [
        TestName(unescape(_DASH.join(parts[:count])), unescape(_DASH.join(parts[count:])))
        for count in range(len(parts), 0, -1)
    ]
    if len(parts) == 2 and parts[0].count("(") == parts[0].count(")") and "&#" in label:
        return splits[1]
    for name in splits:
        if name.short in known or page.endswith("/" + page_name(name.short)):
            return name
    balanced = (name for name in splits[1:] if name.short.count("(") == name.short.count(")"))
    return next(balanced, splits[0])


def _match_pages(names: list[TestName], pages: list[str], headings: list[str]) -> list[str]:
    """Joins rows to headings through their links, and returns the headings that are left."""
    by_page: dict[str, deque[int]] = defaultdict(deque)
    for index, heading in enumerate(headings):
        by_page[page_name(heading)].append(index)
    taken = set()
    for name, page in zip(names, pages, strict=True):
        # A name may hold slashes, so it is not always the path's last segment.
        tail = page[-_LONGEST_PAGE_NAME - 1 :]
        endings = (tail[slash.end() :] for slash in re.finditer("/", tail))
        if indices := next((by_page[ending] for ending in endings if ending in by_page), None):
            index = indices.popleft() if len(indices) > 1 else indices[0]
            is_spent = index in taken and len(headings[index]) > LONGEST_SHARED_NAME
            if not is_spent and name.short in headings[index]:
                name.full = headings[index]
                taken.add(index)
    return [heading for index, heading in enumerate(headings) if index not in taken]


def _name_in_query(url: str, short: str) -> str:
    payload = unquote(url.partition("query=")[2].partition("&")[0]).replace(" ", "+")
    try:
        query = zlib.decompressobj(31).decompress(base64.b64decode(payload + "=="), _LONGEST_QUERY)
    except (ValueError, zlib.error):
        return ""
    quoted = (text.replace("''", "'") for text in _QUOTED.findall(query.decode(errors="replace")))
    return next((text for text in quoted if short in (text, _method(text))), "")


def _method(name: str) -> str:
    _, dot, method = name.partition("(")[0].rpartition(".")
    return method if dot else ""


def _match_in_order(names: list[TestName], headings: list[str], key: Callable[[str], str]) -> None:
    """Only where as many headings as rows print one method: otherwise it would be a guess."""
    waiting: dict[str, list[TestName]] = defaultdict(list)
    for name in names:
        if not name.full:
            waiting[name.short].append(name)
    offered: dict[str, list[str]] = defaultdict(list)
    for heading in headings if waiting else ():
        offered[key(heading)].append(heading)
    for short, rows in waiting.items():
        fitting = offered[short]
        if len(fitting) != len(rows):
            fitting = list(dict.fromkeys(fitting))
        if len(fitting) == len(rows):
            for name, heading in zip(rows, fitting, strict=True):
                name.full = heading


def _without_heading(name: TestName, group: str, page: str) -> tuple[str, bool]:
    """The best name there is, and whether it is known to be complete."""
    if not group or _DASH in name.short or f"{name.short}.".startswith(group + "."):
        return name.short, True
    qualified = f"{group}.{name.short}"
    _, found, parameters = page.rpartition("/" + page_name(qualified))
    if found and parameters[:1] in ("", "("):
        return qualified + parameters, len(qualified + parameters) < _LONGEST_PAGE_NAME
    return qualified, False
