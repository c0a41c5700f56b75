"""The .NET recipe, against a fake build cache and stand-ins for dotnet/performance's scripts."""

import io
import subprocess
import sys
from pathlib import Path

import pytest

from perftriage.core.actions.comments.repro import repro_command
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.jobs import control
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.lab.observers import JobObserver, SilentObserver
from perftriage.core.lab.protocols import CancelledError, Platform
from perftriage.core.lab.recipes.dotnet.build_cache import BuildCache
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.job import JobKind, Outcome
from perftriage.core.settings.load import load_settings
from perftriage.core.units import Quantity
from tests.support.fleet import ARCH, SIBLING, TEST
from tests.support.helix import refusal
from tests.support.lab import git
from tests.support.sshd import ssh_server

PLAIN = (("CompilationMode", "tiered"), ("RunKind", "micro"))
MONO = (("CompilationMode", "tiered"), ("LLVM", "false"), ("RunKind", "micro_mono"))
OTHER_ARCH = "arm64" if ARCH == "x64" else "x64"


def save_issue(lab, config, names=(TEST,)):
    span = CommitRange(lab.commits[0], lab.commits[-1])
    tests = [FiledTest(n, Quantity(100, "ns"), Quantity(150, "ns"), span, config) for n in names]
    filing, path = Filing(tuple(tests), f"Linux/{config.arch}"), lab.folder / "issue.md"
    path.write_text(f"{write_title(filing)}\n\n{write_body(filing)}")
    return path


@pytest.fixture
def stop_after(monkeypatch):
    """Cancels each job at its nth run, since every run is a few real processes."""

    def stop(count):
        def ran(observer, run, record=JobObserver.ran):
            record(observer, run)
            if len(observer.runs) == count:
                raise CancelledError

        monkeypatch.setattr(JobObserver, "ran", ran)

    return stop


def speeds_of(fleet, test):
    return [speed for name, speed, *_ in fleet.calls("process") if name == test]


def test_an_issue_is_bisected_with_cached_builds_and_one_from_source(cli, fleet, lab):
    commits = fleet.plant(*[100] * 5, *[150] * 2, uncached=[2, 5])
    before = git(lab.clone, "reflog"), git(lab.clone, "status", "--short")

    done = cli("bisect", save_issue(lab, Config("ubuntu 22.04", ARCH, "", PLAIN)), "--json").json

    assert (done["outcome"], done["culprits"]) == ("culprit", [commits[5]])
    assert {launch.value for launch in fleet.runs()} - {None} == {
        100,
        150,
    }  # never the sibling's
    assert sorted(fleet.cache.asked("HEAD")) == sorted(commits)
    assert [call[1] for call in fleet.calls("local")] == [commits[5]]
    first = fleet.calls("harness")[0]
    assert (
        first[first.index("--filter") + 1] == "Demo.Parse<String>.Read(text: ?a b; $(touch x) ?d??)"
    )
    assert (len(fleet.calls("install")), len(fleet.calls("build"))) == (1, 1)
    assert len(fleet.calls("harness")) == 1
    assert len(fleet.calls("process")) == len(fleet.runs())  # the sibling was never started
    (test,) = assessment_of(fleet.desk(), fleet.job().request.issue).tests
    assert [one.framework for one in test.evidence if one.job and one.finding == "culprit"] == [
        "net11.0"
    ]
    assert done["allocation"] == {"good": {"bytes": 100}, "bad": {"bytes": 150}}
    assert not list(lab.home.glob("lab/shared/dotnet/benchmarks/*/artifacts/*"))
    assert not list(lab.folder.rglob("x"))
    assert (git(lab.clone, "reflog"), git(lab.clone, "status", "--short")) == before


def test_a_round_keeps_its_order_and_settles_the_other_tests_too(cli, fleet, lab):
    commits = fleet.plant(100, 150)
    fleet.publish_benchmarks({"A.One": 1, "A.Fails": None, "B.Two": 2, "C.Unwanted": 1})
    issue = save_issue(lab, Config("ubuntu 22.04", ARCH, "", PLAIN), ["A.One", "A.Fails", "B.Two"])

    assert cli("verify", issue, "--test", "A.One", "--json").json["outcome"] == "confirmed"

    planned = [{commits[0]: 100, commits[1]: 150}[run.commit] for run in fleet.runs()]
    assert speeds_of(fleet, "A.One") == planned
    assert speeds_of(fleet, "B.Two") == planned[2:]  # but for the warm-ups
    assert len(speeds_of(fleet, "A.Fails")) == 1
    assert planned[2:] not in (sorted(planned[2:]), sorted(planned[2:], reverse=True))
    assert len(fleet.calls("harness")) == 1
    tests = assessment_of(fleet.desk(), fleet.job().request.issue).tests
    found = {
        test.filed.name: [round(one.effect.percent) for one in test.evidence] for test in tests
    }
    assert found == {"A.One": [50], "A.Fails": [], "B.Two": [50]}


