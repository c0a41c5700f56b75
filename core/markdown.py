"""Markdown for GitHub in which outside text stays text."""

import html
import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote, urlsplit

from perftriage.core.text import counted, one_line

LONGEST_BODY = 65_536  # GitHub's limit, for an issue or a comment
LONGEST_COMMENT = LONGEST_BODY - 1_536  # leaves room for the hidden markers
HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
# Only these are markup. Any other, such as the <T> of a generic type, is text.
HTML_TAG = re.compile(
    r"</?(?:a|b|i|p|em|strong|code|pre|details|summary|div|span|sub|sup|img|ul|ol|li|h\d"
    r"|table|thead|tbody|tr|td|th)(?:\s[^<>]*)?/?>"
)

_LONGEST_COPY = 600
_ROOM_FOR_NOTE = 300
_BREAK = "\u200b"
# Bots and our own marker search read the raw text, so a code span alone is not enough.
_ACTIVE_ANYWHERE = re.compile(r"@(?=\w)|<(?=!--|/?details|/?summary)|--(?=>)|\\(?=\|)", re.I)
_ACTIVE_IN_PROSE = re.compile(r"#(?=\d)|GH-(?=\d)|:(?=//)|www(?=\.)|^/", re.I)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^#|^[-+](?=[- ])")
# What stays of each is a group: an escaped sign, a code span's text, a link's words.
_MARKS = re.compile(
    r"\\([^\w\s]|_)|`([^`]*)`|!?\[([^\[\]]*)\]\([^\s()]*\)|\*\*|^#+ |" + HTML_TAG.pattern
)
_CODE_SPAN = re.compile(r"(?<!`)`([^`]{1,200})`(?!`)")
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_HASH = re.compile(r"[0-9a-f]{7,64}")


def code(text: str) -> str:
    """A name or title, verbatim in a code span."""
    text = inert(clip(one_line(text).strip(), _LONGEST_COPY))
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text or not text else f"`{text}`"


def code_block(text: str, language: str = "") -> str:
    """Lines, verbatim in a fenced block."""
    text = inert("\n".join(map(one_line, text.split("\n"))))
    fence = "`" * max(max(map(len, re.findall("`+", text)), default=0) + 1, 3)
    return f"{fence}{language}\n{text}\n{fence}"


def inert(text: str) -> str:
    """Markdown that mentions nobody, hides nothing and ends no fold. Its links stay."""
    return _ACTIVE_ANYWHERE.sub(rf"\g<0>{_BREAK}", text)


def inert_in_shell(quoted: str) -> str:
    """The same word in single quotes, parted wherever `code_block` would put in a break."""
    return _ACTIVE_ANYWHERE.sub(r"\g<0>''", quoted)


def link(label: str, address: str) -> str:
    """The label, which is Markdown already. It is a link if there is an address."""
    safe = quote(address, safe="%/:?#=&+,;", errors="replace")
    return f"[{label}]({safe})" if address else label


def plain(text: str, limit: int = _LONGEST_COPY) -> str:
    """A sentence that may quote outside text, with no markup, mention or link left in it."""
    text = inert(clip(one_line(text), limit))
    text = _ACTIVE_IN_PROSE.sub(rf"\g<0>{_BREAK}", text)
    return html.escape(_MARKUP.sub(r"\\\g<0>", text), quote=False)


def prose(text: str) -> str:
    """A paragraph by an outsider, in full. Of its markup, only code spans are kept."""
    parts = _CODE_SPAN.split(one_line(text).strip())
    return "".join(code(p) if at % 2 else plain(p, len(p)) for at, p in enumerate(parts))


def without_marks(line: str) -> str:
    """A line of Markdown as it reads, for an excerpt."""
    bare = _MARKS.sub(lambda mark: mark[1] or mark[2] or (mark[3] or "").strip("`"), line)
    return html.unescape(bare).replace(_BREAK, "")


def commit_link(sha: str, repo: str, beside: str) -> str:
    """A link on the host of the issue at `beside`. Unlike a bare hash, it works in any repo."""
    address = urlsplit(beside)
    if not (repo and _HASH.fullmatch(sha) and re.fullmatch(r"[\w.:-]+", address.netloc)):
        return code(sha[:7])
    return f"[`{sha[:7]}`]({address.scheme}://{address.netloc}/{repo}/commit/{sha})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The cells are Markdown already."""
    lines = (header, ["---"] * len(header), *rows)
    cells = ((re.sub(r"(?<!\\)\|", r"\\|", cell) for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def bullets(heading: str, items: Sequence[str], most: int | None = None) -> str:
    """Nothing at all when there are no items."""
    shown = list(items[:most])
    if len(items) > len(shown):
        shown.append(f"and {len(items) - len(shown)} more")
    return paragraphs(heading, "\n".join(f"- {item}" for item in shown)) if items else ""


def folded(summary: str, body: str) -> str:
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>"


def paragraphs(*blocks: str) -> str:
    return "\n\n".join(block for block in blocks if block)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, ending between words and saying so."""
    if len(text) <= limit:
        return text
    head = text[: limit - 1]
    whole_words = re.match(r"(.*)\W", head, re.DOTALL)
    return f"{whole_words[1].rstrip() if whole_words else ''} …".lstrip()


def fit(text: str, limit: int = LONGEST_COMMENT) -> str:
    """The text, or as many of its lines as fit, followed by a visible note of what is left out."""
    if len(text) <= limit:
        return text
    room = limit - _ROOM_FOR_NOTE
    while True:
        end = text.rfind("\n", 0, room)
        kept = text[:end].rstrip() if end > room // 2 else clip(text, room)
        left_out = counted(len(text) - len(kept), "character")
        note = f"*Shortened to fit in a comment: {left_out} left out.*"
        fitted = paragraphs(kept + _closers(kept), note)
        if len(fitted) <= limit:
            return fitted
        room = room * 9 // 10


def _closers(text: str) -> str:
    """What ends the code block and the folds that the text leaves open."""
    fence = ""
    for line in text.split("\n"):
        if match := _FENCE.match(line):
            fence = "" if fence and match[1].startswith(fence) else fence or match[1]
    folds = text.count("<details") - text.count("</details>")
    return (f"\n{fence}" if fence else "") + "\n\n</details>" * folds
