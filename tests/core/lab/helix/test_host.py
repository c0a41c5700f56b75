"""Jobs on a fake Helix, whose machines differ in speed by more than the regression."""

import os
import signal
from collections import defaultdict

import httpx
import pytest
from filelock import FileLock

from perftriage.core.desk.jobs import control
from perftriage.core.desk.jobs.prepare import prepare_range
from perftriage.core.desk.jobs.status import lock_path
from perftriage.core.model.job import Commands, JobKind, Outcome
from perftriage.core.store.jobs import JobRecord
from tests.support.fleet import ARCH, TIMED
from tests.support.helix import MACHINES, PUBLIC_QUEUE, QUEUE, SIGNATURE, TOKEN, refusal
from tests.support.lab import wait_for


def verify(fleet, run=TIMED, **more):
    if not fleet.lab.commits:
        fleet.plant(100, 130)
    return fleet.start(JobKind.VERIFY, run=run, **more)


def assert_no_secret_is_kept(fleet):
    kept = [path for path in fleet.lab.home.rglob("*") if path.is_file()]
    for content in (*(path.read_bytes() for path in kept), *fleet.storage.blobs.values()):
        assert TOKEN.encode() not in content
    assert not [path for path in kept if SIGNATURE.encode() in path.read_bytes()]
    elsewhere = (*fleet.storage.requests, *fleet.cache.requests)
    assert not any(TOKEN in f"{request.url}{request.headers.raw}" for request in elsewhere)


def test_own_commands_find_the_culprit_across_machines(cli, fleet, lab):
    commits = fleet.plant(*[100] * 7, *[130] * 5)
    fleet.helix.shows_running, fleet.helix.fates = True, ["run", "twice"]
    build = 'test "$(git rev-parse HEAD)" = "$PERFTRIAGE_COMMIT" && cp speed built'

    done = cli("bisect", *lab.arguments(TIMED, "--build", build, "--host", "fleet")).json

    assert (done["outcome"], done["culprits"]) == ("culprit", [commits[7]])
    machines = defaultdict(set)
    for launch in fleet.runs():
        machines[launch.round].add(launch.machine)
    jobs = list(fleet.helix.jobs.values())
    assert list(machines.values()) == [{job.machine} for job in jobs]
    assert {job.machine for job in jobs} == set(MACHINES)
    assert [(r["id"], r["state"]) for r in done["remote"]] == [(j.name, "finished") for j in jobs]
    assert done["builds"] == len({launch.commit for launch in fleet.runs()})
    assert f"{jobs[0].name}  finished  quick-1" in cli("jobs", "follow", 1).out
    assert f"{jobs[0].name}: running" in fleet.log()
    assert_no_secret_is_kept(fleet)


def test_a_damaged_download_is_never_submitted(fleet):
    for commit in fleet.plant(100, 130):
        fleet.cache.archives[commit, "coreclr", ARCH] = b"<html>"
    result = fleet.start().result
    assert result.outcome is Outcome.FAILED and "not a whole .tar.gz" in result.summary
    assert not fleet.helix.jobs


def test_equal_commits_on_unequal_machines_do_not_differ(fleet):
    fleet.plant(100, 100, 100)
    assert fleet.start(run=TIMED).result.outcome is Outcome.NOT_REPRODUCED


@pytest.mark.parametrize(
    ("more", "problem"),
    [
        ({"build": "cp speed built; grep -q '[03]0' speed"}, "the build exited with status 1"),
        ({"run": f"grep -q 115 speed && exit 125; {TIMED}"}, "the run asked to skip it"),
        ({"run": f"grep -q 115 speed && sleep 600; {TIMED}"}, "the run timed out"),
    ],
)
def test_a_commit_that_cannot_be_measured_is_skipped(fleet, more, problem):
    commits = fleet.plant(100, 115, 130)
    fleet.configure("lab.run_timeout_minutes = 0.03" if "timed" in problem else "")
    assert fleet.start(**{"run": TIMED, **more}).result.outcome is Outcome.NARROWED
    tries = 2 if "timed" in problem else 1  # one timeout may be a hiccup
    assert fleet.log().count(f"{commits[1][:7]}: {problem}") == tries


def test_a_stray_failure_of_a_later_build_keeps_the_commit(fleet, lab):
    commits = fleet.plant(100, 100, 130)
    build = f"{lab.tallied('builds')}; [ $(wc -l <{lab.path('builds')}) != 3 ] && cp speed built"
    result = fleet.start(run=TIMED, build=build).result
    assert [culprit.sha for culprit in result.culprits] == [commits[2]]
    assert fleet.log().count("the build exited") == 1