def test_allocated_bytes_are_measured_as_such(fleet, stop_after):
    stop_after(3)
    fleet.plant(100, 150)
    fleet.start(host="local", counter="B/op", filed_unit="B")
    *_, run = fleet.runs()  # after the warm-ups
    assert (run.value, run.unit) == ((100, 150)[fleet.lab.commits.index(run.commit)], "B")


def test_on_a_box_over_ssh_no_step_reaches_the_killing_of_dotnet_processes(fleet, lab, stop_after):
    stop_after(2)
    fleet.plant(100, 150, uncached=[0])
    with ssh_server(lab.folder / "box") as config:
        fleet.configure(f'lab.ssh_command = "ssh -F {config}"')
        fleet.start(JobKind.VERIFY, "box")
    assert sorted(speeds_of(fleet, TEST)) == [100, 150]
    corerun, _ = lab.folder.glob("box/.cache/perftriage/builds/*/Core_Root/corerun")

    assert fleet.calls("local") and fleet.calls("harness") and not fleet.calls("shutdown")
    # Old versions of benchmarks_local.py also kill unasked.
    ((killall,),) = fleet.calls("kill")
    assert Path(killall).is_relative_to(lab.folder / "box")
    assert Path(killall).read_text() == '#!/bin/sh\necho "Not run: killall $*"\n'

    # The same script by itself does get there.
    script = [sys.executable, lab.folder / "performance/scripts/benchmarks_ci.py", "-f", "net11.0"]
    more = ["--filter", "none", "--corerun", corerun, "--bdn-artifacts", lab.folder / "out"]
    subprocess.run([*script, *more])
    assert len(fleet.calls("shutdown")) == 1 and len(fleet.calls("kill")) == 2


def test_helix_keeps_a_jobs_sdk_and_benchmarks_over_a_restart(fleet):
    commits = fleet.plant(100, 130, 130, uncached=[1])
    fleet.helix.faults = {"POST jobs": [lambda: None, refusal(409, "Not now")]}
    assert "Not now" in fleet.start().result.summary
    fleet.publish_benchmarks({TEST: None})

    fleet.configure(framework="net12.0")
    assert "has changed" in control.resume(fleet.desk(), 1).result.summary
    fleet.configure()
    result = control.resume(fleet.desk(), 1).result

    assert [culprit.sha for culprit in result.culprits] == [commits[1]]
    assert {call[1] for call in fleet.calls("local")} == {commits[1]}
    assert fleet.cache.asked("GET").count(commits[0]) == 3  # once for each start of the job
    rounds = len(fleet.helix.jobs)
    assert fleet.calls("install") == [["11.0.100-preview.1"]] * rounds and rounds > 1
    assert len(fleet.calls("build")) == len(fleet.calls("harness")) == rounds


def test_configurations_share_neither_builds_nor_compiled_benchmarks(fleet, stop_after):
    stop_after(2)
    commits = fleet.plant(100, 150)
    fleet.cache.publish(commits[0], 200, ARCH, "mono")  # the other is compiled
    fleet.publish_benchmarks({TEST: 1})

    def measured(*options):
        before = len(fleet.calls("process"))
        fleet.start(JobKind.VERIFY, "local", config=Config(options=options))
        return {tuple(call[1:]) for call in fleet.calls("process")[before:]}

    assert measured(("ExperimentName", "runtimeasync")) == {(100, "coreclr"), (150, "coreclr")}
    interpreted = measured(*MONO, ("MonoInterpreter", "True"))
    assert interpreted == {(speed, "mono", "--interpreter") for speed in (200, 150)}
    assert fleet.calls("build") == [["true", "net11.0"], ["", "net11.0"]]
    assert "--category-exclusion-filter NoMono NoInterpreter" in " ".join(
        fleet.calls("harness")[-1]
    )


def test_a_commit_that_hangs_is_ended_without_its_launch(fleet):
    commits = fleet.plant(100, "hangs")
    fleet.publish_benchmarks({TEST: 1})
    fleet.configure("lab.run_timeout_minutes = 0.03")
    fleet.start(JobKind.VERIFY, "local")
    assert {run.commit for run in fleet.runs() if run.timed_out} == {commits[1]}
    assert {run.commit for run in fleet.runs() if not run.problem} == {commits[0]}


