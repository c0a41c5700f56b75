"""How fast issues and history pages are read, and whether hostile text stays linear.

python -m tests.benchmarks.intake
"""

import json
import random
import time
from contextlib import suppress

import msgspec

from perftriage.core.errors import InputError
from perftriage.core.history.pages.parse import parse_page
from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.saved import parse_saved
from perftriage.core.model.series import Series
from perftriage.core.sandbox.history_pages import write_page
from tests.support.reports import AGENT, HEADER, TITLE

SMALL, GROWTH = 10_000, 8
RUN = "### Run Information\nOS | x\nQueue | y\n"
ROW = "a | 1 ns | 2 ns"
TABLE = f"{TITLE}\n{RUN}### Regressions in A\n{HEADER}\n"
TRACE = "var defaultCounter = new CounterEntry(1); trendData[1] = [{"
# Each piece is repeated at the places marked by @.
ISSUE_FRAMES = [
    *("@", "a@b", f"{TITLE}\nActivity\n[a]\n@", RUN + "Diff | @\nConfigs | @"),
    *(TABLE + rest for rest in ("a@b", "a@" + ROW, "a | 1@b | 2 ns", ROW + "\n\n### a@")),
    TABLE + "[a](<a@.html>) | 1 ns | 2 ns",
    TABLE.replace("in A", "in A@") + f"{ROW}\n" * 5,
    AGENT.replace("The cart", "@"),
    AGENT.replace("| Add |", "@| Add |") + "@",
]
ISSUE_PIECES = [
    *" \t\n|([<#-*`1/&%a",
    *("](", " - ", "```\n", "```a\n", "1 ns ", "[a]", "\n[a]\n", "<li>", "&#1", "Regressions\n"),
    *(f"\n{ROW}", "\nADX - Test Multi", f"\n{RUN}", f"\n{HEADER}\n{ROW}", "\n1. a\n"),
    *('{"schemaVersion"', "Automated Triage Analysis\n", "<!-- DATA:"),
]
PAGE_FRAMES = [
    *("@", 'gitHashruntime:[],"x":[@'),
    *(TRACE + rest for rest in ("@", "@}", '"x": [@], "y": [@]}')),
]
PAGE_PIECES = [
    *" ,[(/'\"\\a1",
    *("/*", "//\n", "/*,", "'a',", "a:1,", "[],", "'\\'", "defaultCounter ", TRACE),
]


def seconds(action, text, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        with suppress(InputError):
            action(text)
    return (time.process_time() - start) / repeats


def read_issue(text):
    read_filing(parse_saved(text, "file:x"))


def growth(action, frame, piece):
    """How many times longer the larger input takes."""
    texts = (frame.replace("@", piece * (n // len(piece))) for n in (SMALL, SMALL * GROWTH))
    small, large = (min(seconds(action, text) for _ in range(2)) for text in texts)
    return large / max(small, 1e-3)  # below a millisecond, it is mostly the clock's own noise


def main():
    chance = random.Random(1)
    points = range(300)
    hashes = tuple(f"{chance.getrandbits(160):040x}" for _ in points)
    values = tuple(chance.gauss(100, 2) for _ in points)
    series = Series(values, "ns", tuple(1.7e9 + 9000 * n for n in points), hashes, hashes)
    ours = seconds(parse_page, write_page(series), 300)
    baseline = seconds(json.loads, msgspec.json.encode(series).decode(), 300)
    print(f"A page of 300 points: {ours * 1e3:.2f} ms, {ours / baseline:.1f}x json.loads of them")
    for name, action, frames, pieces in (
        ("issues", read_issue, ISSUE_FRAMES, ISSUE_PIECES),
        ("pages", parse_page, PAGE_FRAMES, PAGE_PIECES),
    ):
        ratios = [(growth(action, frame, piece), piece) for frame in frames for piece in pieces]
        worst, piece = max(ratios)
        print(f"{len(ratios)} hostile {name}, {GROWTH}x longer: at worst {worst:.1f}x ({piece!r})")


if __name__ == "__main__":
    main()
