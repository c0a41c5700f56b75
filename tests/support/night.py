"""A repository of reports whose commits exist, so that its issues can be measured."""

import json

import pytest

from perftriage.core.desk.investigation import control
from perftriage.core.desk.investigation.run import investigate
from perftriage.core.desk.investigation.status import investigation_status
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import fresh_assessment
from perftriage.core.desk.jobs import run as job_runner
from perftriage.core.desk.jobs.control import open_job
from perftriage.core.desk.jobs.prepare import prepare_issue
from perftriage.core.desk.jobs.status import job_of
from perftriage.core.lab.protocols import Platform
from perftriage.core.model.investigation import Orders
from perftriage.core.model.job import Run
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


class TableHost:
    min_round, warms_up = 1, False

    def __init__(self, night, name, test, observer):
        self.night, self.name, self.test, self.observer = night, name, test, observer

    def open(self):
        self.night.on_open(self.name)
        return Platform("Linux", "x64")

    def built(self, recipe):
        return ()

    def measure(self, recipe, round_):
        for position, commit in round_.launches:
            self.night.runs.append((self.name, self.test))
            value = self.night.time_of(self.test, commit)
            seconds = self.night.seconds.get(self.test, 0.0)
            self.observer.ran(Run(round_.number, position, commit, value, "ns", seconds=seconds))

    def cancel(self): ...

    def close(self): ...


@pytest.fixture(name="night")
def tabled_night(world, lab, monkeypatch):
    def host_for(desk, name, clone, token, observer):
        return TableHost(made, name, job_of(desk, observer.record.id).request.test, observer)

    made = Night(world, lab, monkeypatch)
    made.runs, made.seconds, made.on_open = [], {}, lambda name: None
    made.configure()
    monkeypatch.setattr(job_runner, "host_for", host_for)
    monkeypatch.setattr(control, "spawn", lambda *_, **__: None)
    return made


def issue_of(night, ref):
    return fresh_assessment(night.world.desk(), str(ref))


def plan_of(night, ref):
    return propose(night.world.desk(), issue_of(night, ref))


def measure(night, ref, kind):
    """One job, as a person would start it."""
    desk = night.world.desk()
    job, _ = open_job(desk, prepare_issue(desk, issue_of(night, ref), kind))
    job_runner.work(desk, str(job))
    return job_of(desk, job)


def spend(night, **orders):
    desk = night.world.desk()
    control.start_investigation(desk, Orders(whole_queue=True, **orders))
    investigate(desk)
    return investigation_status(desk).record
