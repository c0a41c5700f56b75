"""A picture of each screen on the demo. Refresh them with `pytest --snapshot-update`."""

import itertools
import random
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.writes import apply, approve, stage
from perftriage.core.home import Home
from perftriage.core.model import job, profile
from perftriage.core.model.investigation import Ending, Investigation, IssueState, Orders
from perftriage.core.model.judgement import Effect
from perftriage.core.sandbox.demo import places
from perftriage.core.store.investigation import INVESTIGATIONS
from perftriage.core.store.jobs import JobRecord, add_job
from tests.support.clock import FakeClock
from tests.support.console import console, demo_desk
from tests.support.demo import copy_sandbox

pytestmark = pytest.mark.anyio
THREAD_POOL = f"{places.ISSUES}#7433"
OPEN = ("j", "enter")
# name: (keys, text that shows when the screen is complete)
SCREENS = {
    "queue": (("j",), "simulated data"),
    "tests": (OPEN, "compare, step"),
    "histogram": ((*OPEN, "d"), "before│"),
    "commits": ((*OPEN, "]"), "SpinCount"),
    "diff": ((*OPEN, "]", "enter"), "@@"),
    "jobs": ((*OPEN, "]", "]"), "culprit"),
    "launch": (("j", "b"), "Cost"),
    "investigate": (("I",), "Cost"),
    "night": (("J",), "issues measured"),
    "profile": (("J", "P"), "Self time"),
    "actions": (("/", *"#7403", "enter", "enter", "[", "["), "as it will read"),
    "thread": ((*OPEN, "["), "Second opinion"),
    "review": (("N", "R"), "Text of 1"),
    "wall": (("H", "l"), "% real"),
    "resolution": (("j", "x"), "by design"),
    "outbox": (("W",), "done"),
    "help": (("?",), "Keys that work here"),
    "palette": ((":",), "Do what?"),
}


class Svg(SingleFileSnapshotExtension):
    file_extension = "svg"
    _write_mode = WriteMode.TEXT

    @classmethod
    def dirname(cls, *, test_location):
        # A path with ".." in it makes syrupy take every picture for an unused one.
        return str(Path(__file__).resolve().parents[2] / "snapshots" / test_location.basename)


def portable(svg):
    """With no web font to fetch, no id that differs from run to run, and its spaces kept."""
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return re.sub(r"terminal-\d+", "terminal", svg).replace("<svg ", '<svg xml:space="preserve" ')


