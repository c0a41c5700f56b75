"""A shell host and the user's own commands, without a job around them."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from perftriage.core.errors import LabError
from perftriage.core.lab.hosts.host import HostLimits, ShellHost
from perftriage.core.lab.hosts.shell import HostShell, LocalConnection
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.protocols import Command, Output, Round
from perftriage.core.lab.search.results import unmeasurable
from perftriage.core.model.job import Commands, Run
from perftriage.core.units import Quantity
from tests.support.lab import git, is_running, own_commands, wait_for


class Listener(SilentObserver):
    def __init__(self):
        self.builds, self.launches, self.warm_ups = [], [], []

    def built(self, build):
        self.builds.append(build)

    def ran(self, launch):
        is_warm_up = launch.warm_up and not launch.problem
        assert not is_warm_up or launch.value is None
        (self.warm_ups if is_warm_up else self.launches).append(launch)


def measure(lab, commands, commits, *, cache_gb=1.0, test="", clone=None, build_seconds=60, **more):
    heard = more.get("heard") or Listener()
    limits = HostLimits(build_seconds, 60, cache_gb)
    source, root = str(clone or lab.clone), str(more.get("root", lab.home / "a lab"))
    host = ShellHost(
        more.get("connection", LocalConnection()), root, source, limits, token(), heard
    )
    host.open()
    recipe = own_commands(commands, test)
    host.measure(recipe, Round(0, tuple(enumerate(commits))))
    heard.kept = host.built(recipe)
    return heard


@pytest.mark.parametrize("told", ["Model name:   Demo  9", ""])
def test_a_host_tells_its_processor_if_it_can(tmp_path, monkeypatch, told):
    for tool in ("grep", "sysctl"):
        (tmp_path / tool).write_text(f"#!/bin/sh\necho '{told}'\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    host = ShellHost(LocalConnection(), str(tmp_path), "", HostLimits(9, 9, 1), token(), Listener())
    assert host.open().processor == ("Demo 9" if told else "")


def token():
    return os.urandom(8).hex()


def report(**means):
    rows = [{"FullName": n, "Statistics": m and {"Mean": m}} for n, m in means.items()]
    return json.dumps({"Benchmarks": rows})


def test_the_cache_drops_the_build_used_longest_ago(lab):
    commits = lab.plant(1, 2, 3)
    commands = Commands("head -c 1000000 /dev/urandom >big", "cat speed")
    for at in (0, 1, 0, 2):
        heard = measure(lab, commands, [commits[at]], cache_gb=2.6 / 1024)
    assert heard.kept == {commits[0], commits[2]}
    assert len(list(lab.home.glob("a lab/builds/*/big"))) == 2


def test_a_failed_build_is_reported_and_not_kept(lab):
    heard = measure(lab, Commands("echo no compiler >&2; exit 2", "cat speed"), lab.plant(1))
    assert heard.builds[0].problem == "the build exited with status 2 (no compiler)"
    assert (heard.launches, heard.kept) == ([], set())


@pytest.fixture
def small_disk(tmp_path):
    """A connection to a host whose folder /disk is a real file system of 4 MB."""
    disk, unshare = tmp_path / "disk", ["unshare", "--user", "--map-root-user", "--mount"]
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=4m none "$0" && echo mounted && exec cat'
    if not (shutil.which("unshare") and shutil.which("nsenter")):
        pytest.skip("needs Linux's unshare and nsenter")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*unshare, "sh", "-c", mount, disk], **pipes) as owner:
        if not owner.stdout.readline():
            pytest.skip("needs user namespaces")
        connection = LocalConnection()
        enter = ["nsenter", f"--target={owner.pid}", "--user", "--mount", "--preserve-credentials"]
        connection.launcher = lambda words: [*enter, *words]
        yield {"connection": connection, "root": disk}


@pytest.mark.parametrize(
    ("build", "run"),
    [
        ("head -c 2500000 /dev/zero >temp || { rm temp; exit 125; }; rm temp", ":"),
        ("head -c 2500000 /dev/zero >out 2>/dev/null; [ $(wc -c <out) = 2500000 ]", ":"),
        ("head -c 2500000 /dev/zero >out 2>/dev/null; true", "[ $(wc -c <out) = 2500000 ]"),
        (":", "head -c 2500000 /dev/zero >out"),
    ],
    ids=["says so", "fails silently", "seems to work", "in a run"],
)
def test_a_full_disk_drops_old_builds_and_blames_no_commit(lab, small_disk, build, run):
    *old, new = lab.plant(1, 2, 3)
    commands = Commands(
        f"if grep -q 3 speed; then {build}; else head -c 900000 /dev/zero >out; fi",
        f"if grep -q 3 speed; then {run} || exit; fi; cat speed",
    )
    for commit in old:
        measure(lab, commands, [commit], **small_disk)
    heard = measure(lab, commands, [new], **small_disk)
    assert [build.problem for build in heard.builds] == [""]
    assert [run.value for run in heard.launches] == [3]
    assert heard.kept == {old[1], new}


def test_room_is_made_before_a_build_that_would_not_fit(lab, small_disk):
    commands = Commands(f"{lab.tallied()}; head -c 1500000 /dev/zero >out", "cat speed")
    commits = lab.plant(1, 2, 3)
    *_, heard = (measure(lab, commands, [commit], **small_disk) for commit in commits)
    assert lab.lines("runs") == commits and commits[0] not in heard.kept


def test_a_disk_with_nothing_left_to_drop_ends_the_job_and_not_the_commit(lab, small_disk):
    heard = Listener()
    with pytest.raises(LabError, match="disk on this machine is full"):
        commands = Commands("head -c 9000000 /dev/zero >out", "cat speed")
        measure(lab, commands, lab.plant(1), heard=heard, **small_disk)
    assert heard.builds == []


def test_a_hung_build_times_out(lab):
    heard = measure(lab, Commands("sleep 600", "cat speed"), lab.plant(1), build_seconds=0.3)
    assert "timed out" in heard.builds[0].problem


def test_a_shallow_clone_is_enough(lab):
    commits = lab.plant(1, 2, 3)
    git(lab.folder, "clone", "-q", "--depth=2", lab.clone.as_uri(), "shallow")
    commands = Commands("git log --oneline", "cat speed")
    heard = measure(lab, commands, commits[1:], clone=lab.folder / "shallow")
    assert [launch.value for launch in heard.launches] == [2, 3]


class Elsewhere:
    """A host that cannot borrow the clone's objects, as over SSH."""

    def __init__(self):
        self._local = LocalConnection()

    def __getattr__(self, name):
        return getattr(self._local, name)


