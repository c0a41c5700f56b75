"""The team's record after a year: its size, and what a fresh machine and a usual sync pay for it.

python -m tests.benchmarks.team_record [ISSUES_A_WEEK]
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.team.exchange import fetch_record, push_record
from perftriage.core.desk.team.mirror import BRANCH
from perftriage.core.home import Home
from perftriage.core.model.deed import Deed
from perftriage.core.model.evidence import Attempt, Blame, Conditions, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Rule, WriteKind
from perftriage.core.store import facts, notes
from tests.support.clock import FakeClock

REPO, WEEKS = "demo/reports", 52


def desk_at(folder, record, clock):
    folder.mkdir()
    (folder / "config.toml").write_text(f'[team]\nrecord = "{record.as_uri()}"\n')
    desk = Desk(Home.under(folder), repo=REPO, clock=clock)
    notes.LOGIN.put(desk.cache, audit.origin(desk), "demo-ann")  # so that GitHub is not asked
    return desk


def triage(desk, number, chance):
    """Every issue is closed with five tests. A third are measured thrice, and a tenth snoozed."""
    key, journal, now = f"{REPO}#{number}", desk.journal, desk.clock.now()
    token, good, bad = (chance.randbytes(size).hex() for size in (12, 20, 20))
    tests = tuple(f"Shop.Class{chance.randrange(900)}.Method{n}(Size: 512)" for n in range(5))
    measured = Evidence(
        Level.MEASURED,
        Finding.CULPRIT,
        commit=Blame(bad, "Rework the buffering of streams", number, ("demo-dev",)),
        range=CommitRange(good, bad),
        note=f"{bad[:7]} made it 20% slower (19% to 21%), which explains all of the filed change.",
        at=now,
        host="box",
        platform="Linux/x64",
        runs=40,
        conditions=Conditions(token[:16]),
        attempt=Attempt("bisect"),
        job_token=token,
    )
    for test in tests[: 3 * (number % 3 == 0)]:
        facts.add_evidence(journal, key, replace(measured, test=test, share=chance.random()))
    if number % 10 == 0:
        facts.SNOOZES.put(journal, key, 20)
        facts.SNOOZED_AS.put(journal, key, Verdict.UNCLEAR)
    did = dict.fromkeys((WriteKind.COMMENT, WriteKind.REMOVE_LABEL, WriteKind.CLOSE), now)
    deed = Deed(token, key, "demo-ann", now, Rule.NOISE, Verdict.NOISE, "It is noise.", did, True)
    facts.DEEDS.put(journal, key, replace(deed, close_reason=CloseReason.NOT_PLANNED), token)
    facts.CLOSED_TESTS.put(journal, key, {"ubuntu 22.04 x64 DemoQueue RunKind:micro": tests})


def cpu():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(work, *arguments):
    """Its result, and its CPU seconds with those of git on both sides."""
    began = cpu()
    return work(*arguments), cpu() - began


def git(*arguments):
    return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True).stdout


def megabytes(paths):
    return sum(path.stat().st_size for path in paths) / 1e6


def main(issues_a_week):
    chance, clock = random.Random(1), FakeClock()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record = folder / "record.git"
        git("init", "--bare", record)
        ann, bob = (desk_at(folder / who, record, clock) for who in ("ann", "bob"))

        def work(first, count):
            with ann.journal.transaction():
                for number in range(first, first + count):
                    triage(ann, number, chance)
            status, seconds = timed(push_record, ann)
            assert status.sent and not status.error and not status.notices
            return seconds

        for week in range(WEEKS):
            clock.sleep(7 * DAY)
            work(week * issues_a_week, issues_a_week)
        git("-C", record, "gc", "--quiet")
        size = megabytes(record.glob("objects/pack/*"))
        _, clone = timed(git, "clone", "-b", BRANCH.split("/")[-1], record.as_uri(), folder / "c")
        status, first = timed(fetch_record, bob)
        bob.journal.close()
        print(f"{status.received:,} facts: {size:.0f} MB in git, ", end="")
        print(f"{megabytes(folder.glob('bob/journal*')):.0f} MB in a journal")
        print(f"A first fetch: {first:.1f} s, {first / clone:.1f}x git clone")

        _, bare = timed(git, "-C", folder / "c", "fetch")
        _, idle = timed(lambda: push_record(bob, fetch_record(bob)))
        print(f"Nothing new: {idle:.3f} s, {idle / bare:.1f}x git fetch")
        pushing = work(WEEKS * issues_a_week, 50)
        print(f"50 issues: {pushing:.2f} s to push, {timed(fetch_record, bob)[1]:.2f} s to fetch")
        _, watch = timed(audit.closed_as_noise, bob, clock.now() - 30 * DAY)
        _, snoozes = timed(facts.SNOOZES.of_all, bob.journal)
        print(f"Reading a month's deeds: {watch:.3f} s; every snooze: {snoozes:.3f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 350)
