"""A repository of reports whose commits exist, so that its issues can be measured."""

import json

from tests.support import world
from tests.support.lab import make_history

_PER_POINT = 4  # commits
FIRST, SECOND = ((world.FILED - 1) * _PER_POINT + offset for offset in (2, 4))  # in the range
STEP, YOUNG = world.values("step"), world.values("step", later=1)


class Night:
    """Each commit's file `speed` holds its number. A test in `culprits` slows from that one on."""

    def __init__(self, reports, lab, monkeypatch):
        self.world, self.lab = reports, lab
        self.commits = make_history(lab.clone, range(len(STEP) * _PER_POINT))
        self.culprits = {}
        monkeypatch.setattr(world, "sha", lambda at: self.commits[_PER_POINT * (at != "b" and at)])

    def configure(self, run="false", more='platforms = ["*"]'):
        lab = f"run = {json.dumps(run)}\n{more}\n"
        self.world.configure(f'{lab}[code]\nclone = "{self.lab.clone}"\n', self.world.origin)

    def script(self):
        """Prints the test's time at the commit. A test called Broken fails."""
        cases = "".join(f"{name}) from={at};; " for name, at in self.culprits.items())
        return (
            f"read at <speed; case $PERFTRIAGE_TEST in {cases}*Broken) exit 1;; *) from=9999;; "
            "esac; echo $((at >= from ? 130 : 100)) ns"
        )

    def time_of(self, test, commit):
        return 130 if self.commits.index(commit) >= self.culprits.get(test, 9999) else 100
