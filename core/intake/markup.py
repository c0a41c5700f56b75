"""The little Markdown that reports use. Every function takes time linear in its input."""

import html.entities
import re
from collections.abc import Iterator
from itertools import takewhile

ZERO_WIDTH = "\u200b"
CAUTION = "> [!CAUTION]"  # opens one of GitHub's alerts
_BREAKER = f"&#{ord(ZERO_WIDTH)};"
# Whatever Markdown, HTML or the reader would act on. Underscores inside a word are harmless.
_ACTIVE = re.compile(r"[^\w .,:()=+/'\"%?;-]|(?<![^\W_])_|_(?![^\W_])|^ | \Z| (?= )|(?<= )-|-(?= )")
# What GitHub turns into a mention, a reference or a link even after entities are decoded.
_LINKING = re.compile(r"&#(?:64|35);|:(?=//)|\bwww(?=\.)|\bgh(?=-\d)", re.IGNORECASE)
_ACTIVE_IN_ADDRESS = re.compile(r"[^\w .,:()=+/%?#~-]|^ | \Z")
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|[A-Za-z][A-Za-z0-9]{1,30});")
# The text's own zero-width spaces are spelt differently from those that `unescape` drops.
_SPELLINGS = {"<": "&lt;", ">": "&gt;", "&": "&amp;", ZERO_WIDTH: "&#x200b;"}
_FENCES = ("```", "~~~")
_WRAPPERS = re.compile(
    r"</?(?:details|summary|blockquote|h[1-6]|[abipu]|strong|em|span|font|div|center)"
    r"(?: [^<>]{0,300})?>",
    re.IGNORECASE,
)
# An address may hold its own kind of quote, so that ends it only where the tag goes on.
_ANCHOR = re.compile(
    r"""<a\s(?:[^<>]{0,300}\s)?href ?= ?(["'])(.*?)\1(?:\s[^<>]{0,300})?>""", re.IGNORECASE
)
_ANCHOR_START = re.compile(r"<a\s", re.IGNORECASE)
_ANCHOR_END = re.compile(r"</a ?>", re.IGNORECASE)
_PIPE = re.compile(r"(?<!\\)\|")


def entity(character: str) -> str:
    return _SPELLINGS.get(character) or f"&#{ord(character)};"


def escape(text: str) -> str:
    """Text that renders as itself, mentions nobody, and that `unescape` restores exactly."""
    escaped = entities(_ACTIVE, text)
    return _LINKING.sub(lambda match: match[0] + _BREAKER, escaped)


def entities(pattern: str | re.Pattern[str], text: str) -> str:
    """The text with each character that matches written as an entity."""
    return re.sub(pattern, lambda match: entity(match[0]), text)


def escape_address(url: str) -> str:
    return entities(_ACTIVE_IN_ADDRESS, url)


def _character(match: re.Match[str]) -> str:
    if match[0] == _BREAKER:
        return ""
    if not (match[1] or match[2]):
        return html.entities.html5.get(match[0][1:], match[0])
    code = int(match[1]) if match[1] else int(match[2], 16)
    return chr(code) if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else "\ufffd"


def unescape(text: str) -> str:
    """Only entities that end in a semicolon: `&para=1` in a test's arguments is not a ¶."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def own_lines(text: str) -> Iterator[str]:
    """The lines that are neither quoted nor fenced, stripped. A fence never closed is no fence."""
    lines = [line.strip() for line in text.split("\n")]
    last = dict.fromkeys(_FENCES, -1)
    for number, line in enumerate(lines):
        for mark in _FENCES:
            if line.startswith(mark) or line.endswith(mark):
                last[mark] = number
    fence = ""
    for number, line in enumerate(lines):
        mark = line[:3]
        if fence:
            fence = "" if mark == fence or line.endswith(fence) else fence
        elif mark in _FENCES and mark not in line.lstrip(mark[0]) and number < last[mark]:
            fence = mark
        elif not line.startswith(">"):
            yield line


def opening_cautions(text: str) -> tuple[str, ...]:
    """The alerts of one line each that the text begins with."""
    opening = f"{CAUTION}\n> "
    alerts = takewhile(lambda block: block.startswith(opening), text.split("\n\n"))
    return tuple(unescape(block.removeprefix(opening).partition("\n")[0]) for block in alerts)


def heading_text(line: str) -> str:
    """The line without the marks that make it a heading or fold it away."""
    if line.lstrip("#* ").startswith("<"):
        line = _WRAPPERS.sub("", line).strip()
    line = line.lstrip("#").strip()
    return line[2:-2].lstrip("# ") if line.startswith("**") and line.endswith("**") else line


def split_cells(line: str) -> list[str]:
    """A row of a Markdown table, or of one that was copied from a browser."""
    if "\t" in line and not line.startswith("|") and " | " not in line:
        return [cell.strip() for cell in line.split("\t")]
    cells = _PIPE.split(line.removeprefix("|"))
    return [cell.strip().replace("\\|", "|") for cell in cells]


def is_rule(line: str) -> bool:
    """The dashes under a table's header, or between sections."""
    return "-" in line and not line.strip("-|: \t")


def split_anchor(text: str) -> tuple[str, str] | None:
    """Like `split_link`, if the text's first link is an HTML one."""
    start = _ANCHOR_START.search(text)
    if start is None or 0 <= text.find("[", 0, start.start()) < text.find("]("):
        return None
    if (anchor := _ANCHOR.match(text, start.start())) is None:
        return None
    label = _ANCHOR_END.split(text[anchor.end() :], maxsplit=1)[0]
    return label.strip(), unescape(anchor[2].strip())


def split_link(text: str) -> tuple[str, str]:
    """The label, still escaped, and the target. Targets hold spaces and unbalanced brackets."""
    if anchor := split_anchor(text):
        return anchor
    middle = next((at for mark in ("](<", "](http", "](") if (at := text.find(mark)) >= 0), -1)
    start = text.find("[", 0, max(middle, 0))
    if start < 0:
        return text.strip(), ""
    target = text[middle + 2 :]
    target = target[1:].partition(">)")[0] if target[:1] == "<" else target.rpartition(")")[0]
    return text[start + 1 : middle].strip(), unescape(target.strip())


def excerpt(text: str) -> str:
    """Enough of a line to find it by."""
    return repr(text if len(text) <= 60 else text[:59] + "…")