def test_a_process_that_finishes_and_never_exits_gives_its_sample(fleet, stop_after):
    stop_after(1)
    fleet.plant(100, 150)
    fleet.publish_benchmarks({TEST: "lingers"})
    fleet.start(JobKind.VERIFY, "local")
    assert [run.problem for run in fleet.runs()] == [""]


def test_a_failing_neighbour_does_not_cost_the_sample_and_a_search_keeps_its_benchmarks(
    fleet, stop_after
):
    stop_after(4)
    fleet.plant(100, 150)
    fleet.publish_benchmarks({TEST: 1, SIBLING: None})
    fleet.start(JobKind.VERIFY, "local")
    assert not any(run.problem for run in fleet.runs())

    fleet.publish_benchmarks({TEST: 2})
    again = fleet.start(JobKind.VERIFY, "local")
    assert {launch.value for launch in fleet.runs(again.id)} <= {100, 150}
    assert again.progress.builds == 0


@pytest.mark.parametrize(
    ("benchmarks", "complaint"),
    [
        ({SIBLING: 1}, "no benchmark has exactly its name, though there is Demo.Parse"),
        ({"Other": 1}, "returned 0 benchmarks"),
        ({TEST: "invalid"}, "refused it (Benchmark method is static)"),
    ],
)
def test_a_test_that_cannot_be_built_says_why_after_one_launch(fleet, benchmarks, complaint):
    fleet.plant(100, 150)
    fleet.publish_benchmarks(benchmarks)
    result = fleet.start(JobKind.VERIFY, "local").result
    assert result.outcome is Outcome.FAILED and complaint in result.summary
    assert len(fleet.calls("harness")) == 1 and not fleet.runs()
    assert result.lacks_test == (TEST not in benchmarks)


@pytest.mark.parametrize(
    ("host", "fault", "complaint"),
    [
        ("local", "crashes the harness", "crashed with System.IO.IOException: No data"),
        ("fleet", "crashes the harness", "crashed with System.IO.IOException: No data"),
        ("local", None, "threw System.InvalidOperationException: No luck"),
    ],
)
def test_broken_benchmarks_are_not_used_again_once_mended(
    fleet, stop_after, host, fault, complaint
):
    fleet.plant(100, 150)
    fleet.publish_benchmarks({TEST: fault})
    summary = fleet.start(JobKind.VERIFY, host).result.summary
    assert complaint in summary and "commands" not in summary
    assert len(fleet.calls("harness")) == 1

    fleet.publish_benchmarks({TEST: 1})
    stop_after(1)
    job = control.resume(fleet.desk(), 1) if host == "fleet" else fleet.start(JobKind.VERIFY, host)
    assert [run.problem for run in fleet.runs(job.id)] == [""]


def test_another_test_that_is_slow_or_invalid_holds_nothing_up(cli, fleet, lab, stop_after):
    stop_after(5)
    fleet.plant(100, 150)
    fleet.configure(other_seconds=0.7)
    fleet.publish_benchmarks({"A.One": 1, "B.Slow": "slow", "C.Quick": 1, "D.Bad": "invalid"})
    config = Config("ubuntu 22.04", ARCH, "", PLAIN)

    def verify(*names):
        cli("verify", save_issue(lab, config, names), "--test", "A.One")

    verify("A.One", "B.Slow", "C.Quick")
    assert [len(speeds_of(fleet, name)) for name in ("A.One", "B.Slow", "C.Quick")] == [5, 1, 2]

    verify("A.One", "D.Bad")
    assert len(fleet.calls("harness")) == 3 and len(speeds_of(fleet, "A.One")) == 10


@pytest.mark.parametrize(
    ("versions", "offered", "framework"),
    [
        (("11.0", "12.0"), ("net11.0", "net12.0"), "net11.0"),
        (("12.0", "12.0"), ("net11.0", "net12.0"), "net12.0"),
        (("12.0", "12.0"), ("net10.0", "net11.0"), "net11.0"),
    ],
)
def test_the_framework_is_the_newest_that_the_older_end_runs(
    fleet, stop_after, versions, offered, framework
):
    stop_after(1)
    for commit, version in zip(fleet.plant(100, 150), versions, strict=True):
        fleet.cache.publish(commit, 100, ARCH, version=version)
    fleet.publish_benchmarks({TEST: 1}, frameworks=offered)
    fleet.start(JobKind.VERIFY, "local")
    assert fleet.calls("build") == [["", framework]] and f"Pinned: {framework}," in fleet.log()


