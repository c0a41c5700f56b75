"""Crashes, cancelling, and sharing a machine."""

import signal
import subprocess

from perftriage.core.desk.jobs.status import job_of
from tests.support.commands import PROGRAM
from tests.support.lab import is_running, wait_for


def test_a_killed_job_resumes_without_measuring_again(cli, lab):
    commits = lab.plant(100, 100, 130, 130)
    arguments = lab.arguments(lab.hanging_at(6), "--build", lab.tallied("builds"))
    assert cli("bisect", *arguments, "--detach").json["state"] == "running"
    orphans = lab.hung()

    lab.crash()

    wait_for(lambda: not any(map(is_running, orphans)))
    (stopped,) = cli("jobs", "--json").json
    assert (stopped["state"], stopped["runs"]) == ("interrupted", 5)
    done = cli("bisect", *arguments).json
    assert (done["job"], done["culprits"]) == (1, [commits[2]])
    assert done["runs"] == len(lab.lines("runs")) - 1
    assert len(lab.lines("builds")) == len(set(lab.lines("builds")))


def test_ctrl_c_leaves_the_job_and_cancel_stops_its_whole_tree(cli, lab):
    lab.plant(100, 130)
    command = [PROGRAM, "verify", *map(str, lab.arguments(lab.hanging_at(3)))]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as follower:
        tree = lab.hung()
        follower.send_signal(signal.SIGINT)
        assert "Job 1 keeps running" in follower.communicate()[1]
    assert all(map(is_running, tree))

    assert cli("jobs", "cancel", 1, "--json").json["outcome"] == "cancelled"

    wait_for(lambda: not any(map(is_running, tree)), seconds=10)
    assert cli("jobs", "follow", 1).status == 1
    done = cli("jobs", "resume", 1, "--json").json
    assert (done["outcome"], done["runs"]) == ("confirmed", len(lab.lines("runs")) - 1)


def test_another_console_waits_for_the_machine_even_to_build(cli, lab, monkeypatch):
    lab.plant(100, 130)
    cli("verify", *lab.arguments(lab.hanging_at(1)), "--detach")
    lab.hung()
    other = lab.with_home("other")
    monkeypatch.setenv("PERFTRIAGE_HOME", str(other.home))
    cli("verify", *other.arguments("cat speed", "--build", lab.tallied("builds")), "--detach")
    desk = other.desk()
    wait_for(lambda: "Waiting for other" in job_of(desk, 1).progress.activity)
    assert lab.lines("builds") == []

    lab.crash()

    assert cli("jobs", "follow", 1, "--json").json["outcome"] == "confirmed"
    monkeypatch.setenv("PERFTRIAGE_HOME", str(lab.home))
    assert cli("jobs", "cancel", 1, "--json").json["outcome"] == "cancelled"
