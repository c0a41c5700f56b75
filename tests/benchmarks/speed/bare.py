"""The baseline: the least that Textual needs to show a line-rendered list with a cursor."""

from rich.segment import Segment
from rich.style import Style
from textual.app import App
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

ROWS = 2000


class Rows(ScrollView, can_focus=True):
    BINDINGS = [("j", "move(1)"), ("k", "move(-1)")]
    cursor = 0

    def on_mount(self):
        self.virtual_size = Size(78, ROWS)

    def render_line(self, y):
        index = y + self.scroll_offset.y
        style = self.rich_style + Style(reverse=index == self.cursor)
        text = f"regression #{index:<6} Linux/x64 5 +30% ▁▁▂▁▁▁▁▁│▇█▇▇ bisect"
        return Strip([Segment(text, style)]).adjust_cell_length(self.size.width, style)

    def action_move(self, step):
        self.refresh_lines(self.cursor)
        self.cursor += step
        self.refresh_lines(self.cursor)
        if not 0 <= self.cursor - self.scroll_offset.y < self.size.height:
            self.scroll_to(y=self.cursor - self.size.height // 2, animate=False, immediate=True)


class Bare(App):
    def compose(self):
        yield Rows()


if __name__ == "__main__":
    Bare().run(mouse=False)