@pytest.mark.parametrize(
    ("measured", "named"), [("net12.0", "net12.0"), ("", "net11.0"), ("x; id", "net11.0")]
)
def test_a_comments_command_names_the_framework_that_was_measured(tmp_path, measured, named):
    span = CommitRange("a" * 40, "b" * 40)
    test = FiledTest("A.One", Quantity(1, "ns"), Quantity(2, "ns"), span, Config(options=PLAIN))
    settings = load_settings(tmp_path / "config.toml")
    assert f" -f {named} " in repro_command(test, span.baseline, span.compare, settings, measured)


def test_a_name_of_twenty_thousand_characters_is_measured(cli, fleet, lab, stop_after):
    stop_after(3)
    name = f"Demo.Big.Parse(number: {'1234567890' * 2000})"
    fleet.plant(100, 150)
    fleet.publish_benchmarks({name: 1, "Demo.Big.Parse(number: 1)": 7})
    cli("verify", save_issue(lab, Config("ubuntu 22.04", ARCH, "", PLAIN), [name]))
    assert fleet.runs()[-1].value in (100, 150)
    assert fleet.job().result.summary == "It was cancelled. Its samples are kept for a resume."


def test_a_job_shows_its_set_up_and_when_cancelled_there_claims_no_samples(fleet, monkeypatch):
    fleet.plant(100, 150)
    shown, doing = [], JobObserver.doing

    def watch(observer, activity, *progress):
        shown.append(activity)
        doing(observer, activity, *progress)
        if "program" in activity:
            raise CancelledError

    monkeypatch.setattr(JobObserver, "doing", watch)
    result = fleet.start(JobKind.VERIFY, "local").result
    assert [activity.partition(": ")[2] for activity in shown[-2:]] == [
        "installing the SDK and building the benchmarks",
        "building the test's program",
    ]
    assert result.summary == "It was cancelled before it had any samples."


@pytest.mark.parametrize("runtime", [{}, {"runtime": ""}], ids=["broken", "no source"])
def test_a_commit_without_a_build_is_skipped(fleet, runtime):
    commits = fleet.plant(100, "broken", 150, uncached=[1])
    fleet.configure(**runtime)
    result = fleet.start(host="local").result
    assert (result.outcome, result.culprits) == (Outcome.NARROWED, ())
    assert f"{commits[1][:7]}: the build " in fleet.log()
    assert len(fleet.calls("local")) == (0 if runtime else 1)


def test_an_outage_of_the_cache_is_not_a_reason_to_compile(fleet, stop_after):
    stop_after(1)
    fleet.plant(100, 150)
    fleet.cache.outages = 100
    result = fleet.start(JobKind.VERIFY, "local").result
    assert result.outcome is Outcome.FAILED and "build cache" in result.summary
    assert "HTTP 503" in result.summary and not fleet.calls("local")

    fleet.cache.outages = 1
    control.resume(fleet.desk(), 1)
    assert [run.problem for run in fleet.runs()] == [""]


def test_a_download_shows_its_progress(fleet):
    shown, into = [], io.BytesIO()
    fleet.cache.archives["a" * 40, "coreclr", "arm64"] = content = bytes(300_000)
    observer = SilentObserver()
    observer.doing = lambda *progress: shown.append(progress)

    desk = fleet.desk()
    assert BuildCache(fleet.cache_url, desk.transport, desk.clock).download(
        "a" * 40, Platform("Linux", "arm64"), into, observer
    )

    assert into.getvalue() == content and len(shown) > 1
    assert shown[-1] == ("Downloading aaaaaaa", len(content), len(content))


@pytest.mark.parametrize(
    ("filed", "reason"),
    [
        ({"config": Config(options=(("R2RType", "r2r_interpreter"),))}, "R2RType:r2r_interpreter"),
        ({"config": Config(options=(*MONO, ("MonoAOT", "true")))}, "AOT compiler"),
        ({"config": Config("Windows 10.0.22621", ARCH)}, "cannot run Windows"),
        ({"config": Config("ubuntu 22.04", OTHER_ARCH)}, f"Choose a Linux/{OTHER_ARCH} host"),
        ({"filed_unit": "B"}, "measures time"),
        ({"counter": "Exceptions"}, "filed in Exceptions"),
    ],
)
@pytest.mark.parametrize("host", ["local", "fleet"])
def test_what_cannot_run_is_unsupported_before_anything_starts(fleet, host, filed, reason):
    fleet.plant(100, 150)
    result = fleet.start(host=host, **filed).result
    assert result.outcome is Outcome.UNSUPPORTED and reason in result.summary
    assert not (fleet.cache.requests or fleet.storage.requests or fleet.calls("script"))
