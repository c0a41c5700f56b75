"""A diff or a source file as rows. A row is highlighted only when it is drawn."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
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
_GUTTER_STYLES = {ADDED: f"bold {look.GOOD}", REMOVED: f"bold {look.BAD}", MARKED: look.ACCENT}


class CodeRow(NamedTuple):
    kind: str
    text: str
    number: int  # of the line: in the old file for a removed one; 0 for what is not code
    file: FileChange


def diff_rows(diffs: Sequence[FileDiff]) -> list[CodeRow]:
    rows = [row for diff in diffs for row in _file_rows(diff)]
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
    if row.kind in (HUNK, NOTE):
        body = Text(row.text, look.ACCENT if row.kind == HUNK else look.CAUTION)
    elif row.kind == REMOVED or len(row.text) > _LONGEST_HIGHLIGHTED:
        body = Text(row.text, look.BAD if row.kind == REMOVED else "")
    else:
        body = _highlighter(row.file.path).highlight(one_line(row.text))
        body.rstrip()
    if row.kind == ADDED:
        body.style = look.GOOD
    if sought:
        body.highlight_words([sought], "reverse", case_sensitive=False)
    if row.number:
        body = body[pan:] if pan else body
    body.truncate(max(width - GUTTER, 1), overflow="ellipsis")
    gutter = f"{row.number:>5} {row.kind} " if row.number else " " * GUTTER
    return Text.assemble((gutter, _GUTTER_STYLES.get(row.kind, look.QUIET)), body)
