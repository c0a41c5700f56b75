"""The cost of a key in a long highlighted diff, against a bare list of the same lines.

python -m tests.benchmarks.diff_view
"""

import argparse
import asyncio
import inspect
import tempfile
import time
from pathlib import Path

from rich.text import Text

from perftriage.core.desk import Desk
from perftriage.core.home import Home
from perftriage.core.model.commit import FileChange, FileDiff
from perftriage.tui.screens.page import Page
from perftriage.tui.widgets.code_lines import diff_rows
from perftriage.tui.widgets.code_view import CodeView
from perftriage.tui.widgets.line_list import LineList
from tests.support.console import console

LINES, KEYS, ROUNDS = 20_000, 150, 3


class Showing(Page):
    def __init__(self, view, rows):
        super().__init__()
        self.view, self.rows = view, rows

    def compose(self):
        yield from (self.view, self.footer)

    def on_mount(self):
        self.set_focus(self.view)
        self.view.show(self.rows)


async def cost(ui, view, rows):
    await ui.app.push_screen(Showing(view, rows))
    await ui.idle()
    started = time.process_time()
    for _ in range(KEYS):
        await ui.press("j")
    spent = time.process_time() - started
    assert view.cursor == KEYS
    await ui.app.pop_screen()
    return 1000 * spent / KEYS


async def main():
    code = inspect.getsource(argparse).splitlines()[100:]
    patch = "\n".join(["@@ -0,0 +1 @@", *(f"+{code[n % len(code)]}" for n in range(LINES))])
    rows = diff_rows([FileDiff(FileChange("long.py"), patch)])
    with tempfile.TemporaryDirectory() as folder:
        async with console(Desk(Home.under(Path(folder)))) as ui:
            bare, diff = [], []
            for _ in range(ROUNDS):
                plain = LineList(lambda row, width: Text(row.text), identify=id)
                bare.append(await cost(ui, plain, rows))
                diff.append(await cost(ui, CodeView(), rows))
    print(f"CPU a key: bare list {min(bare):.1f} ms, diff {min(diff):.1f} ms")
    print(f"ratio {min(diff) / min(bare):.2f}")


if __name__ == "__main__":
    asyncio.run(main())
