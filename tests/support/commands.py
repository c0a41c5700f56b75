import json
import sys
from pathlib import Path
from typing import NamedTuple

PROGRAM = str(Path(sys.executable).with_name("perftriage"))


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)
