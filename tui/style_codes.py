"""Shortens the style codes that go to the terminal. They were half of what a new chart cost."""

import re
from functools import lru_cache

from textual.driver import Driver

# Textual resets the style after each run of text, and spells the next run's style in full.
_STYLE = re.compile(r"(?:\x1b\[0m((?:\x1b\[\d+;\d+H|\n)*))?\x1b\[([\d;]+)m")
_CODE = re.compile(r"[34]8;2;\d+;\d+;\d+|[34]8;5;\d+|\d+")
_TEXT_COLOUR, _GROUND_COLOUR = re.compile(r"[39]\d"), re.compile(r"(?:4|10)\d")


def with_short_styles(driver: type[Driver]) -> type[Driver]:
    """The same driver, which shortens what it writes."""

    def write(self: Driver, data: str) -> None:
        driver.write(self, shorten_styles(data))

    return type(driver.__name__, (driver,), {"write": write})


def shorten_styles(output: str) -> str:
    """Output that looks the same, in which a style says only how it differs from the last."""
    current = "0"

    def shorten(found: re.Match[str]) -> str:
        nonlocal current
        moves, wanted = found.groups()
        before, current = current, wanted
        return found[0] if moves is None else moves + _change(before, wanted)

    return _STYLE.sub(shorten, output)


@lru_cache(1024)
def _change(before: str, wanted: str) -> str:
    old, new = _by_part(before), _by_part(wanted)
    if not old.keys() <= new.keys():
        return f"\x1b[0;{wanted}m"
    codes = ";".join(code for part, code in new.items() if old.get(part) != code)
    return f"\x1b[{codes}m" if codes else ""


def _by_part(style: str) -> dict[str, str]:
    """Each code, by what it sets: one of the two colours, or an attribute such as bold."""
    parts = {}
    for code in _CODE.findall(style):
        is_text, is_ground = _TEXT_COLOUR.match(code), _GROUND_COLOUR.match(code)
        parts["text" if is_text else "ground" if is_ground else code] = code
    return parts