@pytest.mark.parametrize("connection", [LocalConnection, Elsewhere])
@pytest.mark.parametrize("cloning", ["--no-local", "--filter=blob:none", "--depth=4"])
def test_a_checkout_knows_its_tags_and_its_branch(lab, connection, cloning):
    commits = lab.plant(1, 2, 3, 4, 5)
    git(lab.clone, "branch", "-m", "master")
    git(lab.clone, "config", "uploadpack.allowFilter", "true")
    git(lab.clone, "tag", "-am", "A release", "v1.0", commits[1])
    git(lab.clone, "tag", "light", commits[2])
    git(lab.clone, "tag", "-am", "A later one", "v2.0", commits[4])
    git(lab.folder, "clone", "-q", cloning, lab.clone.as_uri(), "copy")
    asked = "git describe --dirty --abbrev=7; git describe --tags --abbrev=0; git rev-parse master"
    commands = Commands(f"({asked}) >>{lab.path('said')}", "cat speed")
    measure(lab, commands, commits[3:], clone=lab.folder / "copy", connection=connection())
    assert lab.lines("said") == [
        *(f"v1.0-2-g{commits[3][:7]}", "light", commits[3]),
        *("v2.0", "v2.0", commits[4]),
    ]


def test_a_checkout_is_warmed_once_whatever_runs_in_it_later(lab):
    commits = lab.plant(1, 2)
    cold_at_first = Commands(run="test -e warm && cat speed || echo 99; touch warm")
    first = measure(lab, cold_at_first, commits * 2)
    assert [launch.value for launch in first.launches] == [1, 2, 1, 2]
    assert [launch.commit for launch in first.warm_ups] == commits
    assert measure(lab, Commands(run="cat speed"), commits, test="another").warm_ups == []


