"""A diff or a source file as rows. A row is highlighted only when it is drawn."""

import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import accumulate, groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from rich.style import Style
from rich.syntax import ANSISyntaxTheme, Syntax
from rich.text import Text

from perftriage.core.model.commit import BenchmarkSource, FileChange, FileDiff
from perftriage.core.text import one_line
from perftriage.tui import look
from perftriage.tui.text.cells import rule, spread

FILE, HUNK, NOTE, ADDED, REMOVED, CONTEXT, MARKED = "F", "@", "\\", "+", "-", " ", "┃"
GUTTER = 8
_HEADER = re.compile(r"@@ -(\d{1,9})\S* \+(\d{1,9})\S* @@")
_LONGEST_HIGHLIGHTED = 400
_WORD = re.compile(r"\w+|\s+|.")
_NEAREST = (0, -1, 1, -2, 2, -3, 3)
_LEAST_LIKENESS = 0.4
_LEXERS = {
    **dict.fromkeys(("h", "hpp", "inl", "cc", "cxx"), "cpp"),
    **dict.fromkeys(("csproj", "props", "targets", "resx"), "xml"),
    **{"s": "gas", "yml": "yaml", "pxd": "cython", "pyi": "python", "src": "c"},
}
# Red and green are left to mean removed and added.
_THEME = ANSISyntaxTheme(
    {
        ("Comment",): Style(dim=True),
        ("Comment", "Preproc"): Style(color="magenta"),
        ("Keyword",): Style(color="blue"),
        ("Literal", "String"): Style(color="yellow"),
        ("Literal", "Number"): Style(color="magenta"),
        ("Name", "Function"): Style(color="cyan"),
        ("Name", "Class"): Style(color="cyan"),
        ("Name", "Tag"): Style(color="blue"),
    }
)
_STYLES = {ADDED: look.GOOD, REMOVED: look.BAD, HUNK: look.ACCENT, NOTE: look.CAUTION}


class CodeRow(NamedTuple):
    kind: str
    text: str
    number: int  # of the line: in the old file for a removed one; 0 for what is not code
    file: FileChange
    opposite: tuple[str, ...] = ()  # the lines that it may replace or be replaced by, nearest first


def diff_rows(diffs: Sequence[FileDiff]) -> list[CodeRow]:
    rows = [row for diff in diffs for row in _paired(_file_rows(diff))]
    if diffs:  # compiling a lexer takes a moment, better spent off the screen's thread
        _highlighter(diffs[0].change.path).highlight("")
    return rows


def _file_rows(diff: FileDiff) -> Iterator[CodeRow]:
    file = diff.change
    yield CodeRow(FILE, file.path, 0, file)
    if file.old_path:
        yield CodeRow(NOTE, f"Renamed from {file.old_path}", 0, file)
    old = new = 0
    for line in diff.patch.split("\n") if diff.patch else ():
        sign = line[:1]
        if sign == HUNK and (header := _HEADER.match(line)):
            old, new = int(header[1]), int(header[2])
            yield CodeRow(HUNK, line, 0, file)
        elif sign == NOTE:
            yield CodeRow(NOTE, line[2:], 0, file)
        else:
            kind = sign if sign in (ADDED, REMOVED) else CONTEXT
            yield CodeRow(kind, line[1:].expandtabs(4), old if kind == REMOVED else new, file)
            old, new = old + (kind != ADDED), new + (kind != REMOVED)
    if diff.note:
        yield CodeRow(NOTE, diff.note, 0, file)


def _paired(rows: Iterable[CodeRow]) -> Iterator[CodeRow]:
    """Tell each changed line which lines stand across from it."""
    for is_change, group in groupby(rows, lambda row: row.kind in (ADDED, REMOVED)):
        block = list(group)
        removed, added = ([row for row in block if row.kind == kind] for kind in (REMOVED, ADDED))
        if not (is_change and removed and added):
            yield from block
            continue
        for side, across in ((removed, added), (added, removed)):
            for at, row in enumerate(side):
                middle = min(at, len(across) - 1)
                near = (middle + step for step in _NEAREST if 0 <= middle + step < len(across))
                yield row._replace(opposite=tuple(across[index].text for index in near))


