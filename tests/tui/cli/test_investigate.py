"""A night from end to end, in real processes."""

import os
import signal

from perftriage.core.desk.jobs.status import list_jobs
from tests.support.lab import make_history, processes, wait_for
from tests.support.night import FIRST, SECOND, STEP, YOUNG, Night
from tests.support.results import rows_of, stepping, table, write


def test_a_killed_night_goes_on_and_measures_nothing_twice(cli, served_world, lab, monkeypatch):
    night = Night(served_world, lab, monkeypatch)
    night.culprits = {"A.One": FIRST, "A.Two": FIRST, "B.Other": SECOND}
    served_world.file({"A.One": STEP, "A.Two": STEP, "B.Other": STEP})
    served_world.file({"A.One": STEP, "A.Two": STEP}, arch="arm64")
    served_world.file({"C.Doubt": YOUNG})
    served_world.file({"D.Broken": STEP})
    hang = f"[ $(wc -l <{lab.path('runs')}) -ne 9 ] || sleep 600"
    night.configure(f"{lab.tallied()}; {hang}; {night.script()}")

    assert cli("investigate", "--detach").status == 0
    wait_for(lambda: len(lab.lines("runs")) == 9)
    marks = ('"task":"investigation"', f'"{lab.home}"')
    (pid,) = (pid for pid, words in processes().items() if all(mark in words for mark in marks))
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: cli("investigate", "--status", "--json").json["state"] == "interrupted")

    done = cli("investigate", "--json")
    assert (done.status, done.json["ending"]) == (0, "done")
    states = {one["issue"].partition("#")[2]: one["state"] for one in done.json["issues"]}
    assert states == {"1": "measured", "2": "measured", "3": "measured", "4": "unsettled"}
    jobs = list_jobs(served_world.desk())
    assert len(lab.lines("runs")) == sum(job.progress.runs for job in jobs) + 1  # the one that hung
    assert len({job.request for job in jobs}) == len(jobs)
    found = {(job.request.test[0], c.sha) for job in jobs for c in job.result.culprits}
    assert found == {("A", night.commits[FIRST]), ("B", night.commits[SECOND])}
    of_class = [j.request for j in jobs if j.request.test[0] == "A" and j.request.kind.is_search]
    assert sorted(request.test for request in of_class) == ["A.One", "A.Two"]  # not for each issue
    assert sorted(request.kind for request in of_class) == ["bisect", "verify"]
    rules = {plan["number"]: plan["rule"][:2] for plan in cli("plan", "--json").json}
    assert [rules[number] for number in (1, 2, 3)] == ["R4", "R3", "R9"]
    assert len(cli("list", "--json").json) == 4 and cli("log", "--json").json == []


def test_a_draft_is_investigated_in_its_scans_clone_with_no_repository(cli, lab, home_dir):
    commits = make_history(lab.clone, [100] * 41 + [130] * 39)
    results = write(
        home_dir / "results.csv",
        table(rows_of("total", stepping(20, 10), "ms", commits[::4][1:] + commits[-1:])),
    )
    write(home_dir / "config.toml", 'profile = "none"\n[lab]\nrun = "echo $(cat speed) ms"\n')
    (step,) = cli("scan", str(results), "--clone", str(lab.clone), "--json").json

    done = cli("investigate", "--json")
    assert (done.status, done.json["issues"][0]["state"]) == (0, "measured")
    assert commits[41] in str(cli("report", step["draft"], "--json").json)
    assert step["draft"] in cli("plan").out and step["draft"] in cli("summary").out