def test_the_wall_clock(lab):
    (launch,) = measure(lab, Commands(run="sleep 0.1", wall_clock=True), lab.plant(1)).launches
    assert launch.unit == "ns" and launch.value >= 1e8


def test_a_report_is_read_by_full_name_and_never_twice(lab):
    (lab.folder / "report").write_text(report(Sort=12.5, SortAll=99))
    run = f"test -d out || {{ mkdir out; cp {lab.path('report')} 'out/a b.json'; }}"
    run = f"{run}; test -e warm || {{ touch warm; mv out new; }}"
    heard = measure(lab, Commands(run=run, result="[on]*/*.json"), lab.plant(1) * 2, test="Sort")
    assert [(launch.value, launch.problem) for launch in heard.launches] == [
        (12.5, ""),
        (None, "the run wrote no file that matches [on]*/*.json"),
    ]


def test_a_run_leaves_nothing_behind_however_much_it_prints(lab):
    run = f"sleep 600 & echo $! >{lab.path('pids')}; seq 100000; printf 7"
    assert measure(lab, Commands(run=run), lab.plant(1)).launches[0].value == 7
    wait_for(lambda: not is_running(lab.lines("pids")[0]), seconds=10)


@pytest.mark.parametrize("obstacle", ["queue", "mkfifo"])
def test_a_queue_that_cannot_be_joined_is_no_lost_connection(tmp_path, monkeypatch, obstacle):
    (tmp_path / obstacle).write_text("#!/bin/sh\necho verweigert >&2; exit 1\n")
    (tmp_path / obstacle).chmod(0o755)
    monkeypatch.setenv("PERFTRIAGE_QUEUE_DIR", str(tmp_path / "queue"))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    shell = HostShell(LocalConnection(), token(), SilentObserver())
    with pytest.raises(LabError, match="Cannot join the queue"), shell.turn():
        pass


def test_turns_never_overlap(lab):
    def take_turns(_):
        shell = HostShell(LocalConnection(), token(), SilentObserver())
        statuses = []
        for _ in range(4):
            with shell.turn():
                alone = Command("mkdir busy && sleep 0.01 && rmdir busy")
                statuses.append(shell.execute(alone, str(lab.folder), 60).status)
        return statuses

    with ThreadPoolExecutor(5) as pool:
        assert list(pool.map(take_turns, range(5))) == [[0] * 4] * 5


@pytest.mark.parametrize(
    ("printed", "sample"),
    [
        ("1\n2.5 ms\n\n", Quantity(2.5e6, "ns")),
        ("\x1b[32m1,024\x1b[0m\r\n", Quantity(1024, None)),
        ("3e3 ops/s", Quantity(3000, "ops/s")),
    ],
)
def test_the_last_line_is_the_sample(printed, sample):
    assert own_commands(Commands(), "").read(Output(0, printed)) == sample


def test_a_stray_failure_does_not_skip_a_commit():
    good, bad = Run(0, 0, "a", 1.0), Run(0, 0, "a", problem="it crashed")
    assert unmeasurable([], [bad, bad, good, bad, bad]) == {}
    assert unmeasurable([], [good, bad, bad, bad]) == {"a": "it crashed"}


def test_a_result_from_before_the_run_is_not_read_even_if_dated_later(lab):
    build = "echo 'BenchmarkA 1 5 ns/op' >r.txt; touch -t 203701010000 r.txt"
    (launch,) = measure(lab, Commands(build, "true", result="*.txt"), lab.plant(1)).launches
    assert launch.problem == "the run wrote no file that matches *.txt"


def test_result_files_are_removed_unless_tracked_or_outside_the_checkout(lab):
    run = "for f in speed new ../outside; do echo 'BenchmarkA 1 5 ns/op' >$f; done"
    commits = lab.plant(1)
    for pattern in ("../outside", "*"):
        heard = measure(lab, Commands(run=run, result=pattern), commits)
        assert heard.launches[-1].value == 5
    left = {path.name for path in lab.home.glob("a lab/builds/**/*")}
    assert left & {"speed", "new", "outside"} == {"speed", "outside"}
