"""Three themes: our dark and light palettes, and the terminal's own colours."""

from rich.style import Style
from rich.terminal_theme import TerminalTheme
from textual.theme import BUILTIN_THEMES, Theme

NAMES = ("dark", "light", "terminal")

# background, text, raised, then red, green, yellow, blue, magenta, cyan
_PALETTES = {
    "dark": "15181e d5d9e0 2a303b f47f7b 7fcb8f e3bd6b 82adf2 cf9ff0 69c6d4",
    "light": "fcfbf8 23272e e3e5e9 b8262c 1c7236 8a5c00 1f58b8 8437b0 0a6b7a",
}


def textual_theme(name: str) -> Theme:
    if name == "terminal":
        return BUILTIN_THEMES["ansi-dark"]
    background, text, raised, red, green, yellow, blue, _, cyan = _colours(name)
    return Theme(
        name=name,
        dark=name == "dark",
        background=background,
        surface=background,
        foreground=text,
        panel=raised,
        primary=blue,
        accent=cyan,
        error=red,
        success=green,
        warning=yellow,
    )


def palette(name: str) -> TerminalTheme:
    """What the named colours look like in this theme."""
    background, text, raised, *hues = [
        (int(colour[1:3], 16), int(colour[3:5], 16), int(colour[5:], 16))
        for colour in _colours(name)
    ]
    return TerminalTheme(background, text, [raised, *hues, text])


def cursor_style(name: str) -> Style:
    if name == "terminal":
        # Nothing is known of the terminal's background, so there is no shade to raise it by.
        return Style(color="default", bgcolor="default", reverse=True, dim=False)
    return Style(bgcolor=_colours(name)[2])


def _colours(name: str) -> list[str]:
    return [f"#{colour}" for colour in _PALETTES[name].split()]
