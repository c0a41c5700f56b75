"""What a released version stored opens whole in this one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.jobs import status
from perftriage.core.desk.jobs.profiles import profile_of
from perftriage.core.desk.jobs.run import work
from perftriage.core.home import Home
from perftriage.core.lab.requirements import current_setup
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.job import Commands
from perftriage.core.model.plan import Rule
from perftriage.core.store import facts
from perftriage.core.store.jobs import JobRecord
from tests.support.night import STEP, YOUNG

DUMP = Path(__file__).with_name("journal-format-1.sql")
REPO = "demo/perf-reports"


def load(path, dump=DUMP):
    connection = sqlite3.connect(path)
    connection.executescript(dump.read_text(encoding="utf-8"))
    return connection


@pytest.fixture
def desk(home_dir):
    home = Home.under(home_dir)
    home.config.write_text(f'[github]\napi_url = "https://api.github.invalid"\nissues = "{REPO}"\n')
    load(home.journal).close()
    return Desk(home)


def holds(now, then):
    """Whether everything that was stored is still there, beside any new fields."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then))
    return now == then


def test_every_record_is_read_whole(desk):
    journal, all_jobs = desk.journal, status.list_jobs(desk)[::-1]
    issues = [f"{REPO}#{number}" for number in (7433, 7439, 7424)]
    read = {
        "record FROM approvals ORDER BY id": audit.entries(desk),
        "record FROM evidence ORDER BY id": [
            record for key in issues for record in facts.evidence_of(journal, key)
        ],
        "request FROM jobs ORDER BY id": [job.request for job in all_jobs],
        "result FROM jobs ORDER BY id": [job.result for job in all_jobs],
        "record FROM job_launches WHERE job = 1 ORDER BY round, position": (
            JobRecord(journal, 1).runs()
        ),
        "record FROM job_notes WHERE job = 1 AND name = 'course'": [
            JobRecord(journal, 1).job_commits()
        ],
        "record FROM job_notes WHERE name = 'profile'": [profile_of(desk, all_jobs[1])],
        "record FROM decisions WHERE kind = 'staged'": [*facts.STAGED.of_all(journal).values()],
    }
    original = load(":memory:")

    for query, records in read.items():
        texts = (text for (text,) in original.execute(f"SELECT {query}"))
        stored = [json.loads(text.replace(',"bdn_json":""', "")) for text in texts]
        assert stored and holds(json.loads(msgspec.json.encode(records)), stored), query


def test_evidence_no_longer_quotes_a_failed_build(home_dir):
    said = 'the build failed: sign "zeus"'
    remark = f"The end abc1234 was skipped: {said}."
    with closing(load(Home.under(home_dir).journal)) as old, old:
        build = json.dumps({"commit": "abc1234", "seconds": 1, "problem": said})
        old.execute("INSERT INTO job_builds VALUES (NULL, 1, ?)", (build,))
        quoted = "json_set(record, '$.note', ?1, '$.remarks', json_array(?1))"
        old.execute(f"UPDATE evidence SET record = {quoted}", (remark,))
    desk = Desk(Home.under(home_dir))

    (record,) = (one for one in facts.evidence_of(desk.journal, f"{REPO}#7433") if one.job)

    assert {record.note, *record.remarks} == {remark.replace(said, "it could not be measured")}
    assert JobRecord(desk.journal, 1).problems() == [said]


def test_decisions_still_mean_the_same(desk):
    journal = desk.journal

    [override] = facts.OVERRIDES.of_issue(journal, f"{REPO}#7440").values()
    assert (override.verdict, override.note) == ("noise", "A known flake.")
    assert isinstance(facts.PICKED_RANGES.get(journal, f"{REPO}#7438"), CommitRange)
    assert facts.SNOOZES.of_all(journal) == {f"{REPO}#7443": 10}
    assert facts.GROUPINGS.of_all(journal) == {f"{REPO}#7436": ""}
    assert facts.MARKS.of_all(journal) == {f"{REPO}#7405": True}
    assert facts.UNSENT_TEXTS.get(journal, f"{REPO}#7405", "comment") == "Half a thought"
    assert len(facts.DISMISSED.of_all(journal)) == 1


def test_the_commands_read_it(desk, cli):
    assert [entry["state"] for entry in cli("log", "--json").json] == ["done", "done", "pending"]
    assert [job["kind"] for job in cli("jobs", "--json").json] == ["profile", "bisect"]
    assert f"{REPO}#7433" in cli("summary", "--all", "--since", "9999d").out


def test_a_night_of_format_1_gives_the_same_proposals_without_its_copies(night):
    world = night.world
    load(world.home.journal, DUMP.with_name("journal-format-1-after-a-night.sql")).close()
    world.file({f"Shop.Cart.Case{n}": STEP for n in range(4)})
    world.file({"Shop.Cart.Case0": STEP}, arch="arm64")
    closed, _ = (world.file({"Mail.Inbox.Sort": YOUNG}, arch=arch) for arch in ("x64", "arm64"))
    world.github.edit(closed, is_open=False, state_reason="not_planned")

    world.sync()

    desk = world.desk()
    proposed = {number: row.rule for number, row in world.rows().items()}
    assert proposed == {1: Rule.KNOWN_REGRESSION, 2: Rule.DUPLICATE, 4: Rule.NOT_REPRODUCED}
    stored = [facts.evidence_of(desk.journal, f"demo/reports#{number}") for number in (1, 2, 3, 4)]
    assert [len(records) for records in stored] == [2, 0, 1, 0]
    assert stored[0][0].job_token == JobRecord(desk.journal, 1).token()
    assert {record.conditions.setup for record in stored[0]} == {current_setup(desk.settings)}
    assert [record.attempt.kind for record in stored[0]] == ["bisect", "verify"]
    assert all(approval.token for approval in audit.entries(desk))


@pytest.mark.parametrize("wall_clock", [False, True])
def test_a_job_that_read_bdn_json_resumes_with_its_samples(lab, wall_clock):
    good, bad = lab.plant(100, 130)
    report = '{"Benchmarks": [{"FullName": "T", "Statistics": {"Mean": %s}}]}'
    run = f"printf '{report}' $(cat speed) >r.json; echo 7"
    request = {
        "kind": "verify",
        "range": {"baseline": good, "compare": bad},
        "clone": str(lab.clone),
        "test": "T",
        "commands": {"build": "", "run": run, "wall_clock": wall_clock, "bdn_json": "*.json"},
    }
    commits = {"commits": [{"sha": good}, {"sha": bad}]}
    kept = {"round": 0, "position": 0, "commit": good, "value": 101, "unit": "ns"}
    with closing(load(Home.under(lab.home).journal)) as old, old:
        old.execute(
            "INSERT INTO jobs SELECT 3, '', 'a1', ?, budget, '{}', NULL, 0, NULL, NULL, 0 "
            "FROM jobs WHERE id = 1",
            (json.dumps(request),),
        )
        old.execute("INSERT INTO job_notes VALUES (3, 'course', ?)", (json.dumps(commits),))
        old.execute("INSERT INTO job_launches VALUES (3, 0, 0, ?)", (json.dumps(kept),))
    desk = lab.desk()

    work(desk, "3")

    job = status.job_of(desk, 3)
    assert (job.request.commands, job.status) == (Commands(run=run, result="*.json"), "confirmed")
    assert {run.value for run in JobRecord(desk.journal, 3).runs()} - {None} == {100, 101, 130}
