"""The .NET recipe, against a fake build cache and stand-ins for dotnet/performance's scripts."""

import io

import pytest

from perftriage.core.desk.jobs import control
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.lab.observers import SilentObserver
from perftriage.core.lab.protocols import Platform
from perftriage.core.lab.recipes.dotnet.build_cache import BuildCache
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.job import JobKind, Outcome
from perftriage.core.units import Quantity
from tests.support.fleet import ARCH, SIBLING, TEST
from tests.support.lab import git
from tests.support.sshd import ssh_server

PLAIN = (("CompilationMode", "tiered"), ("RunKind", "micro"))
OTHER_ARCH = "arm64" if ARCH == "x64" else "x64"


def save_issue(lab, config):
    span = CommitRange(lab.commits[0], lab.commits[-1])
    test = FiledTest(TEST, Quantity(100, "ns"), Quantity(150, "ns"), span, config)
    filing, path = Filing((test,), f"Linux/{config.arch}"), lab.folder / "issue.md"
    path.write_text(f"{write_title(filing)}\n\n{write_body(filing)}")
    return path


def test_an_issue_is_bisected_with_cached_builds_and_one_from_source(cli, fleet, lab):
    commits = fleet.plant(*[100] * 5, *[150] * 2, uncached=[2, 5])
    before = git(lab.clone, "reflog"), git(lab.clone, "status", "--short")

    done = cli("bisect", save_issue(lab, Config("ubuntu 22.04", ARCH, "", PLAIN)), "--json").json

    assert (done["outcome"], done["culprits"]) == ("culprit", [commits[5]])
    assert {launch.value for launch in fleet.launches()} - {None} == {
        100,
        150,
    }  # never the sibling's
    assert sorted(fleet.cache.asked("HEAD")) == sorted(commits)
    assert [call[1] for call in fleet.calls("local")] == [commits[5]]
    first, *later = fleet.calls("ci")
    assert (
        first[first.index("--filter") + 1] == "Demo.Parse<String>.Read(text: ?a b; $(touch x) ?d??)"
    )
    assert "--run-only" not in first and all("--run-only" in call for call in later)
    assert not list(lab.folder.rglob("x"))
    assert (git(lab.clone, "reflog"), git(lab.clone, "status", "--short")) == before


def test_it_runs_on_a_box_over_ssh(fleet, lab):
    fleet.plant(100, 150, uncached=[0])
    with ssh_server(lab.folder / "box") as config:
        fleet.configure(f'lab.ssh_command = "ssh -F {config}"')
        assert fleet.start(JobKind.VERIFY, "box").result.outcome is Outcome.CONFIRMED
    assert len(list(lab.folder.glob("box/.cache/perftriage/builds/*/Core_Root/corerun"))) == 2


def test_a_failing_neighbour_does_not_cost_the_sample_and_a_search_keeps_its_benchmarks(fleet):
    fleet.plant(100, 150)
    fleet.publish_benchmarks({TEST: 1, SIBLING: None})
    assert fleet.start(JobKind.VERIFY, "local").result.outcome is Outcome.CONFIRMED

    fleet.publish_benchmarks({TEST: 2})
    again = fleet.start(JobKind.VERIFY, "local")
    assert {launch.value for launch in fleet.launches(again.id)} == {100, 150}
    assert again.progress.builds == 0


@pytest.mark.parametrize(
    ("benchmarks", "complaint"),
    [({SIBLING: 1}, "no benchmark named"), ({"Other": 1}, "exited with status 1")],
)
def test_only_the_exact_name_counts(fleet, benchmarks, complaint):
    fleet.plant(100, 150)
    fleet.publish_benchmarks(benchmarks)
    result = fleet.start(JobKind.VERIFY, "local").result
    assert result.outcome is Outcome.FAILED and complaint in result.summary


@pytest.mark.parametrize("runtime", [{}, {"runtime": ""}], ids=["broken", "no source"])
def test_a_commit_without_a_build_is_skipped(fleet, runtime):
    commits = fleet.plant(100, "broken", 150, uncached=[1])
    fleet.configure(**runtime)
    result = fleet.start(host="local").result
    assert (result.outcome, result.culprits) == (Outcome.NARROWED, ())
    assert f"{commits[1][:7]}: the build " in fleet.log()
    assert len(fleet.calls("local")) == (0 if runtime else 1)


def test_an_outage_of_the_cache_is_not_a_reason_to_compile(fleet):
    fleet.plant(100, 150)
    fleet.cache.outages = 100
    result = fleet.start(JobKind.VERIFY, "local").result
    assert result.outcome is Outcome.FAILED and "build cache" in result.summary
    assert "HTTP 503" in result.summary and not fleet.calls("local")

    fleet.cache.outages = 1
    assert control.resume(fleet.desk(), 1).result.outcome is Outcome.CONFIRMED


def test_a_download_shows_its_progress(fleet):
    shown, into = [], io.BytesIO()
    fleet.cache.archives["a" * 40, "arm64"] = content = bytes(300_000)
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
        ({"config": Config(options=(("RunKind", "micro_mono"),))}, "RunKind:micro_mono"),
        ({"config": Config("Windows 10.0.22621", ARCH)}, "cannot run Windows"),
        ({"config": Config("ubuntu 22.04", OTHER_ARCH)}, f"Choose a Linux/{OTHER_ARCH} host"),
        ({"filed_unit": "B"}, "measures time"),
    ],
)
@pytest.mark.parametrize("host", ["local", "fleet"])
def test_what_cannot_run_is_unsupported_before_anything_starts(fleet, host, filed, reason):
    fleet.plant(100, 150)
    result = fleet.start(host=host, **filed).result
    assert result.outcome is Outcome.UNSUPPORTED and reason in result.summary
    assert not (fleet.cache.requests or fleet.storage.requests or fleet.calls("ci"))
