"""ASCII mode, as a filter on everything that is drawn, so that no widget has to know of it."""

import unicodedata

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_STAND_INS = {
    "_": "▁",
    ".": "▂·░┄",
    ",": "▃",
    "-": "▄─╌–—−",
    "=": "▅▒━",
    "+": "▆┌┐└┘├┤┬┴┼╭╮╰╯┏┓┗┛┍┑±✓✔",
    "*": "▇●•◆■",
    "#": "█▓▉▊▋",
    "|": "│┃┆╎╵╷▏▎▍▕",
    ":": "┊",
    ">": "▌›▸▶→»≥",
    "<": "‹◂◀←«≤",
    "^": "▲↑",
    "v": "▼▾↓",
    "n": "∩",
    "o": "○◇∘",
    "u": "μµ",
    "s": "σ",
    "x": "×✗✘",
    "~": "≈…",  # a dot would make a name that was cut look whole
    "'": "‘’",
    '"': "“”",
}


class _Table(dict[int, str]):
    def __missing__(self, code: int) -> str:
        letter = chr(code)
        base = unicodedata.normalize("NFKD", letter)[0]
        stand_in = self[code] = (base if base.isascii() else "?") * cell_len(letter)
        return stand_in


_TABLE = _Table({ord(sign): plain for plain, signs in _STAND_INS.items() for sign in signs})


class AsciiFilter(LineFilter):
    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(text.translate(_TABLE), style) for text, style, _ in segments]
