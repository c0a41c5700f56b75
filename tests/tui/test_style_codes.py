import random

import pytest
from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style
from rich.text import Text

from perftriage.tui.style_codes import shorten_styles

GREY, YELLOW, GROUND = "38;2;9;9;9", "38;2;200;200;0", "48;2;1;2;3"


def run(codes, text):
    return f"\x1b[{codes}m{text}\x1b[0m"


def cells(output):
    text, console = Text.from_ansi(output), Console()
    return [(sign, text.get_style_at_offset(console, at)) for at, sign in enumerate(text.plain)]


def test_a_style_says_only_what_differs_even_across_a_move_of_the_cursor():
    output = run(f"{GREY};{GROUND}", "a") + run(f"{YELLOW};{GROUND}", "b")
    output += "\n\x1b[5;1H" + run(f"{YELLOW};{GROUND}", "c")
    assert shorten_styles(output) == f"\x1b[{GREY};{GROUND}ma\x1b[{YELLOW}mb\n\x1b[5;1Hc\x1b[0m"


def test_a_style_is_reset_before_anything_but_a_move():
    output = run(GROUND, "a") + "\x1b[2J" + run(GROUND, "b") + "plain" + run(GROUND, "c")
    assert shorten_styles(output) == output


@pytest.mark.parametrize("system", ["STANDARD", "EIGHT_BIT", "TRUECOLOR"])
def test_every_cell_looks_the_same(system):
    rng = random.Random(1)
    colours = [None, "default", "red", "bright_blue", "color(38)", "#260205", "#300504"]

    def styled(text):
        attributes = rng.sample(["bold", "dim", "italic", "underline", "reverse", "strike"], 2)
        chosen = {name: True for name in attributes if rng.random() < 0.3}
        style = Style(color=rng.choice(colours), bgcolor=rng.choice(colours), **chosen)
        return style.render(text, color_system=ColorSystem[system])

    output = "".join(styled(rng.choice(["x", "0m", "38;2"])) for _ in range(300))
    assert cells(shorten_styles(output)) == cells(output)
    assert len(shorten_styles(output)) < len(output)
