import pytest
from rich.console import Console
from rich.text import Text

from perftriage.tui.widgets.canvas import wrap


@pytest.mark.parametrize("lead", ["", "  ", "! ", "3. ", "  • "])
def test_a_broken_line_lines_up_after_its_number_or_bullet(lead):
    lines = wrap([Text(f"{lead}remove the label untriaged")], 22, Console())
    assert [line.plain.rstrip() for line in lines] == [
        f"{lead}remove the label",
        f"{' ' * len(lead)}untriaged",
    ]
