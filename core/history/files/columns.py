"""The columns of a table, and the names that people give them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# The name that the manual gives comes first, and wins when a table has two of them.
_NAMES = {
    "test": ("test", "testname", "benchmark", "benchmarkname", "name"),
    "value": ("value", "result"),
    "commit": ("commit", "commitsha", "commithash", "commitid", "sha", "hash", "revision"),
    "date": ("date", "datetime", "timestamp"),
    "unit": ("unit", "units"),
    "config": ("config", "configuration"),
    "higher_is_better": ("higherisbetter",),
    "branch": (
        *("branch", "ref", "gitbranch", "branchname", "gitbranchname", "commitbranch"),
        *("cibranch", "cicommitbranch", "vcsbranch", "sourcebranch", "headbranch"),
    ),
    "os": ("os", "platform"),
    "arch": ("arch", "architecture"),
    "parameters": ("parameters", "params"),
    "machine": ("machine", "host", "hostname", "runner"),
    "variant": ("variant", "environment", "env", "scenario", "compiler", "threads", "size"),
    "dirty": ("dirty", "isdirty", "gitdirty"),
}
# Columns that tell series of one name apart, with the name of each in a configuration.
ORIGINS = {"os": "OS"} | {
    name: name.title() for name in ("branch", "arch", "parameters", "machine", "variant")
}
COLUMNS = tuple(_NAMES)
# Words for what comes of a run, or counts it. Such a column never says what was measured.
_OUTCOME = re.compile(
    r"(?<![a-z])(?:mean|median|avg|min|max|std\w*|sd|err(?:or)?s?|range|iter\w*|samples?|rounds?"
    r"|loops?|rep(?:s|eat\w*|etition\w*)?|runs?|trial|outliers?|status|rank|ratio|alloc\w*|gen\d"
    r"|p\d\d|extra|message|author|url|notes?|comments?)(?![a-z])",
    re.IGNORECASE,
)
_MOST_OTHERS = 16
_LONGEST_HEADING = 80
_REMARK = re.compile(r"[(\[]([^()\[\]]*)[)\]]\W*$")


class Header(NamedTuple):
    positions: dict[str, int]  # of the COLUMNS that it has
    width: int
    unit: str = ""  # from a heading such as "Value (ms)"
    repeated: str = ""  # a column that it has twice
    others: tuple[tuple[str, int], ...] = ()  # unknown columns that may tell series apart

    @property
    def is_complete(self) -> bool:
        return "test" in self.positions and "value" in self.positions


def read_header(cells: Iterable[str]) -> Header:
    headings = [cell[:_LONGEST_HEADING] for cell in cells]
    names = [re.sub(r"[\W_]", "", _REMARK.sub("", heading).lower()) for heading in headings]
    positions = {}
    for column, spellings in _NAMES.items():
        if found := next((name for name in spellings if name in names), None):
            positions[column] = names.index(found)
    remark = _REMARK.search(headings[positions["value"]]) if "value" in positions else None
    repeated = next((column for column, at in positions.items() if names.count(names[at]) > 1), "")
    unit, known = remark[1].strip() if remark else "", set(positions.values())
    others = [
        (" ".join(heading.split()), at)
        for at, heading in enumerate(headings)
        if at not in known and names[at] and not _OUTCOME.search(heading)
    ]
    return Header(positions, len(headings), unit, repeated, tuple(others[:_MOST_OTHERS]))
