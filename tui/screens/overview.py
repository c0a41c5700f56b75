"""The rotation's summary as a page. What is copied from it is Markdown."""

from collections.abc import Sequence

from rich.text import Text

from perftriage.core.desk.overview import OverviewPart, overview_in_markdown
from perftriage.tui import look
from perftriage.tui.dialogs.reader import Reader


def overview_page(sections: Sequence[OverviewPart]) -> Reader:
    lines: list[Text] = []
    for title, items in sections:
        if lines:
            lines += [Text(), Text(title, look.STRONG)]
        lines += (Text.assemble("  ", item.text, (item.quoted, look.ACCENT)) for item in items)
    return Reader(sections[0].title, lines, overview_in_markdown(sections))
