"""The team's record after a year: its size, and what a fresh machine and a usual sync pay for it.

python -m tests.benchmarks.team_record [ISSUES_A_WEEK]
"""

import random
import re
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
from perftriage.core.desk.team.mirror import BRANCH, Mirror
from perftriage.core.home import Home
from perftriage.core.model.deed import Deed
from perftriage.core.model.evidence import Attempt, Blame, Conditions, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import CloseReason, Rule, WriteKind
from perftriage.core.store import facts, notes
from perftriage.core.team.entries import path_of
from tests.support.clock import START, FakeClock

REPO, WEEKS, SAMPLES = "demo/reports", 52, 30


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


def share(desk, numbers, chance):
    with desk.journal.transaction():
        for number in numbers:
            triage(desk, number, chance)
    status, seconds = timed(push_record, desk)
    assert status.sent and not status.error and not status.notices
    return seconds


def copies(samples, numbers, age, chance):
    """The samples' files under other numbers, with other hashes and dates. That is far quicker."""
    for number in numbers:
        text = samples[number % SAMPLES].replace(f'#{number % SAMPLES}"', f'#{number}"')
        for found in set(re.findall("[0-9a-f]{16,40}", text)):
            if not found.isdigit():
                text = text.replace(found, chance.randbytes(len(found) // 2).hex())
        yield (
            path_of(f"{REPO}#{number}"),
            text.replace(f"{START:.0f}", f"{START - age:.0f}").encode(),
        )


def main(issues_a_week):
    chance, clock = random.Random(1), FakeClock()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        record, clone = folder / "record.git", folder / "clone.git"
        git("init", "--bare", record)
        git("-C", record, "config", "receive.autoGc", "false")  # it would outlive the benchmark
        ann, bob = (desk_at(folder / who, record, clock) for who in ("ann", "bob"))
        share(ann, range(SAMPLES), chance)
        paths = (path_of(f"{REPO}#{number}") for number in range(SAMPLES))
        samples = [git("-C", record, "show", f"{BRANCH}:{path}") for path in paths]

        def grow(first, count, age):
            files = dict(copies(samples, range(first, first + count), age, chance))
            tip = git("-C", record, "rev-parse", BRANCH).strip()
            git(
                "-C",
                record,
                "update-ref",
                BRANCH,
                Mirror(record, "").commit(tip, files, "a", 0, ""),
            )

        for week in range(WEEKS):
            grow(SAMPLES + week * issues_a_week, issues_a_week, (WEEKS - week - 1) * 7 * DAY)
        size, last = megabytes(record.glob("objects/pack/*")), SAMPLES + WEEKS * issues_a_week
        git("clone", "--bare", "--shared", record, clone)
        status, first = timed(fetch_record, bob)
        assert not status.error and not status.notices
        print(f"{status.received:,} facts: {size:.0f} MB in git, ", end="")
        print(f"{megabytes(folder.glob('bob/journal.sqlite')):.0f} MB in a journal")
        print(f"A first fetch: {first:.1f} s")

        push_record(bob)
        _, bare = timed(git, "-C", clone, "fetch", record.as_uri(), BRANCH)
        _, idle = timed(lambda: push_record(bob, fetch_record(bob)))
        print(f"Nothing new: {idle:.3f} s, {idle / bare:.1f}x git fetch")
        grow(last, 50, 0)
        fetching = timed(fetch_record, bob)[1]
        pushing = share(bob, range(last + 50, last + 100), chance)
        print(f"50 issues: {fetching:.2f} s to fetch, {pushing:.2f} s to push")
        _, watch = timed(audit.closed_as_noise, bob, clock.now() - 30 * DAY)
        _, snoozes = timed(facts.SNOOZES.of_all, bob.journal)
        print(f"Reading a month's deeds: {watch:.3f} s; every snooze: {snoozes:.3f} s")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 350)