def changed_spans(text: str, opposite: Sequence[str]) -> list[tuple[int, int]]:
    """Where the line differs from the likest of the opposite ones. Nowhere, if none is like it."""
    words = _WORD.findall(text)
    best, spans = _LEAST_LIKENESS, []
    for other in opposite:
        if max(len(text), len(other)) > _LONGEST_HIGHLIGHTED:
            continue
        steps = SequenceMatcher(None, _WORD.findall(other), words, autojunk=False).get_opcodes()
        kept = sum(len("".join(words[a:b]).strip()) for tag, *_, a, b in steps if tag == "equal")
        likeness = 2 * kept / max(len(text.strip()) + len(other.strip()), 1)
        if likeness > best:
            ends = [0, *accumulate(map(len, words))]
            best = likeness
            spans = [(ends[a], ends[b]) for tag, *_, a, b in steps if tag != "equal" and a < b]
    return spans


def source_rows(source: BenchmarkSource) -> list[CodeRow]:
    file, own = FileChange(source.path), range(source.first_line, source.last_line + 1)
    lines = enumerate(source.text.removesuffix("\n").split("\n"), 1)
    return [
        CodeRow(MARKED if n in own else CONTEXT, line.expandtabs(4), n, file) for n, line in lines
    ]


@lru_cache(maxsize=64)
def _highlighter(path: str) -> Syntax:
    suffix = PurePosixPath(path).suffix[1:].lower()
    named = Syntax("", _LEXERS.get(suffix, suffix))
    return Syntax("", named.lexer or named.default_lexer, theme=_THEME)


def size_cell(added: int, deleted: int) -> Text:
    return Text.assemble((f"+{_short(added)}", look.GOOD), " ", (f"-{_short(deleted)}", look.BAD))


def _short(count: int) -> str:
    return f"{count / 1000:.0f}k" if count >= 1000 else str(count)


def file_line(file: FileChange, width: int, style: str = "", mark: str = "") -> Text:
    """A long path loses its start, since its end says the most."""
    status = "" if file.status == "modified" else f"{file.status} "
    size = Text("binary", look.QUIET) if file.binary else size_cell(file.added, file.deleted)
    right = Text.assemble((status, look.QUIET), size)
    room = max(width - right.cell_len - len(mark) - 1, 2)
    path = file.path if len(file.path) <= room else f"…{file.path[1 - room :]}"
    return spread(Text.assemble((mark, look.ACCENT), (one_line(path), style)), right, width)


def draw_row(row: CodeRow, width: int, pan: int, sought: str) -> Text:
    if row.kind == FILE:
        return rule(file_line(row.file, max(width - 6, 1), look.STRONG), width)
    # A changed line has one colour from end to end, so that syntax colours cannot blur it.
    style = _STYLES.get(row.kind, "")
    if style or len(row.text) > _LONGEST_HIGHLIGHTED:
        body = Text(row.text, style)
    else:
        body = _highlighter(row.file.path).highlight(one_line(row.text))
        body.rstrip()
    for start, stop in changed_spans(row.text, row.opposite):
        body.stylize("bold reverse", start, stop)
    if sought:
        body.highlight_words([sought], f"reverse {look.CAUTION}", case_sensitive=False)
    if row.number:
        body = body[pan:] if pan else body
    body.truncate(max(width - GUTTER, 1), overflow="ellipsis")
    if not row.number:
        return Text.assemble(" " * GUTTER, body)
    sign = f"bold reverse {style}" if style else look.ACCENT
    return Text.assemble((f"{row.number:>5} ", style or look.QUIET), (row.kind, sign), " ", body)
