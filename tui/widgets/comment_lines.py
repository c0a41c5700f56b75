"""A comment's Markdown as lines to read. The result is text with styles, never a link or markup."""

import html
import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node
from rich.text import Text

from perftriage.core.markdown import HIDDEN, HTML_TAG
from perftriage.core.text import one_line
from perftriage.tui import look
from perftriage.tui.widgets.canvas import paragraphs

# Past its limit of nesting the parser drops text, so a comment that comes near is shown as written.
_DEEPEST = 20
_PARSER = MarkdownIt("commonmark", {"maxNesting": _DEEPEST + 5}).enable(["table", "strikethrough"])
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_BREAK = re.compile(r"<br ?/?>|</(?:p|tr|li|div|summary)>", re.IGNORECASE)
_ZERO_WIDTH = "\u200b"
_GAP = 2


def rendered(markdown: str, width: int, indent: int = 0) -> list[Text]:
    """Lines for `wrap`. A table that is wider than `width` becomes a paragraph a row."""
    tokens = _PARSER.parse(markdown)
    if any(one.level >= _DEEPEST for token in tokens for one in (token, *(token.children or ()))):
        return paragraphs(markdown, indent=indent)
    lines = _blocks(Node(tokens).children, width - indent)
    return [Text.assemble(" " * indent, line) for line in lines]


def comment_lines(markdown: str, width: int, *, exact: bool, indent: int = 0) -> list[Text]:
    return paragraphs(markdown, indent=indent) if exact else rendered(markdown, width, indent)


def _blocks(nodes: Sequence[Node], width: int, *, spaced: bool = True) -> Iterator[Text]:
    blocks = filter(None, (list(_block(node, width)) for node in nodes))
    for at, lines in enumerate(blocks):
        yield from [Text()] * (spaced and at > 0) + lines


def _block(node: Node, width: int) -> Iterator[Text]:
    match node.type:
        case "paragraph" | "heading":
            yield from _inline(node, look.STRONG * (node.type == "heading")).split()
        case "fence" | "code_block":
            yield from paragraphs(_visible(node.content).rstrip("\n"), look.ACCENT, indent=2)
        case "html_block":
            style = look.STRONG * ("<summary" in node.content)
            lines = paragraphs(_without_tags(node.content), style)
            yield from (line for line in lines if line.plain.strip())
        case "bullet_list" | "ordered_list":
            for item in node.children:
                sign = f"{item.info}. " if item.info else "• "
                for at, line in enumerate(_blocks(item.children, width - len(sign), spaced=False)):
                    yield Text.assemble(" " * len(sign) if at else sign, line)
        case "blockquote":
            for line in _blocks(node.children, width - 2):
                yield Text.assemble(("│ ", look.QUIET), line)
        case "table":
            rows = (row for part in node.children for row in part.children)
            yield from _table([[_cell(cell) for cell in row.children] for row in rows], width)
        case "hr":
            yield Text("─" * min(width, 20), look.QUIET)


def _inline(node: Node, style: str = "") -> Text:
    text = Text()
    for child in node.children:
        if child.type in ("softbreak", "hardbreak"):
            text.append("\n")
        elif child.type == "html_inline":
            text.append(_without_tags(child.content))
        elif child.type == "image":
            text.append(f"[image: {one_line(child.content)}]", look.QUIET)
        elif child.type in ("text", "code_inline"):
            text.append(one_line(_visible(child.content)), look.ACCENT * (child.type != "text"))
        else:
            text.append_text(_inline(child, _INLINE_STYLES.get(child.type, "")))
    text.stylize(style or "none")
    return text


def _cell(node: Node) -> Text:
    return Text(" ").join(_inline(node).split())


def _table(rows: list[list[Text]], width: int) -> Iterator[Text]:
    titles = [Text(title.plain, look.QUIET) for title in rows[0]]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    if sum(widths) + _GAP * (len(widths) - 1) <= width or len(rows) == 1:
        for row in (titles, *rows[1:]):
            for cell, size in zip(row[:-1], widths, strict=False):
                cell.pad_right(size - cell.cell_len)
            yield Text(" " * _GAP).join(row)
        return
    for first, *rest in rows[1:]:
        yield first
        pairs = zip(titles[1:], rest, strict=True)
        if facts := [Text.assemble(title, " ", cell) for title, cell in pairs if cell]:
            yield Text.assemble("  ", Text(" · ").join(facts))


def _without_tags(source: str) -> str:
    return _visible(html.unescape(HTML_TAG.sub("", _BREAK.sub("\n", HIDDEN.sub("", source)))))


def _visible(text: str) -> str:
    return text.replace(_ZERO_WIDTH, "")
