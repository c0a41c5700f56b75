"""`perftriage profile`, with the real perf."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from perftriage.core.model.job import JobKind, Outcome
from tests.support.fleet import TIMED
from tests.support.perf import BUILD, plant_slow_function, require_perf, stand_in
from tests.support.sshd import ssh_server


def arguments(lab, *more, run="./bench"):
    return lab.arguments(run, "--build", BUILD, *more)


@pytest.mark.long
def test_the_planted_function_comes_first_over_ssh(perf, cli, lab):
    lab.commits = plant_slow_function(lab.clone, 200, 20_000)
    run = f'test -n "$SSH_CONNECTION" && {lab.tallied()} && ./bench'
    with ssh_server(lab.folder / "box", keeps_path=True) as config:
        lab.configure(f'[lab]\nssh_command = "ssh -F {config}"\nremote_dir = "~/our lab"')
        done = cli("profile", *arguments(lab, "--host", "box", run=run)).json

    assert (done["outcome"], done["culprits"], done["builds"]) == ("confirmed", [], 2)
    order = "".join("gb"[lab.commits.index(commit)] for commit in lab.lines("runs"))
    assert order == "gb" + "gbbgbggbbggbgbbg" and done["runs"] == len(order)
    first, *others = done["profile"]["functions"]
    assert (first["name"], first["significant"], first["touched"]) == ("checksum", True, True)
    assert not any(other["touched"] for other in others)
    assert sum(line["percent"] for line in first["assembly"]["bad"]) == pytest.approx(100, abs=1)
    assert not list(lab.folder.glob("box/our lab/builds/profile*"))

    shown = cli("jobs", "follow", 1, "--annotate", "check", "--export", lab.folder / "out").out
    assert "▲* checksum" in shown and "checksum in the bad commit:" in shown
    assert (done["profile"]["counters"] is None) == ("not supported here" in shown)
    stacks = [line.rsplit(" ", 1) for line in lab.lines("out/job-1-bad.folded")]
    assert max(stacks, key=lambda stack: int(stack[1]))[0].endswith(";main;checksum")
    assert cli("jobs", "follow", 1, "--annotate", "absent").status == 2
    assert cli("jobs", "follow", 1, "--export", lab.folder / "runs").status == 2


def test_a_commit_against_itself_highlights_nothing(perf, cli, lab, monkeypatch):
    """Page faults stand in for instructions, since a virtual machine may count none."""
    # With so few samples, the least change that counts is far above a busy machine's swings.
    lab.commits = plant_slow_function(lab.clone, 4000, requests=500)
    swap = 'case $word in instructions:u,*) word="page-faults/name=instructions/" ;; esac'
    stand_in(
        monkeypatch,
        lab.folder,
        f'for word; do shift; {swap}; set -- "$@" "$word"; done\nexec {shutil.which("perf")} "$@"',
    )
    # The real perf puts its own folders first in the PATH of what it records.
    monkeypatch.setenv("PERF_EXEC_PATH", str(lab.folder / "bin"))

    done = cli("profile", *arguments(lab, "--max-runs", 8)).json

    # Which of the two depends on how steady the machine is; test_comparing pins that down.
    assert done["outcome"] in ("not_reproduced", "inconclusive")
    assert (done["builds"], done["runs"]) == (1, 8)
    functions = done["profile"]["functions"]
    assert "checksum" in [function["name"] for function in functions]
    assert not any(f["significant"] or f["touched"] or f["module"] == "perf" for f in functions)
    assert done["profile"]["counters"]["instructions"]["good"]["mean"] > 0


def test_a_failed_profile_resumes_from_its_recordings(perf, cli, lab):
    lab.commits = plant_slow_function(lab.clone, 100, 200, requests=500)
    run = f"{lab.tallied()}; [ $(wc -l <{lab.path('runs')}) -ne 7 ] || exit 125; ./bench >/dev/null"

    failed = cli("profile", *arguments(lab, "--max-runs", 8, run=run))
    assert failed.status == 1 and "cannot be profiled" in failed.json["summary"]
    assert failed.json["profile"] is None

    done = cli("jobs", "resume", 1, "--json").json
    assert (done["profile"]["recordings"], done["runs"]) == (3, 7 + 2 + 2)


@pytest.mark.parametrize(
    ("perf", "remedy"),
    [
        ("exit 127", "linux-perf"),
        (
            '[ $1 = version ] || { echo "Consider adjusting perf_event_paranoid"; exit 1; }',
            "sysctl",
        ),
        ('[ $1 = version ] || { echo "unknown option"; exit 1; }', "matches its kernel"),
    ],
)
def test_a_perf_that_cannot_record_names_the_remedy(cli, lab, monkeypatch, perf, remedy):
    lab.plant(1, 2)
    stand_in(monkeypatch, lab.folder, perf)
    stand_in(
        monkeypatch, lab.folder, "echo Linux box x86_64 | cut -d' ' -f1-$((${#1} - 1))", "uname"
    )

    done = cli("profile", *arguments(lab))

    assert (done.status, done.json["builds"]) == (1, 0) and remedy in done.err


def test_helix_is_unsupported(fleet):
    fleet.plant(1, 2)
    result = fleet.start(JobKind.PROFILE, run=TIMED).result
    assert result.outcome is Outcome.UNSUPPORTED and "Helix" in result.summary
    assert not fleet.helix.jobs


def test_the_dotnet_recipe_hands_its_variables_to_the_benchmark_alone(
    perf, fleet, lab, monkeypatch
):
    fleet.plant(100, 150)
    fleet.configure("lab.max_minutes = 0.000001")
    seen = f'echo "$DOTNET_PerfMapEnabled|$PERFTRIAGE_PLAN" >>{lab.path("seen")}'
    stand_in(
        monkeypatch, lab.folder, f'[ $1 != record ] || {seen}\nexec {shutil.which("perf")} "$@"'
    )

    job = fleet.start(JobKind.PROFILE, "local")

    assert job.result.outcome.is_answer, job.result.summary
    _probe, *runs = lab.lines("seen")
    assert len(runs) == 8 and all(run.startswith("|{") for run in runs)
    assert '"DOTNET_PerfMapEnabled": "1"' in runs[0]
    assert len(fleet.calls("harness")) == 1


def test_a_job_removes_the_perf_maps_that_it_caused_and_no_others(perf, cli, lab):
    lab.plant(1, 2)
    # The first run fails, so that this is also the clean-up of a job that did not finish.
    write = f"echo /tmp/perf-$$.map >>{lab.path('maps')}; sleep 0.02; : >/tmp/perf-$$.map"
    other = Path(f"/tmp/perf-{os.getpid()}.map")
    try:
        assert cli("profile", *lab.arguments(f"{write}; : >{other}; exit 125")).status == 1
        assert other.exists()
    finally:
        other.unlink(missing_ok=True)
    assert [Path(path).exists() for path in lab.lines("maps")] == [False]


def test_python_s_functions_are_named_by_py_spy(cli, lab):
    if not shutil.which("py-spy", path=sysconfig.get_path("scripts")):
        pytest.skip("needs py-spy; install the python extra")
    require_perf()  # with the kernel's symbols, if we may read them
    lab.plant(0.12, 0.2)
    (lab.folder / "bench.py").write_text(
        "import time\ndef spin(seconds):\n"
        "    while time.process_time() < seconds: sum(range(999))\n"
        "spin(float(open('speed').read()))\nprint('3 ms')\n"
    )
    run = f"{shlex.quote(sys.executable)} -S -I {lab.path('bench.py')}"

    profile = cli("profile", *lab.arguments(run, "--max-runs", 8)).json["profile"]

    first = profile["functions"][0]
    assert (profile["profiler"], first["name"], first["module"]) == ("py-spy", "spin", "bench.py")
    assert first["change"] > 0 and first["assembly"] is None


@pytest.mark.parametrize("more", [("--max-runs", 7), ("--export", "out", "--detach")])
def test_bad_usage_starts_nothing(cli, lab, more):
    lab.plant(1, 2)
    assert cli("profile", *arguments(lab, *more)).status == 2
    assert cli("jobs", "--json").json == []
