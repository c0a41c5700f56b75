"""How a tile of the wall looks: a frame, a test's name and its chart."""

from typing import NamedTuple

from rich.text import Text

from perftriage.core.analysis.recent import change_now
from perftriage.core.desk.triage.calls import EyeCall
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.series import History, Series
from perftriage.core.report.chance import chance_in_words
from perftriage.core.text import counted, one_line
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.plots import history_plot

CALL_STYLES = {EyeCall.NOISE: look.STAGED, EyeCall.REAL: look.BAD, EyeCall.LATER: "blue"}
_DATED_FROM_ROWS = 12
_WORDY_FROM_WIDTH = 70
_LIGHT, _HEAVY, _HEAVY_TOP = "╭─╮│╰─╯", "┏━┓┃┗━┛", "┍━┑│╰─╯"


class Tile(NamedTuple):
    issue: Assessment
    test: TestAssessment | None  # None when no test could be read
    history: History
    call: EyeCall | None
    title: str
    subtitle: str = ""
    tally: str = ""  # how many of its issue's tests are open
    warning: str = ""  # what to know before calling it noise


def draw_tile(
    tile: Tile,
    width: int,
    height: int,
    *,
    state: Text,
    is_current: bool,
    is_marked: bool,
    is_framed: bool,
) -> list[Text]:
    """Exactly `height` lines of `width` cells. `state` stands in for a call.

    Without `is_framed`, only the top edge shows the cursor and the call, to spare a slow link.
    """
    signs = (_HEAVY if is_framed else _HEAVY_TOP) if is_current else _LIGHT
    top = look.ACCENT if is_current else look.QUIET
    rest = top if is_framed else look.QUIET
    if tile.call:
        state = Text(f"● {tile.call}", f"bold {CALL_STYLES[tile.call]}")
    verdict = tile.test.verdict if tile.test else tile.issue.verdict
    words = [verdict, tile.tally] if width >= _WORDY_FROM_WIDTH else [tile.tally or verdict]
    standing = f"{look.VERDICT_SIGNS[verdict]} {' · '.join(filter(None, words))}"
    state = state or Text(standing, look.VERDICT_STYLES[verdict])
    title = Text.assemble(
        ("* " * is_marked, look.KEY),
        (one_line(tile.title), look.HEADING if is_current else look.STRONG),
        (one_line(f" {tile.subtitle}").rstrip(), top),
    )
    side = signs[3], rest
    lines = [_edge(signs[:3], top, title, state, width)]
    body = _body(tile, width - 4, height - 2)
    if tile.call and is_framed:  # it steps back, so that the eye finds those with no call
        body = [Text(line.plain, look.QUIET) for line in body]
    for line in body + [Text()] * (height - 2 - len(body)):
        line.truncate(width - 4, overflow="ellipsis", pad=True)
        lines.append(Text.assemble(side, " ", line, " ", side))
    return [*lines, _edge(signs[4:], rest, _figures(tile, width - 6), Text(), width)]


def _edge(signs: str, style: str, left: Text, right: Text, width: int) -> Text:
    right = Text.assemble(" ", right, " ") if right else right
    left.truncate(max(width - right.cell_len - 5, 1), overflow="ellipsis")
    left = Text.assemble(" ", left, " ") if left else left
    fill = signs[1] * (width - 2 - left.cell_len - right.cell_len)
    return Text.assemble((signs[0], style), left, (fill, style), right, (signs[2], style))


def _body(tile: Tile, width: int, height: int) -> list[Text]:
    lines = [Text(one_line(tile.warning), f"bold {look.CAUTION}")] if tile.warning else []
    if tile.test is None:
        return [*lines, Text("No test could be read.", look.QUIET)][:height]
    names = [test.filed.id for test in tile.issue.tests]
    lines.insert(0, Text(one_line(short_name(tile.test.filed.id, width, names))))
    if not isinstance(tile.history, Series):
        return [*lines, Text(one_line(f"No history. {tile.history.reason}"), look.QUIET)][:height]
    rows = height - len(lines)
    plot = history_plot(tile.history, tile.test, width, rows, dated=rows >= _DATED_FROM_ROWS)
    return [*lines, *plot][:height]


def _figures(tile: Tile, width: int) -> Text:
    """Such as "+12% filed, +1% now · 7 points · 6% real". The points give way first."""
    if (test := tile.test) is None:
        return Text()
    changes, judgement = f"{format_percent(test.filed.change_percent)} filed", test.judgement
    if not isinstance(tile.history, Series) or judgement.filed_index is None:
        return Text(changes)
    changes += f", {format_percent(change_now(tile.history, judgement))} now"
    chance = (words := chance_in_words(test)) and f" · {words}"
    figures = f"{changes} · {counted(judgement.later_points, 'point')}{chance}"
    return Text(figures if len(figures) <= width else changes + chance)