def finished_bisection(desk):
    """Made-up samples, since a real run is never the same twice."""
    test = assessment_of(desk, THREAD_POOL).worst_test
    commits = CommitSource.of_code(desk).commits(test.range)
    line = [job.Revision(test.range.baseline), *(job.Revision(c.sha, c.title) for c in commits)]
    blamed = next(at for at, commit in enumerate(line) if commit.title.startswith("Reapply"))
    request = job.Request(
        job.JobKind.BISECT,
        test.range,
        test=test.filed.name,
        issue=THREAD_POOL,
        test_id=test.filed.id,
    )
    now, dice = desk.clock.now(), random.Random(1)
    number = add_job(
        desk.journal, request, job.Budget(400, 40, 3600), job.JobCommits(tuple(line)), now
    )
    record, standings = JobRecord(desk.journal, number), {}
    for at in sorted({0, blamed - 1, blamed, (blamed + len(line)) // 2, len(line) - 1}):
        side = job.Side.GOOD if at < blamed else job.Side.BAD if at > blamed else job.Side.CULPRIT
        standings[line[at].sha] = job.CommitStatus(side, float(at == blamed))
        for turn in range(5):
            value = dice.gauss(8700 if at >= blamed else 3480, 150)
            record.add_run(job.Run(turn, at, line[at].sha, value, "ns"))
    record.keep_standings(standings)
    record.set_progress(job.JobProgress("", 1.0, runs=5 * len(standings), builds=len(standings)))
    culprit = job.Culprit(line[blamed].sha, line[blamed].title, Effect(150, 144, 156), 0.99)
    summary = f"{culprit.sha[:7]} made it 150% slower."
    record.finish(job.Result(job.Outcome.CULPRIT, summary, (culprit,)), now)


def stopped_investigation(desk):
    states = [IssueState.MEASURED] * 4 + [IssueState.QUEUED] * 9 + [IssueState.NO_HOST]
    issues = {f"{places.ISSUES}#{number}": state for number, state in enumerate(states, 7433)}
    now = desk.clock.now()
    night = Investigation(
        Orders(), now - 600, ended_at=now, ending=Ending.STOPPED, issues=issues, jobs={1: 0}
    )
    INVESTIGATIONS.put(desk.journal, places.ISSUES, night)


def finished_profile(desk):
    """Made-up times, in milliseconds."""

    def change(good, bad):
        spreads = (profile.Spread(time * 1e6, time * 2e4) for time in (good, bad))
        return profile.Change(*spreads, noise=good * 6e4)

    times = {
        "LowLevelLifoSemaphore.Wait": (61, 274),
        "Thread.SpinWait": (38, 96),
        "SharedArrayPool.Rent": (52, 53),
        "SharedArrayPool.Return": (29, 28),
    }
    functions = tuple(
        profile.Function(name, "CoreLib", change(*pair), touched=name.startswith("LowLevel"))
        for name, pair in times.items()
    )
    test, now = assessment_of(desk, THREAD_POOL).worst_test, desk.clock.now()
    request = job.Request(
        job.JobKind.PROFILE,
        test.range,
        test=test.filed.name,
        issue=THREAD_POOL,
        test_id=test.filed.id,
    )
    ends = job.JobCommits((job.Revision(test.range.baseline), job.Revision(test.range.compare)))
    record = JobRecord(
        desk.journal, add_job(desk.journal, request, job.Budget(18, 2, 600), ends, now)
    )
    record.remember(profile.PROFILE_NOTE, profile.Profile(8, change(180, 451), functions))
    summary = "Most of the added time is in LowLevelLifoSemaphore.Wait."
    record.finish(job.Result(job.Outcome.CONFIRMED, summary), now)


@pytest.fixture(scope="module")
def synced_demo(tmp_path_factory):
    desk = demo_desk(tmp_path_factory.mktemp("pictures"), FakeClock())
    desk.cache.close()
    desk.journal.close()
    return desk.home


@pytest.mark.parametrize(
    ("name", "size"),
    [*itertools.product(SCREENS, ("80x24", "140x40")), ("queue", "160x40")],  # the README's
)
async def test_screen(name, size, synced_demo, tmp_path, clock, snapshot):
    home = Home.under(tmp_path / "demo", True)
    shutil.copytree(synced_demo.data_dir, home.data_dir, ignore=shutil.ignore_patterns("sandbox"))
    clones = (places.CODE_CLONE, places.BENCHMARKS_CLONE)
    copy_sandbox(synced_demo.sandbox, home.sandbox, shared=("pages", *clones))
    home.config.write_text(home.config.read_text().replace(shlex.quote(sys.executable), "python3"))
    desk = Desk(home, clock=clock)
    if name == "profile":
        finished_profile(desk)
    if name in ("jobs", "night"):
        finished_bisection(desk)
    if name == "night":
        stopped_investigation(desk)
    if name == "outbox":
        keys = [f"{places.ISSUES}#{number}" for number in (7403, 7404, 7429)]
        stage.stage_proposals(desk, keys)
        approve.approve(desk, [propose(desk, assessment_of(desk, key)) for key in keys])
        apply.apply(desk)
    keys, text = SCREENS[name]

    async with console(desk, tuple(map(int, size.split("x")))) as screen:
        for key in keys:
            await screen.press(key)
        await screen.until(text)
        await screen.idle()
        picture = screen.app.export_screenshot(simplify=True)

    assert portable(picture) == snapshot.use_extension(Svg)