def test_lost_answers_and_passing_errors_make_one_job(fleet):
    not_ready = refusal(400, "Provided Job List Uri is not accessible")
    fleet.storage.lost_answers = 1
    fleet.helix.faults = {
        "POST jobs": [not_ready, "lost answer", httpx.Response(503)],
        "GET jobs/.*/details": [httpx.Response(502)] * 8,  # longer than one call tries
    }
    assert verify(fleet).result.outcome is Outcome.CONFIRMED
    assert len(fleet.helix.jobs) == 1 and fleet.helix.count("POST jobs") == 4


def test_a_job_without_results_is_submitted_again_but_not_for_ever(fleet):
    fleet.helix.fates = ["dead letter"] * 4
    failed = verify(fleet)
    assert failed.result.outcome is Outcome.FAILED and "left no results" in failed.result.summary
    assert len(fleet.helix.jobs) == 3 and "The disk is full" in fleet.log()

    resumed = control.resume(fleet.desk(), 1)
    assert resumed.result.outcome is Outcome.CONFIRMED
    assert [job.state for job in resumed.progress.remote] == ["no results"] * 4 + ["finished"]
    assert_no_secret_is_kept(fleet)


def test_a_job_that_helix_gives_up_on_fails_with_its_words(fleet):
    fleet.helix.fates = ["error"]
    result = verify(fleet).result
    assert result.outcome is Outcome.FAILED and "Cannot read http" in result.summary
    assert_no_secret_is_kept(fleet)


def test_a_job_that_waits_past_the_deadline_is_cancelled(fleet):
    fleet.configure("lab.helix.deadline_minutes = 3")
    fleet.helix.fates = ["hold"]
    result = verify(fleet).result
    assert result.outcome is Outcome.FAILED and "still waiting after 3m" in result.summary
    (job,) = fleet.helix.jobs.values()
    assert job.cancelled and fleet.helix.count(f"GET jobs/{job.name}/details") <= 180 / 20 + 2


def test_a_signature_goes_only_to_the_storage(fleet):
    fleet.helix.link_origin = fleet.cache_url
    result = verify(fleet).result
    assert result.outcome is Outcome.FAILED and "outside its storage" in result.summary
    assert not fleet.cache.requests
    assert_no_secret_is_kept(fleet)


@pytest.mark.parametrize(
    ("token", "remedy"), [("", "Set HELIX_TOKEN"), ("old", "Renew HELIX_TOKEN")]
)
def test_a_missing_or_refused_token_names_the_remedy(fleet, monkeypatch, token, remedy):
    monkeypatch.setenv("HELIX_TOKEN", token)
    assert remedy in verify(fleet).result.summary


@pytest.mark.parametrize(("queue", "token"), [(PUBLIC_QUEUE, "old"), (QUEUE, TOKEN), (QUEUE, "")])
def test_a_public_queue_gets_a_creator_and_no_token(fleet, monkeypatch, queue, token):
    monkeypatch.setenv("HELIX_TOKEN", token)
    fleet.helix.queues[queue], fleet.helix.public = ("linux", ARCH), {queue}
    fleet.configure(f'hosts.public.helix_queue = "{queue}"')

    assert verify(fleet, host="public").result.outcome is Outcome.CONFIRMED

    assert not any("Authorization" in request.headers for request in fleet.helix.requests[1:])


def test_an_internal_queue_gets_no_anonymous_upload(fleet, monkeypatch):
    monkeypatch.delenv("HELIX_TOKEN")
    fleet.helix.public = {PUBLIC_QUEUE}
    assert "Set HELIX_TOKEN" in verify(fleet).result.summary
    assert not fleet.storage.requests


