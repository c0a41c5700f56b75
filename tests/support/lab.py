"""Real repositories and processes for the tests of jobs."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.jobs import control
from perftriage.core.desk.jobs.status import has_process, list_jobs
from perftriage.core.history.files.launch import read_launch
from perftriage.core.home import Home
from perftriage.core.lab.recipes.commands import OwnCommands
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import JobKind, JobState, Request


def git(folder, *arguments, text=None):
    identity = ("-c", "user.name=Demo", "-c", "user.email=demo@example.invalid")
    command = ["git", "-C", str(folder), *identity, *arguments]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def own_commands(commands, test="", **more):
    request = Request(JobKind.VERIFY, CommitRange("", ""), test=test, commands=commands, **more)
    return OwnCommands(request, read_launch)


def make_history(folder, values):
    """A commit for each value, which its file `speed` holds. Returns their hashes, oldest first."""
    original, commits = _history(tuple(map(str, values)))
    shutil.copytree(original.name, folder)
    return list(commits)


@cache
def _history(values):
    folder = (kept := TemporaryDirectory(prefix="perftriage-history-")).name
    git(folder, "init", "-q", "-b", "main", "--template=")
    stream = ""
    for number, value in enumerate(values):
        stream += f"commit refs/heads/main\ncommitter Demo <demo@example.invalid> {number} +0000\n"
        stream += f"data <<END\nChange [b]{number}\nEND\n"
        stream += f"M 644 inline speed\ndata <<END\n{value}\nEND\n\n"
    git(folder, "fast-import", "--quiet", text=stream)
    git(folder, "checkout", "-q", "main")
    return kept, git(folder, "rev-list", "--reverse", "main").split()


def commit_speed(lab, speed, *parents, author="Demo"):
    blob = git(lab.clone, "hash-object", "-w", "--stdin", text=f"{speed}\n")
    tree = git(lab.clone, "mktree", text=f"100644 blob {blob}\tspeed\n")
    options = [word for parent in parents for word in ("-p", parent)]
    return git(lab.clone, "-c", f"user.name={author}", "commit-tree", tree, *options, "-m", "@all")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def processes():
    listing = subprocess.check_output(["ps", "-A", "-ww", "-o", "pid=,stat=,args="], text=True)
    rows = (line.split(None, 2) for line in listing.splitlines())
    return {int(row[0]): row[-1] for row in rows if not row[1].startswith("Z")}


def is_running(pid):
    return int(pid) in processes()


class Lab:
    """A repository, a tally of the launches, and a way to hold one of them."""

    def __init__(self, folder, home):
        self.folder = folder
        self.home = home
        self.clone = folder / "my clone"
        self.commits = []

    def plant(self, *values):
        self.commits = make_history(self.clone, values)
        return self.commits

    def with_home(self, name):
        """Another user's console, on the same machine and repository."""
        other = Lab(self.folder, self.folder / name)
        other.commits = self.commits
        other.home.mkdir()
        other.configure("")
        return other

    def configure(self, text):
        (self.home / "config.toml").write_text(f'profile = "none"\n{text}')

    def desk(self):
        return Desk(Home.under(self.home))

    def path(self, name):
        return shlex.quote(str(self.folder / name))

    def lines(self, name):
        path = self.folder / name
        return path.read_text().splitlines() if path.exists() else []

    def tallied(self, name="runs"):
        return f"echo $PERFTRIAGE_COMMIT >>{self.path(name)}"

    def hanging_at(self, launch):
        """That launch hangs, with a child and a grandchild in a session of its own."""
        escape = "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"
        return (
            f"{self.tallied()}; if [ $(wc -l <{self.path('runs')}) -eq {launch} ]; then "
            f"exec >>{self.path('pids')}; echo $$; sleep 600 & echo $!; "
            f"python3 -c '{escape}' & wait; fi; cat speed"
        )

    def hung(self):
        """The process ids of the hanging launch, once it hangs."""
        wait_for(lambda: len(self.lines("pids")) == 3)
        return self.lines("pids")

    def arguments(self, run="cat speed", *more):
        good, bad = self.commits[0], self.commits[-1]
        return ("--clone", self.clone, "--good", good, "--bad", bad, "--run", run, "--json", *more)

    def workers(self):
        marks = ('"task":"job"', f'"{self.home}"')
        return [pid for pid, args in processes().items() if all(mark in args for mark in marks)]

    def crash(self):
        for pid in self.workers():
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        wait_for(self.is_idle)

    def is_idle(self):
        """A killed process leaves the list of processes a moment before it frees its lock."""
        desk = self.desk()
        return not self.workers() and not any(has_process(desk, job.id) for job in list_jobs(desk))

    def stop(self):
        if Path(self.home / "journal.sqlite").exists():
            desk = self.desk()
            for job in list_jobs(desk):
                if job.state is JobState.RUNNING and self.workers():
                    control.cancel(desk, job.id)
                    list(control.follow(desk, job.id))


@pytest.fixture
def lab(tmp_path, home_dir, monkeypatch):
    monkeypatch.setenv("PERFTRIAGE_QUEUE_DIR", str(tmp_path / "queue"))
    made = Lab(tmp_path, home_dir)
    made.configure("")
    yield made
    made.stop()