@pytest.fixture
def azure_cli(fleet, tmp_path, monkeypatch):
    """A stand-in for `az`, which gives a new token for the scope each time."""
    (program := tmp_path / "azure" / "az").parent.mkdir()
    program.write_text(f'#!/bin/sh\necho >>"$0.log"; echo "{TOKEN}-$4-$(wc -l <"$0.log")"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    fleet.configure('lab.helix.entra_scope = "demo/.default"')
    return program


def test_an_entra_token_is_renewed_when_a_job_outlasts_it(fleet, azure_cli):
    first, second = (f"Bearer {TOKEN}-demo/.default-{number}" for number in (1, 2))
    fleet.helix.authorizations = {first, second}
    fleet.helix.faults["POST jobs"] = [lambda: fleet.helix.authorizations.remove(first)]

    assert verify(fleet).result.outcome is Outcome.CONFIRMED

    assert {one.headers["Authorization"] for one in fleet.helix.requests} == {first, second}
    assert_no_secret_is_kept(fleet)


@pytest.mark.parametrize("signed_in", [True, False])
def test_a_failed_entra_sign_in_names_the_remedy(fleet, azure_cli, signed_in):
    if not signed_in:
        azure_cli.write_text("#!/bin/sh\nexit 1\n")
    assert "az login" in verify(fleet).result.summary
    assert len(fleet.helix.requests) == (2 if signed_in else 0)


def test_a_windows_queue_gets_no_work(fleet):
    fleet.helix.queues[QUEUE] = ("windows", "AMD64")
    assert "Windows" in verify(fleet).result.summary
    assert fleet.start().result.outcome is Outcome.UNSUPPORTED
    assert not fleet.storage.requests


def start_held(cli, fleet):
    fleet.plant(100, 130)
    fleet.helix.fates = ["hold"]
    arguments = fleet.lab.arguments(TIMED, "--build", "cp speed built", "--host", "fleet")
    cli("verify", *arguments, "--detach")


@pytest.mark.parametrize("moment", ["POST jobs", "GET jobs/.*/details"])
def test_a_killed_job_reattaches_without_submitting_again(cli, served_fleet, lab, moment):
    helix, killed = served_fleet.helix, []

    def kill():
        for pid in lab.workers():
            os.kill(pid, signal.SIGKILL)
        killed.append(moment)

    helix.faults = {moment: [kill]}
    start_held(cli, served_fleet)
    wait_for(lambda: helix.jobs)
    (job,) = helix.jobs.values()
    wait_for(lambda: killed and lab.is_idle())
    job.fate = "run"
    assert served_fleet.job().result is None

    done = cli("jobs", "resume", 1, "--json").json

    assert done["outcome"] == "confirmed" and [r["id"] for r in done["remote"]] == [job.name]
    assert helix.count("POST jobs") == 1


def test_a_request_that_never_arrived_is_repeated_with_its_key(fleet):
    fleet.helix.faults = {"POST jobs": [refusal(409, "Not now")]}
    assert "Not now" in verify(fleet).result.summary
    assert control.resume(fleet.desk(), 1).result.outcome is Outcome.CONFIRMED
    keys = [request.headers.get("Idempotency-Key") for request in fleet.helix.requests]
    first, second = filter(None, keys)
    assert first == second


@pytest.mark.parametrize("crashed", [False, True])
def test_cancel_reaches_helix(cli, served_fleet, lab, crashed):
    start_held(cli, served_fleet)
    wait_for(lambda: served_fleet.job().progress.remote)
    if crashed:
        lab.crash()

    done = cli("jobs", "cancel", 1, "--json").json

    (job,) = served_fleet.helix.jobs.values()
    assert job.cancelled and done["outcome"] == "cancelled"
    assert [(remote["id"], remote["state"]) for remote in done["remote"]] == [
        (job.name, "cancelled")
    ]


def test_cancel_reaches_helix_when_the_job_dies_before_it_hears(cli, served_fleet, lab):
    start_held(cli, served_fleet)
    wait_for(lambda: served_fleet.job().progress.remote)
    lab.crash()
    desk = served_fleet.desk()
    with FileLock(lock_path(desk, 1)):  # as a killed process holds it for a moment
        assert control.cancel(desk, 1).cancelling

    done = cli("jobs", "follow", 1, "--json").json

    (job,) = served_fleet.helix.jobs.values()
    assert job.cancelled and done["outcome"] == "cancelled"


def test_reports_come_back_from_a_work_item(fleet, lab):
    commits = fleet.plant(100, 130)
    report = '{"Benchmarks": [{"FullName": "T", "Statistics": {"Mean": %s}}]}'
    run = f"mkdir -p 'a b'; printf '{report}' $(cat speed) >'a b/r.json'"
    commands = Commands(run=run, result="a b/*.json")
    plan = prepare_range(JobKind.VERIFY, lab.clone, *commits, commands, "fleet", "T")
    job = control.start(fleet.desk(), plan)
    launches = JobRecord(fleet.desk().journal, job.id).runs()
    assert {launch.value for launch in launches} == {100, 130}


def test_a_machine_with_a_full_disk_is_not_taken_for_a_broken_commit(fleet):
    fleet.plant(100, 150)
    build = "echo 'cp: No space left on device' >&2; exit 125"
    job = fleet.start(JobKind.VERIFY, run=TIMED, build=build)
    assert job.result.outcome is Outcome.FAILED and "disk was full" in job.result.summary
    assert (job.progress.builds, len(fleet.helix.jobs)) == (0, 3)
